import json
from dataclasses import dataclass

import pytest
from recordings import MATRIX, PRODUCTS, SIZE, WIDTH

from ros_objrec.cli.program import objrec as program
from ros_objrec.core import Recognizer


@dataclass
class Result:
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def objrec(capsys, tmp_path, monkeypatch):
    """Runs the command in a scratch folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            program.main([str(argument) for argument in arguments], "objrec")
        result = Result(*capsys.readouterr())
        assert ended.value.code == code, result
        return result

    return run


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A library of the products, not to be changed. The rice has no width."""
    folder = tmp_path_factory.mktemp("shop")
    recognizer = Recognizer(folder)
    for name, picture in PRODUCTS.items():
        recognizer.learn(name, picture, width=None if name == "=rice" else WIDTH)
    return folder


@pytest.fixture
def calibration(tmp_path):
    path = tmp_path / "camera.yaml"
    path.write_text(
        f"image_width: {SIZE[0]}\nimage_height: {SIZE[1]}\ncamera_matrix: {{data: {MATRIX}}}\n"
    )
    return path
