"""What a stream's search may skip: the unchanged, and the parts of a frame that no track reads."""

import cv2
import numpy as np
import pytest
from staging import CAMERA, colour, put, shot, taught, wall

from ros_objrec.core.geometry.warp import Homography
from ros_objrec.core.imaging.pyramid import Pyramid
from ros_objrec.core.imaging.scene import Scene
from ros_objrec.core.search import Scope, search
from ros_objrec.core.tracking.change import Backdrop
from ros_objrec.core.tracking.motion import Motion

ROOM = cv2.resize(colour("rocket"), (700, 520))


def view(left=0, top=0):
    return ROOM[top : top + 480, left : left + 640]


def test_noise_a_slight_pan_and_a_little_less_light_change_nothing():
    backdrop = Backdrop(Scene.of(shot(view(), 0)))
    assert backdrop.changed(Scene.of(shot(view(), 1)), []) is None
    assert backdrop.changed(Scene.of(shot(view(3, 2), 2)), []) is None
    assert backdrop.changed(Scene.of(shot(view(), 3, gain=0.8)), []) is None


def test_a_newcomer_is_what_has_changed_until_it_is_found():
    backdrop = Backdrop(Scene.of(shot(view())))
    frame, corners = put(view(), colour("cat"), (200, 240), 200)
    query = taught().query(shot(frame, 1), None, None, None, False)
    region = backdrop.changed(query.scene, [])
    assert region.holds((corners @ [1, 1j]).astype(np.complex64)).all()
    assert not region.holds(np.complex64([600 + 50j, 600 + 400j])).any()
    found = search(query.scene, query.catalog, Scope(region)).findings
    rest = backdrop.changed(query.scene, found)
    assert [finding.name for finding in found] == ["cat"]
    assert rest is None or not rest.holds(np.complex64([200 + 240j])).any()


@pytest.mark.parametrize("seed", range(20))
def test_a_limited_pyramid_equals_the_whole_one_inside_its_window(seed):
    rng = np.random.default_rng(seed)
    image = shot(wall())[: rng.integers(300, 480), : rng.integers(400, 640)]
    left, top = rng.integers(-30, 150, 2).tolist()
    right, bottom = rng.integers(300, 650, 2).tolist()
    whole, limited = Pyramid(image), Pyramid(image, (left, top, right, bottom))
    for octave in range(4):
        rows, columns = (
            slice((max(start, 0) >> octave) + 3, (end >> octave) - 3)
            for start, end in ((top, bottom), (left, right))
        )
        np.testing.assert_array_equal(limited[octave][rows, columns], whole[octave][rows, columns])


def test_a_steady_acceleration_is_predicted_at_uneven_times():
    def placed(time):
        return Homography(
            CAMERA, np.array([[100, 0, 50 * time + 900 * time**2], [0, 100, 0], [0, 0, 1.0]])
        )

    motion = Motion(placed(0), 0.0)
    for time in (0.03, 0.07, 0.1):
        motion = motion.continued(placed(time), time)
    np.testing.assert_allclose(
        motion.predict(0.14, 0j).ideal_from_face, placed(0.14).ideal_from_face, atol=0.4
    )
