"""Checks on the outline as a whole, for objects of which only a part agrees."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry.homography import transform
from ..view import FaceShape
from .scene import Scene
from .template import Template

MIN_IN_FRAME = 0.3  # of the face, unless it fills a good part of the frame
MIN_FRAME_FILLED = 0.15
FRAGMENT = 0.2  # a lower score could be a brand's logo on another of its products
MAX_OVERRUN = 0.15  # the length of rim, in face sizes, that the face's own colour may run across
MIN_BOUNDED = 0.35  # unless this share of the rim near the fragment shows as a real edge
HOLLOW, MIDDLE = 0.3, 0.6  # a score that a border alone may reach, and the rest's share of a side
MIN_SPANNED = 0.4  # of the face; what hides the middle from one side leaves less
_STEP = 0.04  # face sizes between the points of the rim, and to either side of it

_GRID = np.dstack(np.meshgrid(*[np.linspace(-0.9, 0.9, 10)] * 2)).reshape(-1, 2)


def is_sliver(scene: Scene, shape: FaceShape, ideal_from_face: np.ndarray) -> bool:
    """Whether the frame's edge leaves only a strip, which seldom tells variants apart."""
    if scene.shows_all(ideal_from_face, shape.corners):
        return False
    points = _GRID * shape.half_extent
    shown = scene.shows(ideal_from_face, points, 0)
    if not 0 < np.count_nonzero(shown) < MIN_IN_FRAME * len(points):
        return False
    area = shown.mean() * scene.stretch(ideal_from_face, points[shown]).size ** 2
    return bool(area < MIN_FRAME_FILLED * scene.pyramid.rows * scene.pyramid.columns)


def is_hollow(shape: FaceShape, support: np.ndarray, doubted: np.ndarray, score: float) -> bool:
    """Whether the border agrees all round and the middle does not, as with another inlay."""
    if score >= HOLLOW:
        return False
    agreed, failed = (
        np.count_nonzero((np.abs(each) < MIDDLE * shape.half_extent).all(axis=1))
        for each in (support, doubted)
    )
    spanned = cv2.contourArea(cv2.convexHull(support.astype(np.float32)))
    return bool(agreed < 0.1 * failed and spanned > MIN_SPANNED)


def outgrows_outline(
    scene: Scene, template: Template, ideal_from_face: np.ndarray, support: np.ndarray, score: float
) -> bool:
    """Whether the surface that carries a fragment runs on where the object should end."""
    if score >= FRAGMENT or template.alpha is not None:
        return False
    rim = _rim(template.shape)
    near = np.linalg.norm(rim[0, :, None] - support, axis=2).min(axis=1) < 0.25
    rim = rim[:, near & scene.shows(ideal_from_face, rim[2], 2)]
    if rim.shape[1] * _STEP <= MAX_OVERRUN:
        return False

    picture = template.colour()
    picture_from_face = np.linalg.inv(template.shape.face_from_pixels(*picture.shape[1::-1]))
    inside, across, outside, agreed = (
        _colours(scene.image, scene.project(ideal_from_face, each)) for each in (*rim, support)
    )
    own_inside, own_agreed = (
        _colours(picture, transform(picture_from_face, each)) for each in (rim[0], support)
    )
    gain, tolerance = agreed.mean(axis=0) / (own_agreed.mean(axis=0) + 1), 0.1 * agreed.mean()
    visible = np.abs(inside - gain * own_inside).mean(axis=1) < 2 * tolerance
    even = np.abs(np.stack([across, outside]) - inside).max(axis=(0, 2)) < tolerance
    overrun = np.count_nonzero(visible & even) * _STEP
    return bool(overrun > MAX_OVERRUN and (visible & ~even).mean() < MIN_BOUNDED)


def _rim(shape: FaceShape) -> np.ndarray:
    """Face points (3, N, 2) just inside the outline, on it and just outside."""
    sides = []
    for start, end in zip(shape.corners, np.roll(shape.corners, -1, axis=0)):
        length = np.linalg.norm(end - start)
        outwards = (end - start)[::-1] * [1, -1] / length * 0.6 * _STEP
        points = np.linspace(start, end, int(length / _STEP) + 2)[1:-1]
        sides.append([points - outwards, points, points + outwards])
    return np.concatenate(sides, axis=1)


def _colours(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    x, y = np.clip(np.round(pixels), 0, np.array(image.shape[1::-1]) - 1).astype(int).T
    return np.atleast_3d(image)[y, x, :3].astype(np.float32)
