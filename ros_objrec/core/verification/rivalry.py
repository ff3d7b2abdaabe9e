"""One name per place: look-alikes compete on the pixels and colours where their pictures differ."""

from __future__ import annotations

import os

import cv2
import numpy as np

from ..geometry.homography import transform
from .scene import Scene
from .template import Template, render

P = lambda n, d: float(os.environ.get(n, d))
COMPARED_SIZE = P("RS", 110)  # pixels; small print that decides between products must still show
MIN_DIFFERENCE = 6.0  # grey levels
MIN_DIFFERING = 12  # pixels; with fewer, the pictures are the same


def preference(
    scene: Scene, first: Template, first_map: np.ndarray, second: Template, second_map: np.ndarray
) -> float:
    """From 1, where the frame sides with `first` wherever the two differ, to -1 for `second`.

    It is near 0 if the differences are hidden or there are none. The maps are ideal_from_face.
    """
    sides = _sides(scene, first, first_map, second, second_map)
    return float(sides.mean()) if len(sides) else 0.0


def difference(
    scene: Scene, first: Template, first_map: np.ndarray, second: Template, second_map: np.ndarray
) -> bool:
    """Whether the two pictures differ by more than this frame's noise."""
    return len(_sides(scene, first, first_map, second, second_map)) > 0


def _sides(
    scene: Scene, first: Template, first_map: np.ndarray, second: Template, second_map: np.ndarray
) -> np.ndarray:
    """For each pixel where the pictures differ: 1 if the frame shows the first, -1 the second, or 0."""
    magnification = max(scene.magnification(first_map, np.zeros(2)), 16.0)
    size = min(magnification, COMPARED_SIZE)
    own = render(first.colour(), first.shape, size)
    rows, columns = own.shape[:2]
    grid = np.dstack(np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)))
    places = transform(first.shape.face_from_pixels(columns, rows), grid)
    seen, valid = scene.rectify(first_map, places, magnification / size)

    second_from_first = np.linalg.inv(second_map) @ first_map
    other = render(second.colour(), second.shape, size / max(np.abs(np.linalg.det(second_from_first / second_from_first[2, 2])) ** 0.5, 0.25))
    where = transform(np.linalg.inv(second.shape.face_from_pixels(*other.shape[1::-1])) @ second_from_first, places)
    other = cv2.remap(other, where, None, cv2.INTER_LINEAR, None, cv2.BORDER_CONSTANT, (-1e4,) * 3)
    valid &= other[..., 0] >= 0
    valid[[0, -1]] = False
    valid[:, [0, -1]] = False
    if first.alpha is not None:
        valid &= render(first.alpha, first.shape, size) > 215
    if valid.sum() < 100:
        return np.empty(0)

    seen, places = seen[valid], places[valid]
    designs = [_design(picture[valid], places, seen.shape[1]) for picture in (own, other)]
    # Light and white balance are fitted where both pictures explain the frame.
    weights = np.ones(len(seen), np.float32)
    for _ in range(3):
        expected = [_fit(design, seen, weights) for design in designs]
        errors = [_length(prediction - seen) for prediction in expected]
        worse = np.maximum(*errors)
        typical = float(np.median(worse[::7])) + 0.5
        weights = 1 / (1 + (worse / typical) ** 2) ** 2
    apart = _length(expected[0] - expected[1])
    differing = apart > max(MIN_DIFFERENCE * seen.mean() / 128, P("RT", 2.0) * typical)
    if differing.sum() < MIN_DIFFERING:
        return np.empty(0)
    sides = [error[differing] < P("RF", 0.5) * apart[differing] for error in errors]
    return sides[0].astype(int) - sides[1]


def _length(colours: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", colours, colours) / colours.shape[1])


def _design(colours: np.ndarray, places: np.ndarray, channels: int) -> np.ndarray:
    """Terms for colour balance, tone curve and uneven light."""
    colours = colours / 128 - 1
    grey = colours @ np.full((3, 1), 1 / 3, np.float32)
    return np.hstack([colours, grey**2, places, places * grey, np.ones_like(grey)])


def _fit(design: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = design[::3].T * weights[::3]
    normal = weighted @ design[::3] + np.eye(design.shape[1], dtype=np.float32) * 1e-3 * weights[::3].sum()
    normal[-1, -1] -= 1e-3 * weights[::3].sum()
    return design @ np.linalg.solve(normal, weighted @ seen[::3])
