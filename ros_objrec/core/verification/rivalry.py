"""One name per place: look-alikes compete on the pixels and colours where their pictures differ."""

from __future__ import annotations

import os

import cv2
import numpy as np

from ..geometry.homography import transform
from .patches import render
from .scene import Scene
from .template import Template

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
    magnification = max(scene.stretch(first_map, np.zeros(2)).size, 16.0)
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
    pictures = [picture[valid] if seen.shape[1] == 3 else picture[valid] @ _GREY for picture in (own, other)]
    # Light is fitted where both pictures explain the frame, starting from where they are alike.
    spread = _length(pictures[0] - pictures[1])
    for _ in range(3):
        weights = 1 / (1 + (spread / (np.quantile(spread[::5], 0.35) + 0.5)) ** 2) ** 2
        expected = [relit(picture, places, seen, weights) for picture in pictures]
        errors = [_length(prediction - seen) for prediction in expected]
        spread = np.maximum(*errors)
    apart = _length(expected[0] - expected[1])
    noise = float(np.quantile(np.minimum(*errors)[::5], 0.5))
    differing = apart > max(MIN_DIFFERENCE * seen.mean() / 128, P("RT", 2.5) * noise)
    if differing.sum() < MIN_DIFFERING:
        return np.empty(0)
    sides = [error[differing] < P("RF", 0.5) * apart[differing] for error in errors]
    if os.environ.get("RD"): print("riv", differing.sum(), noise, sides[0].mean(), sides[1].mean())
    return sides[0].astype(int) - sides[1]


_GREY = np.array([[0.114], [0.587], [0.299]], np.float32)


def _length(colours: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", colours, colours) / colours.shape[1])


def relit(colours: np.ndarray, places: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A picture's colours (N, C) under the light that best explains what is seen.

    Each channel has its own gain, tone curve and slope across the face. Channels never mix,
    or one colour could pass for another.
    """
    tone = colours.T / 128 - 1
    x, y = np.broadcast_to(places.T[:, None], (2, *tone.shape))
    design = np.stack([np.ones_like(tone), tone, tone**2, x, y, x * tone, y * tone], axis=1)
    some = design[..., ::3]
    weighted = some * weights[::3]
    restraint = np.diag(np.array([1e-6, 1e-4, 0.02, 0.002, 0.002, 0.005, 0.005], np.float32)) * weights[::3].sum()
    terms = np.linalg.solve(weighted @ some.transpose(0, 2, 1) + restraint, weighted @ seen.T[:, ::3, None])
    return (terms.transpose(0, 2, 1) @ design)[:, 0].T
