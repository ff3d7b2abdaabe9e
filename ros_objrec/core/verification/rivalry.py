"""Look-alikes compete on the pixels and colours where their pictures differ."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry.homography import transform
from .scene import Scene
from .template import Template

COMPARED_SIZE = 110  # pixels; the print that tells variants apart must still show
MIN_DIFFERENCE = 6.0  # grey levels in normal light
NOISE_FACTOR = 2.5  # a difference must be this many times the frame's typical residual
MIN_DIFFERING = 12  # pixels; with fewer, the pictures are the same
_GREY = np.array([[0.114], [0.587], [0.299]], np.float32)
_RESTRAINT = np.diag(np.array([1e-6, 1e-4, 0.02, 0.002, 0.002, 0.005, 0.005], np.float32))

Placed = tuple[Template, np.ndarray]  # a picture and its ideal_from_face


def preference(scene: Scene, first: Placed, second: Placed) -> float | None:
    """From 1, if the frame sides with `first` wherever the two differ, to -1 for `second`.

    Near 0 if the differences are hidden, and None if there are none that this frame could show.
    """
    places, seen, pictures = _side_by_side(scene, first, second)
    if len(places) < 100:
        return 0.0
    # Light is fitted where both pictures explain the frame, starting from where they are alike.
    spread = _length(pictures[0] - pictures[1])
    for _ in range(3):
        weights = 1 / (1 + (spread / (_quantile(spread, 0.35) + 0.5)) ** 2) ** 2
        expected = [_relit(picture, places, seen, weights) for picture in pictures]
        errors = [_length(prediction - seen) for prediction in expected]
        spread = np.maximum(*errors)
    apart = _length(expected[0] - expected[1])
    noise = _quantile(np.minimum(*errors), 0.5)
    differing = apart > max(MIN_DIFFERENCE * seen.mean() / 128, NOISE_FACTOR * noise)
    if np.count_nonzero(differing) < MIN_DIFFERING:
        return None
    # Something in front of the object may be nearer to one picture without being like it.
    near = np.minimum(apart / 2, NOISE_FACTOR * noise + 0.15 * apart)
    for_first, for_second = ((error < near)[differing].mean() for error in errors)
    return float(for_first - for_second)


def _side_by_side(
    scene: Scene, first: Placed, second: Placed
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Points (N, 2) of the first face that all three show; the frame's and pictures' colours."""
    template, ideal_from_face = first
    full_size = max(scene.stretch(ideal_from_face, np.zeros((1, 2))).size, 16.0)
    size = min(full_size, COMPARED_SIZE)
    columns, rows = template.shape.resolution(size)
    face_from_grid = template.shape.face_from_pixels(columns, rows)
    places = transform(face_from_grid, np.indices((columns, rows), np.float32).T)
    seen, valid = scene.rectify(ideal_from_face, places, full_size / size)
    valid[[0, -1]] = valid[:, [0, -1]] = False
    # Both take the same route, or the frame would side with whichever is as soft as it is.
    pictures = [
        _drawn(each, ideal_from_face @ face_from_grid, columns, rows) for each in (first, second)
    ]
    for picture in pictures:
        valid &= picture[..., 3] > 250
    rows_kept = np.flatnonzero(valid)
    places, seen, *pictures = (
        each.reshape(rows * columns, -1).take(rows_kept, axis=0)
        for each in (places, seen, *pictures)
    )
    colours = [each[:, :3].astype(np.float32) for each in pictures]
    return places, seen, colours if seen.shape[1] == 3 else [each @ _GREY for each in colours]


def _drawn(placed: Placed, ideal_from_grid: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """A picture on a grid, as BGRA, as soft as an octave of a frame."""
    template, ideal_from_face = placed
    face_from_grid = np.linalg.inv(ideal_from_face) @ ideal_from_grid
    step = np.abs(np.linalg.det(face_from_grid / face_from_grid[2, 2])) ** 0.5
    picture = template.softened(int(np.clip(round(-4 * np.log2(step)), 16, 32)))
    picture_from_face = np.linalg.inv(template.shape.face_from_pixels(*picture.shape[1::-1]))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(
        picture, picture_from_face @ face_from_grid, (columns, rows), flags=flags
    )


def _quantile(values: np.ndarray, share: float) -> float:
    rank = int(share * (len(values) // 5))
    return float(np.partition(values[::5], rank)[rank])


def _length(colours: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", colours, colours) / colours.shape[1])


def _relit(
    colours: np.ndarray, places: np.ndarray, seen: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """A picture's colours (N, C) under the light that best explains what is seen.

    Each channel has its own gain, tone curve and slope across the face. Channels never mix,
    or one colour could pass for another.
    """
    tone = colours.T / 128 - 1
    x, y = np.broadcast_to(places.T[:, None], (2, *tone.shape))
    design = np.stack([np.ones_like(tone), tone, tone**2, x, y, x * tone, y * tone], axis=1)
    some, weights = design[..., ::3], weights[::3]
    weighted = some * weights
    normal = weighted @ some.transpose(0, 2, 1) + _RESTRAINT * weights.sum()
    terms = np.linalg.solve(normal, weighted @ seen.T[:, ::3, None])
    return (terms.transpose(0, 2, 1) @ design)[:, 0].T
