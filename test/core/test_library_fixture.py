"""Libraries that earlier releases wrote. Add a folder for a new format; never rewrite one."""

import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from solid_scenes import can, carton, frame, seen_from
from staging import CAMERA

from ros_objrec.core import Recognizer
from ros_objrec.core.library import Library

PIXEL_CHECKSUMS = {"tea box": [773102688, 4242684402], "étiquette": [4213231191]}


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(
        Path(__file__).parent / "fixtures" / "library_format_1", tmp_path / "old"
    )


def test_format_1_is_read_exactly(format_1):
    library = Library(format_1)
    for name, checksums in PIXEL_CHECKSUMS.items():
        assert [
            zlib.crc32(view.picture.tobytes()) for view in library.load(name).views
        ] == checksums
    box = library.load("tea box")
    assert box.info.size == pytest.approx((0.08, 0.1, 0.05))
    assert box.info.faces == ("front", "left")
    assert box.features["old"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert library.load("étiquette").info.size is None


def test_format_1_objects_are_found_with_rebuilt_features(format_1):
    recognizer = Recognizer(format_1)
    assert (recognizer.names, recognizer.problems) == (sorted(PIXEL_CHECKSUMS), [])
    for name in recognizer.names:
        picture = Library(format_1).load(name).views[0].picture[:, :, :3]
        (found,) = recognizer.detect(np.pad(picture, ((100, 100), (150, 150), (0, 0))))
        assert found.name == name
        np.testing.assert_allclose(found.corners[0], (149.5, 99.5), atol=1)


def test_format_2_solids_are_read_exactly_and_found_with_rebuilt_features(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "fixtures/library_format_2", tmp_path / "old")
    for name, checksums in {"carton": [3109958948, 847167453], "soup": [2749740436]}.items():
        assert [
            zlib.crc32(view.picture.tobytes() + view.shape.depth_map.depth.tobytes())
            for view in Library(folder).load(name).views
        ] == checksums
    recognizer = Recognizer(folder)
    assert [info.shape for info in recognizer.objects] == ["measured", "can"]
    for name, mesh, turn in (("carton", carton(), 80), ("soup", can(), 20)):
        (found,) = recognizer.detect(frame(mesh, seen_from(mesh, turn, 15))[0], CAMERA)
        assert found.name == name
        centre = found.pose.matrix @ (*found.centre, 1)
        np.testing.assert_allclose(centre[:3], (0, 0, 0.4), atol=0.012)
