import cv2
import numpy as np
import pytest
from alignments import covers, degrees_off, posed
from staging import CAMERA, MATRIX, colour, shot, taught, wall

COVER = colour("astronaut")
RAYS = np.dstack([*np.mgrid[:480, :640][::-1], np.ones((480, 640))]) @ np.linalg.inv(MATRIX).T


@pytest.fixture(scope="module")
def recognizer():
    return taught({"cover": COVER})


def bent(pose, degrees):
    """Picture and depth of the cover, 0.2 m across, on so many degrees of a cylinder."""
    radius = 0.2 / np.radians(degrees)
    eye, rays = -pose[:3, 3] @ pose[:3, :3] + (0, 0, radius), RAYS @ pose[:3, :3]
    a, b = np.square(rays[..., ::2]).sum(axis=2), rays[..., ::2] @ eye[::2]
    square = b**2 - a * (eye[::2] @ eye[::2] - radius**2)
    depth = (-b - np.sqrt(square.clip(0))) / a
    x, y, z = (eye + rays * depth[..., None]).transpose(2, 0, 1)
    places = np.dstack([np.arctan2(x, z) * radius, -y]) / 0.2
    on = (square > 0) & (np.abs(places) < 0.5).all(axis=2)
    places = np.float32((places + 0.5) * 256 - 0.5)
    pixels = cv2.remap(cv2.resize(COVER, (256, 256), interpolation=3), places, None, 1)
    return shot(np.where(on[..., None], pixels, wall())), np.where(on, depth, 2).astype(np.float32)


@pytest.mark.parametrize("degrees", [60, 100])
def test_a_bent_cover_gives_no_confident_wrong_pose(recognizer, degrees):
    rng, inside = np.random.default_rng(degrees), []
    for _ in range(8):
        truth = posed(0.55, rng.uniform(15, 35), *rng.uniform(0, 7, 2))
        pose = recognizer.detect(bent(truth, degrees)[0], CAMERA, near=True)[0].pose
        assert pose.ambiguous or degrees_off(pose, truth) < 10
        inside.append(covers(pose, truth))
    assert sum(inside) >= 7


def test_the_remedy_is_named_only_where_it_bends(recognizer):
    truth = posed(0.55, 30, axis=1.2)
    assert "diameter" in recognizer.explain(bent(truth, 90)[0], CAMERA)
    frame, depth = bent(truth, 0.5)
    assert recognizer.explain(frame, CAMERA, depth) == "Found 'cover'."
    assert not recognizer.detect(frame, CAMERA, depth)[0].pose.ambiguous


def test_depth_shows_a_bend_that_the_print_does_not():
    frame, depth = bent(posed(0.55, 0), 70)
    recognizer = taught({"photo": frame[140:340, 225:415]})
    assert "Curved" not in recognizer.explain(frame, CAMERA)
    assert "Curved" in recognizer.explain(frame, CAMERA, depth)
