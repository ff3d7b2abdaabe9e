"""Solids from depth: one frame, further views, and walk-arounds."""

import cv2
import numpy as np
import pytest
from solid_scenes import CARTON, carton, error, frame, on_table, seen_from
from staging import CAMERA, colour

from ros_objrec.core import ObjrecError, Recognizer
from ros_objrec.core.geometry.transforms import angle_between, inverse

BOX = carton()
BLANK_BACK = carton(("astronaut", "coffee", None, None, None, None))
MIDDLE = (320, 240)


def learn(recognizer, truth, **options):
    image, depth, mask = frame(BOX, truth)
    return recognizer.learn("box", image, camera=CAMERA, depth=depth, mask=mask, **options)


def miss(recognizer, object_from_mesh, turn, rise, mesh=BOX, with_depth=False):
    pose = seen_from(mesh, turn, rise, roll=70)
    image, depth, _ = frame(mesh, pose)
    (found,) = recognizer.detect(image, CAMERA, depth if with_depth else None)
    return error(mesh, found.pose.matrix @ object_from_mesh, pose)


def test_one_frame_gives_the_box_with_its_origin_on_the_front():
    recognizer, pose = Recognizer(), seen_from(BOX, 25, 20)
    report = learn(recognizer, pose)
    object_from_mesh = inverse(report.pose) @ pose
    assert (report.info.shape, report.info.size_source) == ("measured", "depth")
    np.testing.assert_allclose(report.info.size, CARTON, atol=0.008)
    assert angle_between(object_from_mesh, np.eye(3)) < np.radians(2)
    np.testing.assert_allclose(object_from_mesh[:3, 3], (0, 0, -CARTON[2] / 2), atol=0.004)
    for with_depth in (False, True):
        assert miss(recognizer, object_from_mesh, 60, 35, with_depth=with_depth) < 0.003


def test_what_depth_shows_to_be_flat_stays_a_plane():
    assert learn(Recognizer(), seen_from(BOX, 0, 0)).info.shape == "flat"


def test_a_further_view_is_placed_by_the_known_part_or_by_its_pose():
    recognizer, pose = Recognizer(), seen_from(BOX, 25, 20)
    object_from_mesh = inverse(learn(recognizer, pose).pose) @ pose
    behind = seen_from(BOX, 215, -25)
    with pytest.raises(ObjrecError, match="No known part"):
        learn(recognizer, behind, add_view=True)
    with pytest.raises(ObjrecError, match="4x4 matrix"):
        learn(recognizer, behind, add_view=True, pose=2 * np.eye(4))
    learn(recognizer, behind, add_view=True, pose=behind @ inverse(object_from_mesh))
    learn(recognizer, seen_from(BOX, 70, 20), add_view=True)
    assert miss(recognizer, object_from_mesh, 200, -10) < 0.003
    assert miss(recognizer, object_from_mesh, 95, 10) < 0.003


def walk(mesh, turns, turntable=False):
    for turn in turns:
        pose = seen_from(mesh, turn + 20, 35, 0.45)
        yield on_table(mesh, pose, seen_from(mesh, 0, 35, 0.45) if turntable else pose)


@pytest.mark.parametrize(("mesh", "turntable"), [(BLANK_BACK, False), (BOX, True)])
def test_a_walk_around_closes_its_loop_and_ends(mesh, turntable):
    recognizer, steps = Recognizer(), []
    frames = walk(mesh, range(0, 500, 6), turntable)
    report = recognizer.learn_around("box", frames, camera=CAMERA, at=MIDDLE, progress=steps.append)
    assert report.coverage == 1 and 58 <= len(steps) <= 62
    assert not any(step.lost for step in steps)
    assert steps[30].coverage == pytest.approx(0.5, abs=0.1)
    np.testing.assert_allclose(report.info.size, CARTON, atol=0.01)
    object_from_mesh = inverse(report.pose) @ seen_from(mesh, 20, 35, 0.45)
    for turn in (-30, 100, 200)[: 3 if turntable else 2]:
        assert miss(recognizer, object_from_mesh, turn, 20, mesh) < 0.004


def test_a_walk_says_when_it_is_lost_and_goes_on_from_a_known_side():
    frames, steps = list(walk(BOX, [*range(0, 40, 6), *range(12, 70, 6)])), []
    frames[7:7] = [(np.zeros_like(frames[0][0]), np.zeros_like(frames[0][1]))] * 2
    report = Recognizer().learn_around(
        "box", frames, camera=CAMERA, at=MIDDLE, progress=steps.append
    )
    assert [number for number, step in enumerate(steps) if step.lost] == [7, 8]
    assert "lost" in steps[7].message
    assert report.coverage == pytest.approx(66 / 360, abs=0.05)


def test_views_with_known_poses_may_lie_far_apart():
    turns, recognizer = range(0, 360, 90), Recognizer()
    poses = [seen_from(BOX, turn + 20, 35, 0.45) for turn in turns]
    frames = [(*each, inverse(pose)) for each, pose in zip(walk(BOX, turns), poses)]
    report = recognizer.learn_around("box", frames, camera=CAMERA, at=MIDDLE)
    assert miss(recognizer, inverse(report.pose) @ poses[0], 190, 20) < 0.003


def test_a_walk_that_fails_keeps_nothing(tmp_path):
    recognizer, (image, depth) = Recognizer(tmp_path), next(walk(BOX, [0]))
    causes = {
        "no frames": [],
        "image and its depth": [(image, None)],
        "in metres": [(image, depth * 1000)],
        "align them": [(image, depth), (image, depth[::2, ::2])],
    }
    for cause, frames in causes.items():
        with pytest.raises(ObjrecError, match=cause):
            recognizer.learn_around("box", frames, camera=CAMERA, at=MIDDLE)
    assert recognizer.names == []


def test_a_width_that_depth_contradicts_is_refused():
    assert learn(Recognizer(), seen_from(BOX, 25, 20), width=0.1).info.shape == "measured"
    with pytest.raises(ObjrecError, match=r"as 0\.\d+ x .* not 0\.200 m wide"):
        learn(Recognizer(), seen_from(BOX, 25, 20), width=0.2)


def test_a_solid_wins_over_a_flat_picture_of_one_of_its_sides():
    recognizer, pose = Recognizer(), seen_from(BOX, 25, 20)
    learn(recognizer, pose)
    recognizer.learn("poster", cv2.resize(colour("astronaut"), (300, 360)))
    assert [found.name for found in recognizer.detect(frame(BOX, pose)[0], CAMERA)] == ["box"]
