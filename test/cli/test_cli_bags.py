import sys

import cv2
import numpy as np
import pytest
from recordings import (
    FRAMES,
    MATRIX,
    RATE,
    START,
    WIDTH,
    Recorder,
    depth,
    frame,
    position,
)

pytest.importorskip("rosbags", reason="reading bags is an extra: pip install rosbags")

IMAGE, INFO, DEPTH = "/cam/image_raw", "/cam/camera_info", "/cam/aligned/image_raw"


def found(line, name):
    return next(each for each in line["detections"] if each["name"] == name)


def distances(result):
    poses = [found(line, "tea")["pose"] for line in result.lines]
    return [pose and round(pose["position"][2], 1) for pose in poses]


@pytest.mark.parametrize(
    ("storage", "image", "aligned"),
    [("SQLITE3", IMAGE, DEPTH), ("MCAP", IMAGE + "/compressed", DEPTH + "/compressedDepth")],
)
def test_every_frame_meets_its_calibration_and_depth(
    objrec, shop, tmp_path, storage, image, aligned
):
    with Recorder(tmp_path / "bag", storage) as bag:
        for number in range(FRAMES):
            bag.image(image, number, frame(number))
            bag.image("/cam/depth/image_raw", number, depth() * 2, frame_id="depth_optical")
        bag.info(INFO, 0)  # once, and late
    (tmp_path / "bag").rename(tmp_path / "without depth")
    result = objrec("detect", "without depth", "--library", shop, "--json")
    assert [line["stamp"] for line in result.lines] == (START + np.arange(FRAMES) / RATE).tolist()
    np.testing.assert_allclose(
        found(result.lines[0], "tea")["pose"]["position"], position(0, 0), atol=0.01
    )
    assert len({each["track_id"] for line in result.lines for each in line["detections"]}) == 4
    assert found(result.lines[-1], "=rice")["pose"] is None

    with Recorder(tmp_path / "bag", storage) as bag:
        for number in range(30, FRAMES):
            bag.image(image, number, frame(number))
            bag.info(INFO, number)
        for number in (34, 35):  # recorded well after their colour
            bag.image(aligned, number, depth())
    (file,) = (tmp_path / "bag").glob("bag*")
    lines = objrec("detect", file, "--library", shop, "--json").lines
    assert found(lines[0], "=rice")["pose"] is None
    assert found(lines[-1], "=rice")["size"]["width"] == pytest.approx(WIDTH, rel=0.02)
    lines = objrec("detect", "bag", "--library", shop, "--json", "--depth-topic", "none").lines
    assert found(lines[-1], "=rice")["pose"] is None


def test_two_cameras_need_a_choice_and_rectified_images_use_p(objrec, shop, tmp_path, calibration):
    longer = np.array(MATRIX) * [2, 1, 1, 1, 2, 1, 1, 1, 1]
    with Recorder(tmp_path / "bag") as bag:
        bag.info(INFO, 0, matrix=longer)
        for topic in (IMAGE, "/cam/image_rect"):
            bag.image(topic, 0, frame(0))
    command = ("detect", "bag", "--library", shop, "--json")
    assert "/cam/image_raw, /cam/image_rect" in objrec(*command, code=1).err
    assert IMAGE in objrec(*command, "--topic", "/typo", code=1).err
    assert distances(objrec(*command, "--topic", "cam/image_rect")) == [1]
    assert distances(objrec(*command, "--topic", IMAGE)) == [2]
    assert distances(objrec(*command, "--topic", IMAGE, "--rectified")) == [1]
    assert distances(objrec(*command, "--topic", IMAGE, "--camera", calibration)) == [1]


def test_bad_messages_and_a_new_resolution_cost_no_other_frame(objrec, shop, tmp_path):
    with Recorder(tmp_path / "bag") as bag:
        bag.info(INFO, 0)
        bag.image(IMAGE, 0, frame(0))
        bag.image(DEPTH, 0, depth()[::2, ::2].copy())
        bag.image(IMAGE, 5, frame(0), cut=1000)
        bag.image(IMAGE, 6, frame(0))
        bag.info(INFO, 6, matrix=[np.nan] * 9)
        bag.image(IMAGE, 7, cv2.resize(frame(0), (800, 600)))
        bag.info(INFO, 7, matrix=[800, 0, 399.5, 0, 800, 299.5, 0, 0, 1], size=(800, 600))
    result = objrec("detect", "bag", "--library", shop, "--json", "--annotate", "a.avi", code=3)
    first, damaged, uncalibrated, larger = result.lines
    assert "aligned" in first["problems"][0] and found(first, "tea")["pose"]
    assert "damaged" in damaged["problems"][0] and damaged["detections"] == []
    assert "NaN" in uncalibrated["problems"][0] and found(uncalibrated, "tea")["pose"] is None
    np.testing.assert_allclose(found(larger, "tea")["pose"]["position"], position(0, 0), atol=0.01)
    assert cv2.VideoCapture(str(tmp_path / "a.avi")).get(cv2.CAP_PROP_FRAME_COUNT) == 3


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_truncated_bag_gets_advice(objrec, shop, tmp_path, storage):
    with Recorder(tmp_path / "bag", storage) as bag:
        bag.image(IMAGE, 0, frame(0))
    (file,) = (tmp_path / "bag").glob("bag*")
    file.write_bytes(file.read_bytes()[:50_000])
    assert "ros2 bag reindex" in objrec("detect", "bag", "--library", shop, code=1).err


def test_damage_part_of_the_way_keeps_the_frames_before_it(objrec, shop, tmp_path):
    with Recorder(tmp_path / "bag") as bag:
        for number in range(12):
            bag.image(IMAGE, number, frame(number))
    (file,) = (tmp_path / "bag").glob("bag*")
    data = file.read_bytes()
    file.write_bytes(data[:3_000_000] + b"\xff" * 1_000_000 + data[4_000_000:])
    result = objrec("detect", "bag", "--library", shop, "--json", "--counts", "stock", code=3)
    assert found(result.lines[5], "tea") and "ros2 bag reindex" in result.err
    assert '"café crème",1' in (tmp_path / "stock" / "counts.csv").read_text("utf-8")


def test_without_rosbags_the_message_names_it(objrec, shop, tmp_path, monkeypatch):
    (tmp_path / "run.mcap").touch()
    monkeypatch.setitem(sys.modules, "rosbags.rosbag2", None)
    assert "pip install rosbags" in objrec("detect", "run.mcap", "--library", shop, code=1).err
