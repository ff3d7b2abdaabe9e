"""Solids in a stream, and what the camera's known motion adds."""

import numpy as np
import pytest
from solid_scenes import carton, error, frame, seen_from, write_scan
from staging import CAMERA, MATRIX, colour, shot, wall

from ros_objrec.core import Recognizer, Tracker
from ros_objrec.core.geometry.transforms import angle_between, inverse, looking_at
from ros_objrec.core.teaching import simulation

BLANK_BACK = carton(("astronaut", None, None, None, None, None))


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    pytest.importorskip("trimesh", reason="scans need the optional trimesh")
    recognizer = Recognizer()
    recognizer.learn_mesh("box", write_scan(BLANK_BACK, tmp_path_factory.mktemp("s") / "box.glb"))
    return recognizer


@pytest.mark.parametrize(("with_depth", "limit"), [(True, 0.005), (False, 0.03)])
def test_a_track_holds_while_the_print_is_turned_away(scanned, with_depth, limit):
    tracker = Tracker(scanned)
    for number, turn in enumerate(range(30, 140, 3)):
        pose = seen_from(BLANK_BACK, turn, 25, shift=(0.001 * number, 0))
        image, depth, _ = frame(BLANK_BACK, pose, seed=number)
        (found,) = tracker.update(image, number / 30, CAMERA, depth if with_depth else None)
        assert found.track_id == 1
        assert error(BLANK_BACK, found.pose.matrix, pose) < limit, turn
        assert found.pose.ambiguous or with_depth or turn < 90  # a silhouette alone is never sure
    assert scanned.detect(image, CAMERA, depth) == []
    gone = wall(name="brick"), (number + 1) / 30, CAMERA
    assert tracker.update(*gone, np.full_like(depth, 0.9) if with_depth else None) == []


def poster_from(eye, seed):
    """A poster of 0.2 m at the world's origin, and the camera's pose in the world."""
    pose = looking_at(np.zeros(3), np.array(eye, float))
    frame_from_face = (
        MATRIX @ pose[:3] @ np.array([[0.2, 0, 0], [0, -0.2, 0], [0, 0, 0], [0, 0, 1]])
    )
    image = simulation.paste(wall(name="brick"), colour("astronaut"), frame_from_face)
    return shot(image, seed, gain=0.4, noise=6), inverse(pose)


def test_known_motion_keeps_a_track_through_a_jump():
    recognizer = Recognizer()
    recognizer.learn("poster", colour("astronaut"), width=0.2)
    tracker, ids = Tracker(recognizer), []
    for number, x in enumerate((-0.28, -0.28, 0.28, 0.28)):
        pose = looking_at(np.array([x, 0, 0]), np.array([x, 0.2, 1.2]))
        mapping = MATRIX @ pose[:3] @ np.array([[0.2, 0, 0], [0, -0.2, 0], [0, 0, 0], [0, 0, 1]])
        image = simulation.paste(wall(name="brick"), colour("astronaut"), mapping)
        ids += [
            each.track_id
            for each in tracker.update(image, number / 30, CAMERA, camera_pose=inverse(pose))
        ]
    assert ids == [1, 1, 1, 1]


def test_known_motion_settles_a_mirror_ambiguity():
    recognizer, flags = Recognizer(), {}
    recognizer.learn("poster", colour("astronaut"), width=0.2)
    for told in (False, True):
        tracker, flags[told] = Tracker(recognizer), []
        for number, turn in enumerate(np.radians(np.arange(12, 45, 1.5))):
            image, pose = poster_from(4.2 * np.array([np.sin(turn), 0.1, np.cos(turn)]), number)
            for found in tracker.update(
                image, number / 30, CAMERA, camera_pose=pose if told else None
            ):
                flags[told].append(found.pose.ambiguous)
                off = angle_between(pose @ found.pose.matrix, np.eye(3))
                assert found.pose.ambiguous or off < np.radians(10)
    assert sum(flags[True]) < sum(flags[False]), flags


def test_a_track_of_repeating_print_stays_ambiguous_until_a_side_shows(tmp_path):
    pytest.importorskip("trimesh", reason="scans need the optional trimesh")
    twice = carton(("astronaut", "coffee", "astronaut", "cameraman", "rocket", "gravel"))
    recognizer = Recognizer()
    recognizer.learn_mesh("box", write_scan(twice, tmp_path / "box.glb"))
    tracker, flags = Tracker(recognizer), []
    for number, turn in enumerate([180] * 4 + list(range(183, 225, 3))):
        pose = seen_from(twice, turn, 0)
        (found,) = tracker.update(frame(twice, pose, seed=number)[0], number / 30, CAMERA)
        flags.append(found.pose.ambiguous)
        assert flags[-1] or error(twice, found.pose.matrix, pose) < 0.003
    assert all(flags[:4]) and not flags[-1]
