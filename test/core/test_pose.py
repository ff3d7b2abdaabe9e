from dataclasses import replace

import numpy as np
import pytest
from alignments import (
    CAMERA,
    FLAT,
    MATRIX,
    covers,
    degrees_off,
    error_of,
    placed,
    posed,
    random_pose,
    turn,
)
from scipy.spatial.transform import Rotation

from ros_objrec.core.api.records import Pose, Size
from ros_objrec.core.geometry.camera import Camera
from ros_objrec.core.geometry.homography import outline, through, transform
from ros_objrec.core.resolve import locate

CORNERS = np.array([[-0.1, 0.075, 0], [0.1, 0.075, 0], [0.1, -0.075, 0], [-0.1, -0.075, 0]])


def detect(placement, calibrated=True, prior=None):
    (instance,) = locate([placement], calibrated, [prior])
    return instance.detection


def sure(matrix):
    return Pose(matrix, 1e-6 * np.eye(6), False)


@pytest.mark.parametrize("tilt", [0, 0.5, 20, 80])
@pytest.mark.parametrize("roll", [0, 1, np.pi])
def test_exact_alignment_gives_the_exact_pose(tilt, roll):
    truth = posed(tilt=tilt, axis=0.7, roll=roll)
    found = detect(placed(truth))
    assert np.allclose(found.pose.matrix, truth, atol=1e-5)
    assert not found.pose.ambiguous
    assert found.size == FLAT


def test_no_pose_without_a_size_or_a_camera():
    for found in detect(placed(posed(), taught=None)), detect(placed(posed()), calibrated=False):
        assert found.pose is None
        assert np.allclose(found.corners, CAMERA.project(CORNERS @ posed()[:3, :3].T + (0, 0, 0.6)))


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_second_camera_of_a_pair_with_a_lens(model):
    place = np.eye(4)
    place[:3] = np.c_[turn(0.3, -0.4, 0.5), [0.12, 0, 0]]
    camera, rng = Camera(MATRIX, [-0.2, 0.05], model, place), np.random.default_rng(0)
    truth = place @ posed(x=0.15, y=0.1)
    found = detect(placed(truth, camera=camera))
    assert np.allclose(found.pose.matrix, truth, atol=1e-6)
    assert np.allclose(found.corners, camera.project(CORNERS @ truth[:3, :3].T + truth[:3, 3]))
    assert np.allclose(transform(found.homography, outline(400, 300)), found.corners)
    poses = [detect(placed(truth, camera=camera, rng=rng)).pose for _ in range(100)]
    assert np.mean([covers(pose, truth) for pose in poses]) > 0.88


@pytest.mark.parametrize(
    ("distance", "tilt", "seen", "most_flagged"),
    [
        ((0.4, 0.8), (0, 70), (-1, 1), 0),
        ((0.4, 0.8), (0, 35), (0.5, 1), 0.05),
        ((1.3, 2.2), (0, 35), (-1, 1), 0.2),
        ((1.3, 2.2), (0, 8), (-1, 1), 0.55),
        ((3.0, 5.0), (0, 60), (-1, 1), 0.85),
    ],
    ids=["near", "mostly_hidden", "small", "small_head_on", "far"],
)
def test_covariance_is_true_and_large_errors_are_flagged(distance, tilt, seen, most_flagged):
    rng, covered, flagged = np.random.default_rng(1), [], []
    for _ in range(400):
        truth = random_pose(rng, distance, tilt)
        pose = detect(placed(truth, rng=rng, seen=seen)).pose
        assert pose.ambiguous or degrees_off(pose, truth) < 10
        covered.append(covers(pose, truth))
        flagged.append(pose.ambiguous)
    assert 0.91 <= np.mean(covered) <= 0.985
    assert np.mean(flagged) <= most_flagged


