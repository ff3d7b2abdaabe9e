"""Lens distortion, on coordinates normalised by the camera matrix."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

# Angles from the optical axis at which a lens is tabulated. A pinhole image ends at 90 degrees.
_ANGLES = np.radians(np.linspace(0.0, 89.9, 1800))
_WIDEST = np.radians(88.0)
# A polynomial fitted to the middle of an image flattens and then turns back. It is followed
# while the image still grows this fast with the angle, as a share of its rate at the centre.
_LEAST_GROWTH = 0.1
_INVERSE_ROUNDS = 12  # each gains a digit or more; two or three are usual


class Lens:
    """One distortion model, continued outwards in proportion where it stops being monotonic."""

    def __init__(self, fisheye: bool, terms: tuple[float, ...]) -> None:
        self._fisheye = fisheye
        self._below: tuple[float, ...]
        self._tangential: tuple[float, ...]
        if fisheye:
            self._above, self._below, self._tangential = terms, (0.0,), (0.0, 0.0)
        else:
            self._above, self._below = (*terms[:2], terms[4]), terms[5:]
            self._tangential = terms[2:4]
        radii = np.tan(_ANGLES)
        with np.errstate(all="ignore"):
            bent = radii * self._gain(radii**2)
        # The tangential terms change by up to 6 p r per unit of radius, and must not win.
        least = np.maximum(
            _LEAST_GROWTH * _ANGLES[1],
            18 * math.hypot(*self._tangential) * radii[1:] * np.diff(radii),
        )
        last = max(1, int(np.argmin((np.diff(bent) > least) & (_ANGLES[1:] < _WIDEST))))
        self._limit = float(radii[last] ** 2)
        bent[last:] = radii[last:] * bent[last] / radii[last]
        self._bent_radii = bent

    def _gain(self, squares: np.ndarray) -> np.ndarray:
        """Distorted over ideal radius, from the squared ideal radius."""
        if self._fisheye:
            radii = np.sqrt(squares + 1e-20)
            angles = np.arctan(radii)
            return _series(self._above, angles * angles) * angles / radii
        gain = _series(self._above, squares)
        return gain / _series(self._below, squares) if any(self._below) else gain

    def distort(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        squares = x * x + y * y
        held = np.minimum(squares, self._limit)
        gain = self._gain(held)
        if not any(self._tangential):
            return x * gain, y * gain
        p1, p2 = self._tangential
        fade = np.sqrt(held / (squares + 1e-20))
        gain += (2 * p1 * y + 2 * p2 * x) * fade
        squares *= fade
        return x * gain + p2 * squares, y * gain + p1 * squares

    def undistort(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The table inverts the radial part; a few rounds take out what it leaves."""
        aim_x, aim_y = x, y
        for _ in range(_INVERSE_ROUNDS):
            radii = np.hypot(aim_x, aim_y) + 1e-20
            gain = np.tan(np.interp(radii, self._bent_radii, _ANGLES)) / radii
            ideal = aim_x * gain, aim_y * gain
            back_x, back_y = self.distort(*ideal)
            miss_x, miss_y = x - back_x, y - back_y
            if not (np.hypot(miss_x, miss_y) > 1e-8).any():
                break
            aim_x, aim_y = aim_x + miss_x, aim_y + miss_y
        return ideal


def _series(terms: tuple[float, ...], value: np.ndarray) -> np.ndarray:
    """1 + terms[0] value + terms[1] value^2 + ..."""
    total = terms[-1] * value
    for term in terms[-2::-1]:
        total += term
        total *= value
    total += 1
    return total


lens_for = lru_cache(maxsize=16)(Lens)  # a driver repeats its calibration with every frame
