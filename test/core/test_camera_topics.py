"""CameraInfo and depth as drivers publish them."""

from types import SimpleNamespace

import numpy as np
import pytest

from ros_objrec.core import ObjrecError
from ros_objrec.core.io.camera_topics import (
    Calibration,
    OneCamera,
    camera_for,
    info_topic_beside,
    looks_rectified,
    nearest_depth,
)

SIZE, BASELINE = (640, 480), 0.06
AHEAD = np.array([0.0, 0.0, 1.0])


def info(frame_id="", baseline=0.0, focal=500.0, **changes):
    fields = {
        "header": SimpleNamespace(frame_id=frame_id),
        "k": [focal, 0, 319.5, 0, focal, 239.5, 0, 0, 1],
        "d": [0.0] * 5,
        "r": np.eye(3).ravel(),
        "p": [focal, 0, 319.5, -focal * baseline, 0, focal, 239.5, 0, 0, 0, 1, 0],
        "distortion_model": "plumb_bob",
        "width": 640,
        "height": 480,
        "binning_x": 0,
        "binning_y": 0,
        "roi": SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
    }
    return Calibration.of(SimpleNamespace(**fields | changes))


def lens_position(camera):
    """Along x of the frame in which poses are given."""
    return (319.5 - camera.project(AHEAD)[0]) / camera.matrix[0, 0]


@pytest.mark.parametrize(
    ("topic", "image_frame", "info_frame", "position"),
    [
        ("/camera/infra2/image_rect_raw", "cam_infra2_optical", "cam_infra1_optical", 0),
        ("/zed/right/image_rect_color", "zed_right_camera_optical_frame", None, 0),
        ("/oak/right/image_rect", "oak_right_camera_optical_frame", None, 0),
        ("/oak/left/image_raw", "oak_left_camera_optical_frame", None, 0),
        ("/gazebo_camera/image_raw", "camera_link_optical", None, 0),
        ("/right_arm/zed/right/image_rect", "zed_right_optical", None, 0),
        ("/left_arm/right/image_rect", "left_arm_right_optical", None, 0),
        ("/stereo/right/image_rect", "left_optical", None, BASELINE),
        ("/right_arm/right/image_raw", "right_arm_left_optical", None, BASELINE),
    ],
)
def test_a_pose_is_in_the_frame_that_the_image_names(topic, image_frame, info_frame, position):
    calibration = info(info_frame or image_frame, BASELINE)
    camera = camera_for([calibration], image_frame, SIZE, topic=topic)
    assert lens_position(camera) == pytest.approx(position)


def test_a_right_camera_in_an_unclear_frame_must_be_settled():
    arguments, topic = ([info("stereo", BASELINE)], "stereo", SIZE), "/stereo/right/image_raw"
    with pytest.raises(ObjrecError, match="own or left"):
        camera_for(*arguments, topic=topic)
    for choice, position in (("own", 0), ("left", BASELINE)):
        camera = camera_for(*arguments, topic=topic, optical_frame=choice)
        assert lens_position(camera) == pytest.approx(position)


def test_another_cameras_calibration_is_never_used():
    own, other = info("colour"), info("depth", focal=300)
    for foreign, frame in ((other, "colour"), (info("zed_right", BASELINE), "zed_left")):
        with pytest.raises(ObjrecError, match=f"for '{foreign.frame_id}'.* in '{frame}'"):
            camera_for([foreign], frame, SIZE)
    assert camera_for([own, other] * 4, "colour", SIZE).matrix[0, 0] == 500
    assert camera_for([other], "colour", SIZE, optical_frame="own").matrix[0, 0] == 300
    for harmless in ("", "/colour"):
        assert camera_for([info(harmless)], "colour", SIZE).matrix[0, 0] == 500


def test_a_calibration_may_change_but_two_may_not_take_turns():
    old, new = info("camera"), info("camera", focal=300)
    assert camera_for([old, old, new], "camera", SIZE).matrix[0, 0] == 300
    with pytest.raises(ObjrecError, match="take turns"):
        camera_for([old, new] * 2, "camera", SIZE)


@pytest.mark.parametrize(
    ("topic", "distorts"),
    [
        ("/d405/color/image_rect_raw", True),
        ("/d405/color/image_rect_raw/compressed", True),
        ("/camera/image_raw", True),
        ("/camera/image_rect_color", False),
    ],
)
def test_realsenses_rect_raw_keeps_its_distortion(topic, distorts):
    calibration = info(d=[-0.052, 0.056, -0.0008, 0.0014, -0.019])
    assert camera_for([calibration], "", SIZE, topic=topic).distorts == distorts


def test_a_binned_image():
    p = [400, 0, 319.5, 0, 0, 400, 239.5, 0, 0, 0, 1, 0]
    binned = info(d=[-0.2, 0, 0, 0, 0], p=p, binning_x=2, binning_y=2)
    raw, rectified = (
        camera_for([binned], "", (320, 240), rectified=flag) for flag in (False, True)
    )
    assert (raw.matrix[0, 0], raw.distorts) == (250, True)
    assert (rectified.matrix[0, 0], rectified.distorts) == (200, False)


def test_what_topics_names_say():
    for topic in ("/a/image_rect_color", "image_rect/compressed", "/l/rect/image", "/i/rect_raw"):
        assert looks_rectified(topic, distorted=False)
    for topic in ("/camera/image_raw", "/direct/corrected_image"):
        assert not looks_rectified(topic, distorted=False)
    for suffix in ("", "/compressed", "/zstd"):
        assert info_topic_beside("/cam/image_raw" + suffix) == "/cam/camera_info"


def test_the_nearest_depth_within_the_tolerance():
    depths = [(9.99, "early"), (10.002, "near"), (10.03, "next")]
    assert nearest_depth(10.0, depths, 0.015) == "near"
    assert nearest_depth(10.05, depths, 0.015) is None
    assert nearest_depth(0.0, [(0.0, "unstamped")], 0.015) is None


def test_a_topic_passes_to_another_camera_but_not_to_and_fro():
    def used(frames, crowded=False):
        chooser = OneCamera()
        return "".join(c for n, c in enumerate(frames) if chooser.admits(c, n / 2, crowded))

    assert used("aaabbb") == "aaabbb"
    assert used("ab" * 10) == "ab" + "a" * 9
    assert used("ab" * 10, crowded=True) == "a" * 10
    assert used("aba" + "b" * 8) == "ababbb"
