"""Properties of meshes, their renderer and measured surfaces, on seeded poses."""

import numpy as np
import pytest
from solid_scenes import DIAMETER, RAYS, can, frame, seen_from
from staging import CAMERA, MATRIX

from ros_objrec.core.geometry.transforms import apply, inverse
from ros_objrec.core.teaching.solids.measuring import seen_view
from ros_objrec.core.teaching.solids.shapes import fused

CAN = can()


def radii(points):
    return np.hypot(points[:, 0], points[:, 2] + DIAMETER / 2)


def measured(turn, rng):
    pose = seen_from(CAN, turn, 10, roll=rng.uniform(0, 360), shift=rng.uniform(-0.08, 0.08, 2))
    return seen_view(*frame(CAN, pose), CAMERA).shape.depth_map.moved(inverse(pose))


@pytest.mark.parametrize("seed", range(4))
def test_rendered_depth_lies_on_the_mesh(seed):
    pose = seen_from(CAN, *np.random.default_rng(seed).uniform(-60, 60, 2), roll=90 * seed + 17)
    depth = CAN.rendered(MATRIX @ pose[:3], (640, 480))[1]
    points = apply(inverse(pose), (RAYS * depth[..., None])[depth > 0])
    assert len(points) > 8000
    np.testing.assert_allclose(radii(points), DIAMETER / 2, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_a_measured_surface_lies_on_the_object(seed):
    points = measured(80 * seed, np.random.default_rng(seed)).cloud()[0]
    assert np.median(np.abs(radii(points) - DIAMETER / 2)) < 3e-4


@pytest.mark.parametrize("turns", [(0,), (0, 60, 120, 180, 240, 300)])
def test_views_fuse_into_one_closed_mesh_that_knows_what_was_seen(turns):
    rng = np.random.default_rng(0)
    mesh = fused([measured(turn, rng) for turn in turns])
    centres = mesh.vertices[mesh.faces].mean(axis=1)
    on_wall = np.abs(mesh.normals[:, 1]) < 0.3
    assert np.median(np.abs(radii(centres[mesh.seen & on_wall]) - DIAMETER / 2)) < 6e-4
    assert mesh.seen[on_wall & (mesh.normals[:, 2] < -0.7)].mean() == pytest.approx(
        float(len(turns) > 1), abs=0.05
    )
    a, b, c = mesh.vertices[mesh.faces.T]
    areas = np.cross(b - a, c - a)
    assert np.abs(areas.sum(axis=0)).max() < 1e-4 * np.abs(areas).sum()


def test_a_simplified_mesh_keeps_its_shape():
    mesh = fused([measured(turn, np.random.default_rng(1)) for turn in range(0, 360, 60)])
    simple = mesh.simplified(400)
    assert 100 < len(simple.faces) <= 400
    np.testing.assert_allclose(
        np.ptp(simple.vertices, axis=0), np.ptp(mesh.vertices, axis=0), atol=3e-3
    )
