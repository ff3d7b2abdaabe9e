"""Harris corners, ranked against their surroundings, so that faint objects keep theirs."""

from __future__ import annotations

import math
from functools import cached_property

import cv2
import numpy as np

from .sparse import flat_nonzero

HARRIS_K = 0.03
CELL = 4  # pixels that share one summary of their surroundings
NOISE = 12.0  # the root of the response to sensor noise, which ranking must not promote
FLOOR = 4.0  # a lower response is rounding error
SHADOW = 0.8  # of the mean brightness; what is darker gets back the contrast that it lost
BAND = 64_000  # pixels whose arrays all fit in the processor's cache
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


def _survey(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`harris` without what is under the floor, and a mask of its peaks. Works band by band."""
    response, peaks = np.empty(image.shape, np.float32), np.empty(image.shape, bool)
    bands = 1 if cv2.getNumThreads() > 1 else max(1, image.size // BAND)  # threads need long steps
    height, energies = CELL * math.ceil(len(image) / CELL / bands), []
    for top in range(0, len(image), height):
        above, band = min(top, CELL), slice(top, top + height)
        part, energy = harris(image[top - above : top + height + CELL])
        highest = cv2.dilate(part, _NEIGHBOURHOOD)[above : above + height]
        cv2.threshold(part[above : above + height], FLOOR, 0, cv2.THRESH_TOZERO, response[band])
        np.logical_and(response[band] == highest, highest > FLOOR, out=peaks[band])
        energies.append(energy[above // CELL : (above + height) // CELL])
    return response, np.concatenate(energies), peaks


class Corners:
    """An image's corners, none where `mask` is zero. They are handed out once, the best first."""

    def __init__(
        self, image: np.ndarray, even: bool = False, mask: np.ndarray | None = None
    ) -> None:
        self._image, self._even, self._taken = image, even, 0
        self._at = np.empty(0, np.intp)
        if min(image.shape) >= 6:
            self._response, self._energy, peaks = _survey(image)
            peaks[:: len(image) - 1] = peaks[:, :: image.shape[1] - 1] = False
            self._at = flat_nonzero(peaks if mask is None else peaks & mask.view(bool))

    def up_to(self, total: int) -> np.ndarray:
        """Those of the best `total` that have not been handed out yet, as complex x + iy."""
        count = min(total, len(self._at)) - self._taken
        if count <= 0:
            return np.empty(0, np.complex64)
        at, self._taken = self._at, self._taken + count
        if count < len(at):
            merit = self._merit
            best = np.flatnonzero(merit >= np.partition(merit, -count)[-count])[:count]
            at, merit[best] = at[best], -1
        return self._placed(at)

    @cached_property
    def _merit(self) -> np.ndarray:
        favour = _favour(self._image, self._response, self._energy, self._even)
        y = self._at // self._image.shape[1]
        x = self._at - y * self._image.shape[1]
        return self._response.take(self._at) * favour.take(y // CELL * favour.shape[1] + x // CELL)

    def _placed(self, at: np.ndarray) -> np.ndarray:
        columns = self._image.shape[1]
        around = self._response.take(at + np.array([[0], [-1], [1], [-columns], [columns]]))
        around = np.sqrt(np.sqrt(around))  # which makes a peak close to a parabola
        before, after = around[1::2], around[2::2]
        offset = (after - before) / (4 * around[0] - 2 * (before + after) + 1e-6)
        corners, y = np.empty(len(at), np.complex64), at // columns
        corners.real, corners.imag = at - y * columns + offset[0], y + offset[1]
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
