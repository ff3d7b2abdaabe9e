"""Properties of surfaces, their warp and the renderer, on seeded poses."""

import numpy as np
import pytest
from solid_scenes import DIAMETER, RAYS, can, frame, seen_from
from staging import CAMERA, MATRIX

from ros_objrec.core.geometry.mesh import render
from ros_objrec.core.geometry.rigid_warp import RigidWarp
from ros_objrec.core.geometry.surface import smoothed
from ros_objrec.core.geometry.transforms import apply, inverse
from ros_objrec.core.geometry.warp import Warp
from ros_objrec.core.teaching.solids.measuring import seen_view

CAN = can()


def radii(points):
    return np.hypot(points[:, 0], points[:, 2] + DIAMETER / 2)


@pytest.fixture(params=range(4))
def warp(request):
    """Of a view of the can, seen again from aside."""
    rng = np.random.default_rng(request.param)
    turn, roll = rng.uniform(0, 360, 2)
    pose = seen_from(CAN, turn, 10, roll=roll, shift=rng.uniform(-0.08, 0.08, 2))
    surface = seen_view(*frame(CAN, pose), CAMERA).shape.surface.moved(inverse(pose))
    return RigidWarp.of(seen_from(CAN, turn + 20, 25, 0.5, rng.uniform(0, 360)), surface, CAMERA)


@pytest.mark.parametrize("seed", range(4))
def test_rendered_depth_lies_on_the_mesh(seed):
    pose = seen_from(CAN, *np.random.default_rng(seed).uniform(-60, 60, 2), roll=90 * seed + 17)
    depth = render(CAN, pose, MATRIX, (640, 480)).depth
    points = apply(inverse(pose), (RAYS * depth[..., None])[depth > 0])
    assert len(points) > 8000
    np.testing.assert_allclose(radii(points), DIAMETER / 2, atol=1e-4)


def test_a_measured_surface_lies_on_the_object(warp):
    assert np.median(np.abs(radii(warp.surface.samples.points) - DIAMETER / 2)) < 3e-4


def test_on_face_undoes_the_warp(warp):
    places = warp.facing
    assert np.median(np.abs(warp.on_face(warp.ideal(places)) - places)) < 0.003


def test_the_jacobian_is_that_of_a_step(warp):
    places = warp.facing[:30]
    moves = warp.steepest(Warp.jacobian(places), places)
    for number, step in enumerate(np.diag([0.02, 0.02, 0.02, 0.01, 0.01, 0.1])):
        slid = warp.ideal(places + moves @ step) - warp.ideal(places)
        moved = warp.updated(step).ideal(places) - warp.ideal(places)
        assert np.median(np.abs(slid - moved)) < 0.08 * np.abs(moved).max(), number


def test_smoothing_keeps_a_slope_up_to_its_rim_and_across_holes():
    y, x = np.indices((80, 80))
    depth = (1 / (2 + 0.01 * x - 0.004 * y)).astype(np.float32)
    known = (np.hypot(x - 40, y - 40) < 30) & (np.hypot(x - 30, y - 35) > 5)
    expected = depth.reshape(40, 2, 40, 2).mean(axis=(1, 3))
    inside = np.hypot(x - 40, y - 40)[::2, ::2] < 30
    np.testing.assert_allclose(smoothed(depth * known, 1.2)[inside], expected[inside], atol=5e-4)
