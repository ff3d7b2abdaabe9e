"""Textured scans."""

from dataclasses import replace

import numpy as np
import pytest
from solid_scenes import CARTON, carton, error, frame, inside_out, overlap, seen_from, write_scan
from staging import CAMERA

from ros_objrec.core import ObjrecError, Recognizer
from ros_objrec.core.geometry.mesh import Mesh
from ros_objrec.core.library import Library
from ros_objrec.core.library.archive import export_archive, import_archive
from ros_objrec.core.teaching.solids import scans

BOX = carton()


@pytest.fixture(autouse=True)
def trimesh():
    return pytest.importorskip("trimesh", reason="scans need the optional trimesh")


def assert_found(recognizer, mesh=BOX, turn=140, rise=30):
    pose = seen_from(mesh, turn, rise, roll=50)
    image, _, mask = frame(mesh, pose)
    (found,) = recognizer.detect(image, CAMERA)
    assert error(mesh, found.pose.matrix, pose) < 0.002
    assert overlap(found.outline, mask) > 0.85
    return found


def test_a_scan_keeps_its_coordinates_and_survives_an_export(tmp_path):
    aside = replace(BOX, mesh=Mesh.of(BOX.vertices + np.array([0.3, 0.1, -0.2]), BOX.mesh.faces))
    recognizer = Recognizer(tmp_path / "here")
    info = recognizer.learn_mesh("box", write_scan(aside, tmp_path / "box.glb")).info
    assert info.shape == "mesh"
    assert (*info.size, *info.centre) == pytest.approx((*CARTON, 0.3, 0.1, -0.2), abs=1e-6)
    export_archive(Library(tmp_path / "here"), ["box"], tmp_path / "box.zip")
    import_archive(Library(tmp_path / "there"), tmp_path / "box.zip")
    for turn, rise in ((0, 0), (140, 30), (250, -50), (20, 80)):
        found = assert_found(Recognizer(tmp_path / "there"), aside, turn, rise)
        assert found.centre == info.centre and not found.pose.ambiguous


def test_an_obj_in_millimetres_that_is_inside_out(tmp_path):
    flipped = inside_out(BOX)
    path, recognizer = write_scan(flipped, tmp_path / "box.obj", 1000), Recognizer()
    with pytest.raises(ObjrecError, match="Name its unit"):
        recognizer.learn_mesh("box", path)
    recognizer.learn_mesh("box", path, unit="mm")
    assert_found(recognizer)


def test_a_ply_with_coloured_vertices(tmp_path, trimesh):
    mesh = trimesh.load(write_scan(BOX, tmp_path / "box.glb"), force="mesh", process=False)
    for _ in range(7):
        mesh = mesh.subdivide()
    mesh.visual = mesh.visual.to_color()
    mesh.export(tmp_path / "box.ply")
    recognizer = Recognizer()
    recognizer.learn_mesh("box", tmp_path / "box.ply")
    assert_found(recognizer)


def test_a_back_like_the_front_is_ambiguous_unless_another_side_shows(tmp_path):
    twice = carton(("astronaut", "coffee", "astronaut", "cameraman", "rocket", "gravel"))
    recognizer = Recognizer()
    recognizer.learn_mesh("box", write_scan(twice, tmp_path / "box.glb"))
    (found,) = recognizer.detect(frame(twice, seen_from(twice, 180, 0))[0], CAMERA)
    assert found.pose.ambiguous
    assert not assert_found(recognizer, twice, 215, 10).pose.ambiguous


def test_bad_scans_are_refused_with_the_remedy(tmp_path, trimesh):
    good = write_scan(BOX, tmp_path / "good.glb")
    (tmp_path / "cut.glb").write_bytes(good.read_bytes()[:900])
    (tmp_path / "noise.ply").write_bytes(np.random.default_rng(0).bytes(2000))
    trimesh.creation.box(CARTON).export(tmp_path / "bare.glb")
    trimesh.PointCloud(BOX.vertices).export(tmp_path / "cloud.ply")
    write_scan(carton((None,) * 6), tmp_path / "blank.glb")
    causes = {
        "cut.glb": "damaged",
        "noise.ply": "damaged",
        "bare.glb": "no print",
        "blank.glb": "no print",
        "cloud.ply": "no triangles",
        "none.glb": "no file",
        "box.stl": "GLB, OBJ or PLY",
    }
    recognizer = Recognizer(tmp_path / "library")
    for file, cause in causes.items():
        with pytest.raises(ObjrecError, match=cause):
            recognizer.learn_mesh("box", tmp_path / file)
    with pytest.raises(ObjrecError, match="The unit is 'feet'"):
        recognizer.learn_mesh("box", good, unit="feet")
    with (tmp_path / "huge.glb").open("wb") as stream:
        stream.truncate(scans.MAX_BYTES + 1)
    with pytest.raises(ObjrecError, match="less detail"):
        recognizer.learn_mesh("box", tmp_path / "huge.glb")
    assert recognizer.names == []
