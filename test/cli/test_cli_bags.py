import subprocess
import sys
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
import yaml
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

# Not importorskip: launch_testing's plugin imports every module, and that would skip the folder.
pytestmark = pytest.mark.skipif(not find_spec("rosbags"), reason="reading bags needs rosbags")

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


def test_without_rosbags_the_message_says_how_to_get_it(objrec, shop, tmp_path, monkeypatch):
    (tmp_path / "run.mcap").touch()
    monkeypatch.setitem(sys.modules, "rosbags.rosbag2", None)
    said = objrec("detect", "run.mcap", "--library", shop, code=1).err
    assert "pip install rosbags" in said and "venv --system-site-packages" in said


def record(path, *arguments):
    with Recorder(path, *arguments) as bag:
        for number in range(3):
            bag.info(INFO, number)
            bag.image(IMAGE, number, frame(number))


def change_metadata(bag, change):
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
    for topic in metadata["rosbag2_bagfile_information"]["topics_with_message_count"]:
        change(topic)
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_the_storage_is_read_whatever_the_metadata_says(objrec, shop, tmp_path, storage):
    never = {"sec": 0, "nsec": 0}
    qos = dict.fromkeys(("history", "depth", "reliability", "durability", "liveliness"), 1)
    qos |= dict.fromkeys(("deadline", "lifespan", "liveliness_lease_duration"), never)
    other = yaml.safe_dump([qos | {"avoid_ros_namespace_conventions": False}])
    bag, command = tmp_path / "bag", ("detect", "bag", "--library", shop, "--json")
    record(bag, storage)
    change_metadata(bag, lambda topic: topic["topic_metadata"].update(offered_qos_profiles=other))
    assert distances(objrec(*command)) == [1] * 3
    change_metadata(bag, lambda topic: topic.update(message_count=40))
    assert f"declares 40 messages on {IMAGE}, but holds 3" in objrec(*command, code=3).err
    (bag / "metadata.yaml").unlink()
    assert distances(objrec(*command)) == [1] * 3


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_a_compressed_bag_and_its_lone_file(objrec, shop, tmp_path, mode):
    record(tmp_path / "bag", "SQLITE3", mode)
    (file,) = (tmp_path / "bag").glob("bag*")
    assert file.name.endswith(".db3.zstd" if mode == "FILE" else ".db3")
    for source in ("bag", file):
        assert distances(objrec("detect", source, "--library", shop, "--json")) == [1] * 3


def test_a_ros_1_bag(objrec, shop, tmp_path):
    record(tmp_path / "bag")
    convert = [sys.executable, "-m", "rosbags.convert", "--src", "bag", "--dst", "old.bag"]
    subprocess.run([*convert, "--dst-typestore", "ros1_noetic"], check=True)
    assert distances(objrec("detect", "old.bag", "--library", shop, "--json")) == [1] * 3


@pytest.mark.parametrize("suffixes", [("", "/compressed", "/zstd"), ("/zstd",)])
def test_the_transports_of_one_camera_are_one_camera(objrec, shop, tmp_path, suffixes):
    with Recorder(tmp_path / "bag") as bag:
        bag.info(INFO, 0)
        for suffix in suffixes:
            bag.image(IMAGE + suffix, 35, frame(35))
        bag.image(DEPTH + "/zstd", 35, depth())
        for unsuited in (DEPTH + "/compressed", IMAGE + "/compressedDepth"):
            bag.write(unsuited, "CompressedImage", 35, format="", data=np.zeros(0, np.uint8))
    result = objrec("detect", "bag", "--library", shop, "--json")
    assert f"Images: {IMAGE}{suffixes[0]} " in result.err
    assert found(result.lines[0], "=rice")["size"]["width"] == pytest.approx(WIDTH, rel=0.02)


def test_other_cameras_on_the_topics_are_reported_and_not_used(objrec, shop, tmp_path):
    with Recorder(tmp_path / "bag") as bag:
        for number in range(8):
            bag.info(INFO, number, np.array(MATRIX) * [2, 1, 1, 1, 2, 1, 1, 1, 1], frame_id="other")
            bag.image(IMAGE, number, frame(0), frame_id=("optical", "third")[number % 2])
    result = objrec("detect", "bag", "--library", shop, "--json", code=3)
    assert "CameraInfo is for 'other'" in result.err and "Two cameras share" in result.err
    assert not any(each["pose"] for line in result.lines for each in line["detections"])
    assert [bool(line["detections"]) for line in result.lines[2:]] == [True, False] * 3


def test_depth_that_is_never_on_time_is_reported(objrec, shop, tmp_path):
    with Recorder(tmp_path / "bag") as bag:
        bag.info(INFO, 0)
        bag.image(IMAGE, 35, frame(35))
        bag.image(DEPTH, 34, depth())
    command = ("detect", "bag", "--library", shop, "--json")
    assert "--depth-tolerance" in objrec(*command, code=3).err
    assert found(objrec(*command, "--depth-tolerance", "0.06").lines[0], "=rice")["pose"]
