"""Harris corners, spread over the image and free of any contrast threshold to speak of."""

from __future__ import annotations

import os

import cv2
import numpy as np

from ..pyramid import Pyramid

HARRIS_K = 0.03
REGION = 16  # half-resolution pixels over which contrast is compared
EVENNESS = float(os.environ.get("EVEN", 1.0))  # 0 ranks corners by raw response; 2 ignores regional contrast altogether
NOISE_ENERGY = 30.0  # squared Sobel response of sensor noise, which evenness must not promote


def harris(pyramid: Pyramid, octave: int) -> tuple[np.ndarray, np.ndarray]:
    """The corner response and the gradient energy, at half of the octave's resolution."""
    dx, dy = cv2.spatialGradient(pyramid[octave + 1])
    products = (cv2.multiply(a, b, dtype=cv2.CV_32F) for a, b in ((dx, dx), (dx, dy), (dy, dy)))
    xx, xy, yy = (cv2.GaussianBlur(product, (3, 3), 0) for product in products)
    energy = xx + yy
    xx *= yy
    xy *= xy
    xx -= xy
    return cv2.scaleAdd(np.square(energy, out=yy), -HARRIS_K, xx), energy


def find_corners(
    pyramid: Pyramid, octave: int, count: int, mask: np.ndarray | None = None
) -> np.ndarray:
    """Up to `count` corners as complex x + iy in the octave's pixels.

    `mask` has half of the octave's resolution and is zero where corners are not wanted.
    """
    if min(pyramid[octave].shape) < 12:
        return np.empty(0, np.complex64)
    response, energy = harris(pyramid, octave)
    rows, columns = response.shape
    highest = cv2.dilate(response, np.ones((3, 3), np.uint8))
    peaks = (response >= highest) & (response > 1.0)
    peaks[[0, -1]] = False
    peaks[:, [0, -1]] = False
    if mask is not None:
        peaks &= mask > 0
    at, flat = np.flatnonzero(peaks), response.ravel()
    if len(at) > count:
        y, x = np.divmod(at, columns)
        regional = cv2.blur(energy[::4, ::4], (REGION // 4 + 1,) * 2)[y >> 2, x >> 2]
        merit = flat[at] / (regional + NOISE_ENERGY) ** EVENNESS
        at = at[np.sort(np.argpartition(-merit, count)[:count])]
    y, x = np.divmod(at, columns)
    # The fourth root makes the peak close to a parabola.
    around = np.sqrt(np.sqrt(np.maximum(flat[at + [[0], [-1], [1], [-columns], [columns]]], 0)))
    before, after = around[1::2], around[2::2]
    offset = (after - before) / (4 * around[0] - 2 * (before + after) + 1e-6)
    return (2 * (x + offset[0]) + 2j * (y + offset[1])).astype(np.complex64)
