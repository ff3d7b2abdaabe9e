"""`objrec learn` with marks, cans, depth, scans and walk-arounds."""

import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from recordings import Recorder, save
from scipy.spatial.transform import Rotation

sys.path.append(str(Path(__file__).parents[1] / "core"))
import solid_scenes as scenes
from desks import snapshot
from staging import CAMERA, MATRIX, colour

from ros_objrec.core import Recognizer

CARTON = scenes.carton()
LIBRARY = ("--library", "objects")


def millimetres(depth):
    return (1000 * depth.clip(0, 5)).round().astype(np.uint16)


def words(pose):
    return " ".join(map(str, [*pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()]))


@pytest.fixture(scope="module")
def turn(tmp_path_factory):
    """A quarter of the way round a carton: pictures, depth images, a video and the poses."""
    folder = tmp_path_factory.mktemp("turn")
    video = cv2.VideoWriter(str(folder / "box.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 9, (640, 480))
    lines = ["# stamp x y z qx qy qz qw"]
    for number in range(12):
        pose = scenes.seen_from(CARTON, 8 * number, 30)
        image, depth = scenes.on_table(CARTON, pose, pose)
        video.write(image)
        save(folder / "rgb" / f"{number}.png", image)
        save(folder / "depth" / f"{number}.png", millimetres(depth))
        lines.append(f"{number} {words(np.linalg.inv(pose))}")
    video.release()
    (folder / "poses.txt").write_text("\n".join(lines))
    (folder / "camera.yaml").write_text(
        f"image_width: 640\nimage_height: 480\ncamera_matrix: {{data: {MATRIX.ravel().tolist()}}}\n"
    )
    return folder


def finds_the_carton(turned):
    image = scenes.frame(CARTON, scenes.seen_from(CARTON, turned, 25))[0]
    return [found.name for found in Recognizer("objects").detect(image, CAMERA)]


def test_a_pixel_or_a_mask_marks_the_object(objrec, tmp_path, turn):
    frame, corners = snapshot(colour("astronaut"))
    save(tmp_path / "desk.png", frame)
    save(tmp_path / "mask.png", cv2.fillConvexPoly(0 * frame, np.int32(corners.round()), (1, 1, 1)))
    common = ("desk.png", "--width", "20cm", "--camera", turn / "camera.yaml", *LIBRARY, "--json")
    for marks in (("--at", "320,240", "--save-picture", "taken.png"), ("--mask", "mask.png"), ()):
        (line,) = objrec("learn", *common, "--replace", *marks).lines
        assert np.abs(line["outline"] - corners).max() < 1
        assert line["pose"][2][3] == pytest.approx(0.2 * 600 / 220, rel=0.02)
    taken = cv2.resize(cv2.imread("taken.png"), (64, 64), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(taken, cv2.resize(colour("astronaut"), (64, 64), interpolation=3)).mean() < 8
    save(tmp_path / "mask.png", 0 * frame)
    assert (
        "mask is empty" in objrec("learn", *common, "--replace", "--mask", "mask.png", code=1).err
    )


def test_a_table_gives_cans_their_diameters_and_the_run_resumes(objrec, tmp_path):
    photo, _, mask = scenes.frame(scenes.can(), scenes.seen_from(scenes.can(), 0, 0))
    left, top, columns, rows = cv2.boundingRect(np.uint8(mask))
    save(tmp_path / "shop/soup.png", photo[top : top + rows, left : left + columns])
    save(tmp_path / "shop/beans.png", scenes.label(("rocket", "cameraman", "gravel")))
    save(tmp_path / "shop/book.png", colour("coffee"))
    table = "Name;Width (mm);Depth (mm);Diameter (mm)\nsoup;80;80;{}\nbeans;251;;80\nbook;200;20;\n"
    Path("sizes.csv").write_text(table.format(80))
    command = ("learn", "shop", "--sizes", "sizes.csv", *LIBRARY, "--json")
    found = {
        line["name"]: (line["shape"], line["size"]["width"]) for line in objrec(*command).lines
    }
    assert found == {"soup": ("can", 0.08), "beans": ("can", 0.08), "book": ("flat", 0.2)}
    assert {line["status"] for line in objrec(*command).lines} == {"known"}
    Path("sizes.csv").write_text(table.format(75))
    new = cv2.putText(cv2.imread("shop/beans.png"), "NEW", (60, 200), 0, 1, (255, 255, 255), 3)
    save(tmp_path / "shop/beans.png", new)
    report = objrec(*command, code=3).err
    assert "'soup' is known with another size" in report and "known from another picture" in report
    assert [line["shape"] for line in objrec("list", *LIBRARY, "--json").lines].count("can") == 2


def test_depth_teaches_a_solid_and_a_pose_adds_its_other_side(objrec, tmp_path, turn):
    common = ("--name", "box", "--at", "320,240", "--camera", turn / "camera.yaml", *LIBRARY)
    first = (turn / "rgb/3.png", "--depth", turn / "depth/3.png")
    (line,) = objrec("learn", *first, *common, "--json").lines
    assert line["shape"] == "measured" and not finds_the_carton(200)
    behind = scenes.seen_from(CARTON, 200, 30)
    image, depth = scenes.on_table(CARTON, behind, behind)
    back = (
        save(tmp_path / "b.png", image),
        "--depth",
        save(tmp_path / "d.png", millimetres(depth)),
    )
    pose = behind @ np.linalg.inv(scenes.seen_from(CARTON, 24, 30)) @ line["pose"]
    objrec("learn", *back, *common, "--add-view", "--pose", words(pose))
    assert finds_the_carton(200) == ["box"]
    wrong_unit = objrec("learn", *first, *common, "--replace", "--depth-unit", "1m", code=1)
    assert "unit is wrong" in wrong_unit.err


def test_a_scan_is_taught_in_its_unit(objrec, tmp_path):
    pytest.importorskip("trimesh")
    scenes.write_scan(CARTON, tmp_path / "Box.glb", scale=1000)
    assert "unit" in objrec("learn", "Box.glb", *LIBRARY, code=1).err
    given = ("--unit", "mm", "--save-picture", "taken.jpg", "--json")
    (line,) = objrec("learn", "Box.glb", *LIBRARY, *given).lines
    assert (line["name"], line["shape"]) == ("Box", "mesh") and cv2.imread("taken.jpg").std() > 10
    assert list(line["size"].values()) == pytest.approx(scenes.CARTON, abs=0.003)


@pytest.mark.parametrize("source", ["folder", "poses", "video", "bag"])
def test_a_recording_is_a_walk_around(objrec, tmp_path, turn, source):
    given = ("--depth", turn / "depth", "--camera", turn / "camera.yaml")
    if source == "bag":
        pytest.importorskip("rosbags")
        with Recorder(tmp_path / "bag") as bag:
            for number in range(12):
                bag.info("/rgb/camera_info", number, MATRIX.ravel(), (640, 480), MATRIX.ravel())
                for kind in ("rgb", "depth"):
                    pixels = cv2.imread(str(turn / kind / f"{number}.png"), cv2.IMREAD_UNCHANGED)
                    bag.image(f"/{kind}/image_raw", number, pixels)
    arguments = {
        "folder": (turn / "rgb", "--around", *given),
        "poses": (turn / "rgb", "--around", "--poses", turn / "poses.txt", *given),
        "video": (turn / "box.avi", *given),
        "bag": ("bag",),
    }[source]
    (line,) = objrec(
        "learn", *arguments, "--name", "box", "--at", "320,240", *LIBRARY, "--json"
    ).lines
    assert 0.2 < line["coverage"] < 0.7 and finds_the_carton(85) == ["box"]


def test_what_does_not_add_up_is_refused_before_a_walk(objrec, tmp_path, turn):
    camera = ("--camera", turn / "camera.yaml", *LIBRARY)
    save(tmp_path / "few/0.png", np.ones((480, 640), np.uint16))
    Path("two.txt").write_text("0 0 0 0 0 0 1\n" * 2)
    Path("bad.txt").write_text("0 0 0 0 0 0 1\n0 0 0 0 0 0 2\n")
    folder = (turn / "rgb", "--around", "--depth", turn / "depth", *camera)
    for arguments, reason in [
        ((turn / "box.avi", *camera), "needs --camera, and --depth"),
        ((turn / "box.avi", "--depth", "few", *camera), "12 frames and few 1 depth images"),
        ((*folder, "--poses", "two.txt"), "2 poses for 12 frames"),
        ((*folder, "--poses", "bad.txt"), "line 2: the last four"),
    ]:
        assert reason in objrec("learn", *arguments, code=1).err
    assert not Path("objects").exists() or not Recognizer("objects").names


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((), "Give a SOURCE"),
        (("rgb/0.png", "--live"), "Give a SOURCE"),
        (("--live",), "needs --name"),
        (("--live", "--name", "a", *LIBRARY), "--library fits"),
        (("--live", "--around", "--name", "a", "--width", "1"), "not --live --around"),
        (("rgb/0.png", "--around"), "many frames"),
        (("rgb/0.png", "--unit", "mm"), "--unit fits a scan"),
        (("rgb/0.png", "--at", "5"), "X,Y"),
        (("rgb/0.png", "--pose", "0 0 1"), "seven numbers"),
        (("rgb", "--at", "5,5"), "needs --around"),
        (("box.avi", "--diameter", "5cm"), "not a walk-around"),
        (("box.avi",), "needs --library"),
    ],
)
def test_options_that_do_not_fit_are_a_usage_error(objrec, monkeypatch, turn, arguments, reason):
    monkeypatch.chdir(turn)
    assert reason in " ".join(objrec("learn", *arguments, code=2).err.split())
