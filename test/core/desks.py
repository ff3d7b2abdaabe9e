"""Snapshots to teach from: covers on a desk, and blocks on a table as an RGB-D camera sees them."""

import cv2
import numpy as np
from staging import MATRIX, colour, put, shot, wall

_RAYS = np.dstack([*np.mgrid[:480, :640][::-1], np.ones((480, 640))]) @ np.linalg.inv(MATRIX).T
# The table's frame has z up. The camera looks down at its origin from 0.6 m.
_CAMERA_FROM_TABLE = cv2.Rodrigues(np.array([np.radians(130), 0, 0]))[0]
_EYE = -_CAMERA_FROM_TABLE.T @ (0, 0, 0.6)


def desk():
    """Calm in the middle, with clutter farther out."""
    frame = wall(name="coffee")
    frame[40:440, 90:550] = cv2.GaussianBlur(frame, (0, 0), 30)[40:440, 90:550]
    return frame


def snapshot(picture, seed=0, background=None):
    """A slanted photo of a cover, and its corners."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(10, 40), rng.uniform(0, 360), rng.uniform(-15, 15)
    frame, corners = put(
        desk() if background is None else background, picture, (320, 240), 220, *angles
    )
    return shot(frame, seed), corners


def table_with(*blocks):
    """Picture, depth and labels from 1 of blocks on a table: each a (low, high corner, photo)."""
    rays = _RAYS @ _CAMERA_FROM_TABLE
    depth, labels = -_EYE[2] / rays[..., 2], np.zeros((480, 640), int)
    picture = cv2.GaussianBlur(wall(), (0, 0), 8) // 3 + 120
    for label, (low, high, name) in enumerate(blocks, 1):
        ends = (np.array([low, high])[:, None, None] - _EYE) / rays
        enters, leaves = ends.min(axis=0).max(axis=2), ends.max(axis=0).min(axis=2)
        hit = (enters < leaves) & (enters < depth)
        depth[hit], labels[hit] = enters[hit], label
        paint = (
            cv2.resize(colour(name), (640, 480))
            if isinstance(name, str)
            else np.full_like(picture, name)
        )
        picture[hit] = paint[hit]
    depth += np.random.default_rng(0).normal(0, 0.0007, depth.shape)
    return shot(picture), depth.astype(np.float32), labels


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()
