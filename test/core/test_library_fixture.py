"""Libraries that earlier releases wrote. Add a folder for a new format; never rewrite one."""

import json
import shutil
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from plain_scenes import disk
from solid_scenes import CARTON, DIAMETER, can, carton, error, frame, seen_from
from staging import CAMERA, miss, put, shot, wall

from ros_objrec.core import Recognizer
from ros_objrec.core.geometry.mesh import wrapped
from ros_objrec.core.library import Library
from ros_objrec.core.teaching import simulation
from ros_objrec.core.teaching.features_cache import upgrade

FIXTURES = Path(__file__).parent / "fixtures"
PIXEL_CHECKSUMS = {"tea box": [773102688, 4242684402], "étiquette": [4213231191]}


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(FIXTURES / "library_format_1", tmp_path / "old")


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
    folder = shutil.copytree(FIXTURES / "library_format_2", tmp_path / "old")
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


def blocks(seed, size):
    """The print of the objects in the libraries that hold every kind."""
    rng, picture = np.random.default_rng(seed), np.full((*size[::-1], 3), 200, np.uint8)
    for reach in np.geomspace(60, 14, size[0] * size[1] // 1100):
        corners = rng.uniform(0, size) + rng.uniform(-reach, reach, (3, 2))
        cv2.fillPoly(picture, [corners.astype(np.int32)], rng.integers(0, 230, 3).tolist())
    return picture


@pytest.mark.parametrize("fixture", ["library_format_2_all", "library_format_3"])
def test_every_kind_of_object_keeps_its_frame_and_its_file(tmp_path, fixture):
    folder = shutil.copytree(FIXTURES / fixture, tmp_path / "old")
    files = {path: path.read_bytes() for path in folder.iterdir()}
    recognizer = Recognizer(folder)
    assert (len(recognizer.names), recognizer.problems) == (9, [])

    flat = {"poster": (0, (200, 150)), "unsized": (1, (160, 160)), "box": (2, (160, 200))}
    for name, picture in {"disk": disk(), **{k: blocks(*v) for k, v in flat.items()}}.items():
        image, corners = put(wall(name="brick"), picture)
        (found,) = recognizer.detect(shot(image), CAMERA)
        assert found.name == name and miss(found, corners) < 2

    frames = json.loads((FIXTURES / "library_format_2_all/object_from_mesh.json").read_text())
    solids = {
        name: simulation.carton([blocks(seed + k, (200, 200)) for k in range(6)], CARTON)
        for name, seed in (("measured", 10), ("walk", 20), ("scan", 30))
    }
    solids["label"] = wrapped(blocks(4, (300, 200)), DIAMETER, 0.15)
    solids["photo"] = can(blocks(5, (600, 250)))
    for name, mesh in solids.items():
        pose = seen_from(mesh, 20, 25)
        (found,) = recognizer.detect(frame(mesh, pose)[0], CAMERA)
        assert found.name == name
        assert error(mesh, found.pose.matrix @ frames.get(name, np.eye(4)), pose) < 0.008, name
    assert {path: path.read_bytes() for path in files} == files


def test_an_upgrade_keeps_the_pictures_and_adds_the_shape(tmp_path):
    library = Library(shutil.copytree(FIXTURES / "library_format_2", tmp_path / "old"))
    before = library.load("carton")
    assert before.mesh is None
    assert sorted(upgrade(library)) == ["carton", "soup"]
    after = library.load("carton")
    assert after.info == before.info
    np.testing.assert_equal(*([view.picture for view in each.views] for each in (before, after)))
    np.testing.assert_allclose(np.ptp(after.mesh.extremes, axis=0), after.info.size, atol=0.012)
