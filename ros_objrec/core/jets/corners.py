"""Harris corners, ranked against their surroundings, so that faint objects keep theirs."""

from __future__ import annotations

import cv2
import numpy as np

HARRIS_K = 0.03
CELL = 4  # pixels that share one summary of their surroundings
NOISE = 12.0  # the root of the response to sensor noise, which ranking must not promote
FLOOR = 4.0  # a lower response is rounding error
SHADOW = 0.8  # of the mean brightness; what is darker gets back the contrast that it lost
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


def harris(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Harris's response, and the gradient energy of every CELL-th pixel."""
    dx, dy = (slope.astype(np.float32) for slope in cv2.spatialGradient(image))
    spare = dx * dy
    xy = cv2.GaussianBlur(spare, (3, 3), 0)
    xx: np.ndarray = cv2.GaussianBlur(np.square(dx, out=dx), (3, 3), 0, spare)
    yy = cv2.GaussianBlur(np.square(dy, out=dy), (3, 3), 0, dx)
    trace = np.add(xx, yy, out=dy)
    energy = trace[::CELL, ::CELL].copy()
    xx *= yy
    xx -= np.square(xy, out=xy)
    return cv2.scaleAdd(np.square(trace, out=trace), -HARRIS_K, xx, xx), energy


def find_corners(
    image: np.ndarray, count: int, even: bool = False, mask: np.ndarray | None = None
) -> np.ndarray:
    """Up to `count` corners as complex x + iy, and none where `mask` is zero."""
    rows, columns = image.shape
    if min(rows, columns) < 6:
        return np.empty(0, np.complex64)
    response, energy = harris(image)
    cv2.threshold(response, FLOOR, 0, cv2.THRESH_TOZERO, response)
    peaks = response == cv2.dilate(response, _NEIGHBOURHOOD)
    peaks &= response > 0
    peaks[:: rows - 1] = peaks[:, :: columns - 1] = False
    if mask is not None:
        peaks &= mask.view(bool)
    at, flat = np.flatnonzero(peaks), response.ravel()
    y = at // columns
    x = at - y * columns
    if len(at) > count:
        favour = _favour(image, response, energy, even)
        merit = flat.take(at) * favour.take(y // CELL * favour.shape[1] + x // CELL)
        best = np.flatnonzero(merit >= np.partition(merit, -count)[-count])[:count]
        at, x, y = at[best], x[best], y[best]
    # The fourth root makes a peak close to a parabola.
    around = np.sqrt(np.sqrt(flat.take(at + np.array([[0], [-1], [1], [-columns], [columns]]))))
    before, after = around[1::2], around[2::2]
    offset = (after - before) / (4 * around[0] - 2 * (before + after) + 1e-6)
    corners = np.empty(len(at), np.complex64)
    corners.real, corners.imag = x + offset[0], y + offset[1]
    return corners


def _favour(image: np.ndarray, response: np.ndarray, energy: np.ndarray, even: bool) -> np.ndarray:
    """For each cell, the factor on the response of its corners.

    What counts is standing out from the nearest surroundings, whatever their contrast. Unless the
    spread is to be `even`, activity further out counts too: it hints at a small object, rather
    than a wall or the sky.
    """
    rows, columns = energy.shape
    roots = np.sqrt(cv2.resize(response, (2 * columns, 2 * rows)))
    energy += NOISE
    favour = -1.3 * np.log(cv2.blur(cv2.resize(roots, (columns, rows)), (3, 3)) + NOISE)
    favour -= (0.85 if even else 0.6) * cv2.blur(np.log(energy), (3, 3))
    if not even:
        light = cv2.blur(image[::CELL, ::CELL], (21, 21)) + np.float32(8)
        shade = np.maximum(SHADOW * cv2.mean(light)[0] / light, 1)
        return np.exp(favour) * np.sqrt(cv2.blur(energy, (11, 11))) * shade
    return np.exp(favour)
