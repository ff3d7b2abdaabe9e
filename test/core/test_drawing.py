from dataclasses import replace

import numpy as np
import pytest

from ros_objrec.core.api.records import Detection, Pose, Size
from ros_objrec.core.geometry.camera import Camera
from ros_objrec.core.io.annotation import draw_detections

CAMERA = Camera(np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]]))
FACING = np.array([[1.0, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 1], [0, 0, 0, 1]])
CORNERS = np.array([[220.0, 140], [420, 140], [420, 340], [220, 340]])
FOUND = Detection(
    "café 茶",
    0.9,
    CORNERS,
    np.eye(3),
    size=Size(0.4, 0.4, 0.25),
    pose=Pose(FACING, np.eye(6), False),
    centre=(0, 0, -0.125),
)


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_outline_axes_and_box_are_drawn_on_a_copy(channels):
    frame = np.zeros((480, 640, *channels), np.uint8)
    drawn = draw_detections(frame, [FOUND], CAMERA)
    assert drawn.shape == (480, 640, 3) and not frame.any()
    assert drawn[340, 320].any()  # the outline
    assert drawn[240, 370].argmax() == 2  # x is red, to the right
    assert drawn[190, 320].argmax() == 1  # y is green, upwards
    assert drawn[320, 300].any()  # the box's far edge, 1.25 m away
    assert not drawn[290, 280].any()


def test_an_object_far_outside_the_frame_does_no_harm():
    behind = Pose(np.diag([1.0, 1, -1, 1]) @ FACING, np.eye(6), True)
    wild = replace(FOUND, corners=CORNERS * 1e12, outline=CORNERS * 1e12, pose=behind)
    assert not draw_detections(np.zeros((480, 640), np.uint8), [wild], CAMERA)[:400].any()


def test_a_near_match_has_its_own_colour_and_shows_where_it_differs():
    frame, spot = np.zeros((480, 640, 3), np.uint8), (CORNERS - (320, 240)) / 4 + (270, 290)
    named, near = (draw_detections(frame, [replace(FOUND, differences=d)]) for d in ((), (spot,)))
    assert (named[340, 320] != near[340, 320]).any()
    assert near[315, 270].any() and not named[315, 270].any()