def test_wrong_proportions_widen_the_covariance():
    rng, covered = np.random.default_rng(2), []
    for _ in range(100):
        truth = random_pose(rng, (0.4, 0.6), (0, 40))
        pose = detect(placed(truth, Size(0.2, 0.155), taught=FLAT, rng=rng, noise=0.1)).pose
        assert pose.ambiguous or degrees_off(pose, truth) < 10
        covered.append(covers(pose, truth))
    assert np.mean(covered) > 0.8


def test_corners_that_were_marked_roughly_widen_the_covariance():
    rng, covered = np.random.default_rng(4), []
    for _ in range(100):
        truth = random_pose(rng, (0.4, 0.8), (20, 60))
        exact = placed(truth, rng=rng, noise=0.1)
        corners = exact.shape.corners
        slip = through(corners, corners + rng.normal(0, 0.01, (4, 2)))
        rough = replace(
            exact,
            shape=replace(exact.shape, face_from_taught=slip @ exact.shape.face_from_taught),
            warp=exact.warp.after(slip),
        )
        pose = detect(rough).pose
        assert pose.ambiguous or degrees_off(pose, truth) < 10
        assert abs(error_of(pose, truth)[2]) < 0.04 * truth[2, 3]
        covered.append(covers(pose, truth))
    assert np.mean(covered) > 0.85


def test_size_from_depth_adds_its_error_to_the_range():
    given, measured = (detect(placed(posed(), source=s)).pose for s in ("given", "depth"))
    assert np.sqrt(given.covariance[2, 2]) < 0.001
    assert np.sqrt(measured.covariance[2, 2]) == pytest.approx(0.006, rel=0.05)


def test_symmetric_picture_is_ambiguous():
    assert detect(placed(posed(), symmetric=True)).pose.ambiguous


def test_history_settles_a_flip_but_is_not_reported():
    rng, truth = np.random.default_rng(3), posed(5.0, 40)
    placements = [placed(truth, rng=rng, noise=0.4) for _ in range(60)]
    alone = [detect(placement).pose for placement in placements]
    assert all(pose.ambiguous for pose in alone)
    assert sum(degrees_off(pose, truth) > 60 for pose in alone) > 5
    for placement, before in zip(placements, alone):
        pose = detect(placement, prior=sure(posed(4.8, 44))).pose
        assert pose.ambiguous or degrees_off(pose, truth) < 5
        if degrees_off(before, truth) < 10:
            assert not pose.ambiguous
            assert np.array_equal(pose.matrix, before.matrix)


def test_doubtful_history_steadies_but_does_not_settle():
    prior = replace(sure(posed(5.0, -40)), ambiguous=True)
    pose = detect(placed(posed(5.0, 40), noise=0.4), prior=prior).pose
    assert pose.ambiguous
    assert degrees_off(pose, prior.matrix) < 5


def test_pixels_overrule_wrong_history():
    truth = posed(1.5, 40)
    assert (
        np.abs(error_of(detect(placed(truth), prior=sure(posed(1.5, -40))).pose, truth)).max()
        < 1e-5
    )


@pytest.mark.parametrize("speed", [1, 3, 8])
def test_a_track_that_passes_head_on_is_not_locked_into_the_mirror_pose(speed):
    rng = np.random.default_rng(speed)
    for side in (1, -1) * 3:  # it turns on, or turns back
        pose = sure(posed(3.0, 40))
        for tilt in range(40, -41, -speed):
            truth = posed(3.0, tilt if tilt > 0 else side * tilt)
            pose = detect(placed(truth, rng=rng), prior=pose).pose
            assert pose.ambiguous or degrees_off(pose, truth) < 10


def test_quaternions_match_their_rotations():
    rotations = [*Rotation.random(200, 0), *Rotation.from_rotvec(np.pi * np.eye(3))]
    for rotation in rotations:
        matrix = np.eye(4)
        matrix[:3, :3] = rotation.as_matrix()
        quaternion = Pose(matrix, np.eye(6), False).quaternion
        assert quaternion[3] >= 0
        assert (Rotation.from_quat(quaternion) * rotation.inv()).magnitude() < 1e-9
