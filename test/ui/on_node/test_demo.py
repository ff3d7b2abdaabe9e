"""Both demos, as scripts/demo starts them."""

import subprocess
import sys
from urllib.parse import urlsplit

from sites import ROOT, TIMEOUT, Site

from ros_objrec.core.io.images import read_image

DEMO = [sys.executable, "-m", "demo"]


def test_it_poses_a_can_and_the_flat_things(tmp_path):
    ended = subprocess.run([*DEMO, tmp_path / "a.png"], cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    last = ended.stdout.rpartition("frame 30:")[2].splitlines()[1:-1]
    errors = {line.split()[0]: float(line.partition("(")[2].split()[0]) for line in last}
    assert errors.pop("can") < 10 and len(errors) == 3 and max(errors.values()) < 2  # millimetres
    assert read_image(tmp_path / "a.png").shape == (600, 960, 3)


def test_it_serves_the_page_on_its_camera(tmp_path, taught, monkeypatch):
    for screen in ("DISPLAY", "WAYLAND_DISPLAY"):  # or it would open a browser
        monkeypatch.delenv(screen, raising=False)
    command = [*DEMO, "--ui", "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as demo:
        try:
            site = Site(tmp_path, taught)
            announcement = next(line for line in demo.stdout if line.startswith("The page"))
            site.port = urlsplit(announcement.split()[-1]).port
            found = site.frame_with("astronaut", "can", "cat", "coffee")["found"]
            assert [each["name"] for each in found if each["near"]] == ["coffee"]
        finally:
            demo.terminate()
        assert demo.wait(TIMEOUT) == 0
