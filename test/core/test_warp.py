import numpy as np
import pytest
from plain_scenes import MATRIX, random_place

from ros_objrec.core import Camera
from ros_objrec.core.geometry.warp import Warp


@pytest.mark.parametrize("seed", range(10))
def test_the_jacobian_predicts_a_small_step(seed):
    rng = np.random.default_rng(seed)
    warp = Warp(random_place(rng), Camera(MATRIX, [-0.3, 0.1]) if seed % 2 else None)
    places, step = rng.uniform(-0.5, 0.5, (20, 2)), rng.normal(0, 1e-5, 8)
    moved = warp.updated(step).project(places) - warp.project(places)
    expected = warp.project(places + warp.jacobian(places) @ step) - warp.project(places)
    np.testing.assert_allclose(moved, expected, atol=1e-6)
    assert np.abs(moved).max() > 1e-4
    np.testing.assert_allclose(warp.on_face(warp.ideal(places)), places, atol=1e-9)
