from dataclasses import replace

import numpy as np
import pytest
from alignments import FLAT, MATRIX, covers, degrees_off, depth_of, placed, posed, turn

from ros_objrec.core.api.records import Size
from ros_objrec.core.geometry.camera import Camera
from ros_objrec.core.geometry.plane import plane_of_face
from ros_objrec.core.resolve import locate
from ros_objrec.core.resolve.sizing import sized_by_plane

TRUTH = posed(0.7, 30, axis=0.4)
LARGE = Size(0.3, 0.225)


def detect(placement, depth):
    if depth is not None:
        warp, half = placement.warp, placement.shape.half_extent
        plane = plane_of_face(
            depth, warp.camera, warp.ideal_from_face, half, placement.support[:, :2]
        )
        placement = sized_by_plane(replace(placement, plane=plane))
    (instance,) = locate([placement], True)
    return instance.detection


def spoiled(depth, rng):
    """With two in five readings missing, in all the ways drivers say so, and some wild ones."""
    dice = rng.integers(0, 10, depth.shape)
    return np.choose(dice, [0, np.nan, np.inf, -1, depth * rng.random(depth.shape), *[depth] * 5])


def test_depth_gives_a_size_through_holes_and_an_occluder():
    rng = np.random.default_rng(0)
    depth = depth_of(TRUTH, rng=rng)
    depth[:, :350] = 0.5  # hides two thirds, and the colour did not agree there
    found = detect(placed(TRUTH, rng=rng, taught=None, seen=(0.45, 1)), spoiled(depth, rng))
    assert found.size == pytest.approx(FLAT, rel=0.01)
    assert found.size_conflict is None
    assert degrees_off(found.pose, TRUTH) < 1.5
    assert abs(found.pose.matrix[2, 3] - 0.7) < 0.005 < np.sqrt(found.pose.covariance[2, 2])


def test_depth_is_read_through_the_lens():
    camera, truth = Camera(MATRIX, [-0.3, 0.1]), posed(0.7, 40, x=0.25, y=0.15)
    found = detect(placed(truth, taught=None, camera=camera), depth_of(truth, camera=camera))
    assert found.size == pytest.approx(FLAT, rel=0.002)


def test_depth_settles_a_flip():
    rng, truth = np.random.default_rng(1), posed(3.0, 40)
    depth = depth_of(truth, wall=6) + rng.normal(0, 0.008, (480, 640))
    placements = [placed(truth, rng=rng, noise=1.0) for _ in range(30)]
    assert np.mean([detect(each, None).pose.ambiguous for each in placements]) > 0.9
    for placement in placements:
        pose = detect(placement, depth).pose
        assert not pose.ambiguous
        assert degrees_off(pose, truth) < 6


@pytest.mark.parametrize("source", ["given", "depth", "none"])
def test_fused_covariance_is_true_for_a_sensor_with_the_modelled_biases(source):
    rng, truth, covered = np.random.default_rng(2), posed(0.9, 25), []
    size = Size(0.1, 0.075)
    sensed = []
    for _ in range(40):
        biased = truth.copy()
        biased[:3, :3] = turn(*rng.normal(0, np.radians(2), 3)) @ truth[:3, :3]
        sensed.append(depth_of(biased, size, rng=rng))
    for index in range(240):
        factor = 1 + rng.normal(0, 0.01) * (source == "depth")
        taught = None if source == "none" else Size(0.1 * factor, 0.075 * factor)
        placement = placed(truth, size, rng=rng, noise=1.0, taught=taught, source=source)
        pose = detect(placement, sensed[index % 40] * (1 + rng.normal(0, 0.01))).pose
        covered.append(covers(pose, truth))
    assert 0.9 <= np.mean(covered) <= 0.99


def test_another_size_is_a_near_match_that_depth_poses():
    found = detect(placed(TRUTH, taught=LARGE), depth_of(TRUTH))
    assert found.near
    assert found.size == pytest.approx(FLAT, rel=0.005)
    assert found.size_conflict == pytest.approx(0.2, rel=0.005)
    assert np.allclose(found.pose.matrix, TRUTH, atol=2e-3)
    assert 0.005 < np.sqrt(found.pose.covariance[2, 2]) < 0.01
    assert detect(placed(TRUTH), depth_of(TRUTH) * 1.02).size_conflict is None


@pytest.mark.parametrize("kind", ["zero", "nan", "noise", "millimetres", "wall", "stale", "line"])
def test_bad_depth_changes_nothing(kind):
    rng, good = np.random.default_rng(3), depth_of(TRUTH)
    depth = {
        "zero": 0 * good,
        "nan": np.nan * good,
        "noise": rng.uniform(0.3, 2, good.shape),
        "millimetres": 1000 * good,
        "wall": np.full_like(good, 0.7),
        "stale": depth_of(posed(0.7, -30, axis=0.4)),
        "line": np.where(np.arange(640) == 326, good, 0),
    }[kind]
    placement = placed(TRUTH, rng=rng)
    found, plain = detect(placement, depth), detect(placement, None)
    assert np.array_equal(found.pose.matrix, plain.pose.matrix)
    assert np.array_equal(found.pose.covariance, plain.pose.covariance)
    assert found.size_conflict is None
    unsized = detect(placed(TRUTH, taught=None), depth)
    assert unsized.pose is None
    assert unsized.size is None


@pytest.mark.parametrize("tilt", [0, 30])
@pytest.mark.parametrize("distance", [0.5, 1.0])
def test_depth_from_before_a_turn_barely_moves_a_clear_pose(tilt, distance):
    truth = posed(distance, tilt)
    for stale in range(2, 26, 2):
        pose = detect(placed(truth, noise=0.2), depth_of(posed(distance, tilt + stale))).pose
        assert degrees_off(pose, truth) < 1.5


@pytest.mark.parametrize("size", [FLAT, LARGE])
def test_the_covariance_spans_two_sizes_that_nothing_tells_apart(size):
    rival = placed(TRUTH, size, taught=LARGE, name="large")
    guess = detect(replace(placed(TRUTH, size, taught=FLAT, name="small"), rivals=(rival,)), None)
    assert (guess.name, guess.score, guess.alternatives) == ("small", 0.45, (("large", 0.45),))
    assert covers(guess.pose, TRUTH)
