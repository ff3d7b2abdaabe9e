"""What a depth camera's readings are worth. The figures suit consumer cameras."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .camera import Camera

RANGES = (0.02, 100.0)  # metres; drivers mark "no reading" with 0, NaN or infinity
# Standard deviations of what all readings on an object share, so that no fit can average it out.
RANGE_BIAS = 0.01  # of the range, up to a metre; beyond, it grows with the range
TILT_BIAS = math.radians(2.0)
REGISTRATION = 0.01  # radians by which depth lies beside colour
INDEPENDENT_READINGS = 25  # on one object, since neighbours err together


def noise(ranges: Any) -> Any:
    """The standard deviation of one reading, in metres."""
    return 0.001 + 0.002 * ranges**2


def range_bias(distance: float) -> float:
    """As a share of the range."""
    return RANGE_BIAS * max(1.0, distance)


def readings_at(depth: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The readings at pixels (..., 2), and 0 where there is none."""
    x, y = np.moveaxis(pixels, -1, 0) + 0.5
    inside = (x > 0) & (y > 0) & (x < depth.shape[1]) & (y < depth.shape[0])
    ranges = depth[np.where(inside, y, 0).astype(np.intp), np.where(inside, x, 0).astype(np.intp)]
    return np.where(inside & (ranges > RANGES[0]) & (ranges < RANGES[1]), ranges, 0)


def points_at(depth: np.ndarray, camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """What the readings at pixels (..., 2) show, in the lens frame; 0 where there is none."""
    return camera.rays(np.rint(pixels)) * readings_at(depth, pixels)[..., None]
