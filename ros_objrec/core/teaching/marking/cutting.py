"""Cutting a thing of any shape out by colour alone. Pictures are BGR, at a working size."""

from __future__ import annotations

import math

import cv2
import numpy as np

from .silhouettes import cut_out, edge_pixels, filled, grown, islands, part_under, share_on_edges

_FILLS = 0.12  # a thing takes up this much of a rectangle that was drawn around it, at least
_OUTLINED = 0.6  # of its boundary: what runs along edges
_SHARPLY_OUTLINED = 0.85  # the same, where no rectangle says how large the thing is
_SEVERED = 1.0  # times a rectangle's size: a thing's pixels that may lie along its sides
_WINDOWS = (0.14, 0.19, 0.25, 0.32, 0.4)  # half their sides, as shares of the picture's long one
_STEADY = 0.9  # the overlap of two windows' cuts


def cut_at(pixels: np.ndarray, seed: np.ndarray) -> np.ndarray | None:
    """The thing under a seed: its island, or else what two windows around it cut out alike."""
    for island in islands(pixels):
        if (island & seed).any():
            return part_under(cut_out(pixels, grown(island, -8), island, grown(island, 3)), island)
    before = None
    for share in _WINDOWS:
        window = _box_around(seed, round(share * max(seed.shape)))
        mask = filled(part_under(cut_out(pixels, grown(seed, 3), window, window), seed))
        if not is_clear_within(mask, window):
            before = None
        elif before is not None and (mask & before).sum() > _STEADY * (mask | before).sum():
            is_thing = _is_compact(mask) and share_on_edges(mask, pixels) > _SHARPLY_OUTLINED
            return mask if is_thing else None
        else:
            before = mask
    return None


def cut_within(pixels: np.ndarray, window: np.ndarray, middle: np.ndarray) -> np.ndarray | None:
    """The thing in the middle of a rectangle, unless it goes on beyond that or has no outline."""
    size = math.sqrt(np.count_nonzero(window))
    sides, possible = _sides_of(window) & ~grown(edge_pixels(pixels), 1), window
    for _ in range(2):
        likely = grown(window, -0.07 * size) & possible
        mask = filled(part_under(cut_out(pixels, np.zeros_like(window), likely, possible), middle))
        if np.count_nonzero(severed := mask & sides) <= _SEVERED * size:
            is_thing = mask.sum() > _FILLS * size**2 and share_on_edges(mask, pixels) > _OUTLINED
            return mask if is_thing else None
        # What the rectangle cuts through is a neighbour, whose colours are the background's.
        possible = window & ~grown(severed, 0.15 * size)
    return None


def lone_islands(pixels: np.ndarray) -> list[np.ndarray]:
    """The islands, if they hold most of what there is to see in the middle of the picture."""
    found, edges = islands(pixels), edge_pixels(pixels)
    rows, columns = edges.shape
    middle = np.s_[rows // 5 : -rows // 5, columns // 5 : -columns // 5]
    held = sum(np.count_nonzero((grown(each, 4) & edges)[middle]) for each in found)
    return found if held > np.count_nonzero(edges[middle]) / 2 else []


def _box_around(seed: np.ndarray, reach: int) -> np.ndarray:
    """The square around a seed, as far as it leaves a strip of background at the picture's rim."""
    y, x = np.argwhere(seed).mean(axis=0).astype(int)
    box = np.zeros_like(seed)
    box[max(4, y - reach) : min(len(box) - 4, y + reach), max(4, x - reach) : x + reach] = True
    box[:, -4:] = False
    return box


def _sides_of(window: np.ndarray) -> np.ndarray:
    return window & ~grown(np.pad(window, 1), -6)[1:-1, 1:-1]


def is_clear_within(mask: np.ndarray, window: np.ndarray) -> bool:
    """Whether a mask hardly touches the sides of the window that it was cut from."""
    sides = _sides_of(window)
    return bool(np.count_nonzero(mask & sides) < 0.015 * np.count_nonzero(sides))


def _is_compact(mask: np.ndarray) -> bool:
    """Whether a mask is large and plump, as a patch of print or of clutter seldom is."""
    hull = cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))))
    return bool(np.count_nonzero(mask) > max(0.92 * hull, 0.02 * mask.size))
