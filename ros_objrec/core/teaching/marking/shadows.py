"""Drop shadows, which lie around a product shot and are no part of the product."""

from __future__ import annotations

import cv2
import numpy as np

_SOLID = 0.95  # of the highest alpha; a shadow lets more light through
_FLAT_LEVELS, _FLAT_SHARE = 16, 0.6  # this share of a shadow is so near to its one colour
_DARK = 100

_DEEPEST = 0.3  # of the extent; no shadow on white reaches further
_SHARP = 12  # levels by which three lines bend at an edge; JPEG's noise bends them less
_COLOURED = 20  # levels between a pixel's channels
_FADED = 222  # levels; a shadow fades into the margin, where an object begins with a step
_RINGING = 8  # lines before an edge that JPEG disturbs


def without_translucent_shadow(picture: np.ndarray) -> np.ndarray:
    """The picture, or a copy in which a shadow in its alpha channel is fully transparent.

    A shadow is translucent and of one colour. A soft edge or glass has the object's own colours.
    """
    if picture.ndim < 3 or picture.shape[2] < 4:
        return picture
    alpha = cv2.extractChannel(picture, 3)
    solid = (alpha >= _SOLID * alpha.max()).astype(np.uint8)
    square = np.ones((3, 3), np.uint8)
    veil = (alpha >= 32) & (cv2.dilate(solid, square) == 0)
    rim = solid > cv2.erode(solid, square)
    if not veil.any() or not rim.any():
        return picture
    colours = picture[veil][:, :3]
    colour = np.median(colours, axis=0)

    def is_of_that_colour(pixels: np.ndarray) -> bool:
        return (np.abs(pixels - colour).max(axis=1) <= _FLAT_LEVELS).mean() > _FLAT_SHARE

    soft_plain_edge = colour.max() > _DARK and is_of_that_colour(picture[rim][:, :3])
    if soft_plain_edge or not is_of_that_colour(colours):
        return picture
    cleared = picture.copy()
    cleared[solid == 0, 3] = 0
    return cleared


def shadow_lines(lines: np.ndarray) -> int:
    """How many of the first lines inside a white margin are only a shadow on it.

    They are grey, darken smoothly, and end at an edge far steeper than anything among them.
    """
    reach = 1 + len(lines) // 600  # a large picture's edges are wider
    band = lines[: int(_DEEPEST * len(lines)), :: 1 + lines.shape[1] // 512]
    if len(band) <= 4 * reach:
        return 0
    band = np.atleast_3d(band)[:, :, :3].astype(np.float32)
    grey = band.mean(axis=2)
    bends = np.abs(grey[: -2 * reach] - 2 * grey[reach:-reach] + grey[2 * reach :])
    colours = np.ptp(band[reach:-reach], axis=2)
    busy = ((bends > _SHARP) | (colours > _COLOURED)).mean(axis=1) > 0.02
    if not busy.any() or not (smooth := int(busy.argmax())):
        return 0
    steps = np.abs(np.diff(grey, axis=0)).mean(axis=1)
    near = steps[smooth : smooth + _RINGING + 4 * reach]
    edge = smooth + int(np.argmax(near > near.max() / 2))
    outer, inner = grey[min(4, smooth // 4)].mean(), grey[smooth * 3 // 4].mean()
    darkens = grey[0].mean() > _FADED and inner < outer - 2
    return edge + 1 if darkens and near.max() > 2 * steps[:smooth].max() else 0
