"""Harris corners, ranked against their surroundings, so that faint objects keep theirs."""

from __future__ import annotations

import cv2
import numpy as np

HARRIS_K = 0.03
SHADOW = 0.8  # of the mean brightness; what is darker gets back the contrast that it lost
CELL = 4  # pixels of the response whose surroundings are summarised together
NOISE = 12.0  # the root of the response to sensor noise, which ranking must not promote
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


def harris(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The square root of Harris's response where that is positive, and the gradient energy."""
    dx, dy = (slope.astype(np.float32) for slope in cv2.spatialGradient(image))
    xy = cv2.GaussianBlur(dx * dy, (3, 3), 0)
    xx = cv2.GaussianBlur(np.square(dx, out=dx), (3, 3), 0)
    yy = cv2.GaussianBlur(np.square(dy, out=dy), (3, 3), 0, dx)
    energy = np.add(xx, yy, out=dy)
    xx *= yy
    xx -= np.square(xy, out=xy)
    cv2.scaleAdd(np.square(energy, out=yy), -HARRIS_K, xx, xx)
    cv2.threshold(xx, 0, 0, cv2.THRESH_TOZERO, xx)
    return np.sqrt(xx, out=xx), energy


def find_corners(image: np.ndarray, count: int, mask: np.ndarray | None = None) -> np.ndarray:
    """Up to `count` corners as complex x + iy, and none where `mask` is zero."""
    rows, columns = image.shape
    if min(rows, columns) < 6:
        return np.empty(0, np.complex64)
    response, energy = harris(image)
    highest = cv2.dilate(response, _NEIGHBOURHOOD)
    peaks = response >= np.maximum(highest, 1.0, out=highest)
    peaks[:: rows - 1] = peaks[:, :: columns - 1] = False
    if mask is not None:
        peaks &= mask > 0
    at, flat = np.flatnonzero(peaks), response.ravel()
    if len(at) > count:
        y, x = np.divmod(at, columns)
        cell = (y // CELL, x // CELL)
        near = cv2.blur(cv2.pyrDown(response), (5, 5))
        wide = cv2.blur(energy[::CELL, ::CELL], (11, 11))
        # Standing out from its neighbours matters most. Activity further out is a hint of an
        # object rather than a wall or the sky.
        merit = flat[at] / (near[y // 2, x // 2] + NOISE) ** 0.8 * (wide[cell] + NOISE) ** 0.25
        light = cv2.blur(image[::CELL, ::CELL], (21, 21))
        shade = SHADOW * cv2.mean(light)[0] / (light[cell] + np.float32(8))
        merit *= np.maximum(shade, 1) ** 1.5
        at = at[np.sort(np.argpartition(-merit, count)[:count])]
    y, x = np.divmod(at, columns)
    # Another root makes the peak close to a parabola.
    around = np.sqrt(flat[at + np.array([[0], [-1], [1], [-columns], [columns]])])
    before, after = around[1::2], around[2::2]
    offset = (after - before) / (4 * around[0] - 2 * (before + after) + 1e-6)
    return (x + offset[0] + 1j * (y + offset[1])).astype(np.complex64)
