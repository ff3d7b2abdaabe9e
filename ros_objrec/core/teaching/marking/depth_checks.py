"""Refusing depth that cannot belong to a taught picture."""

from __future__ import annotations

import cv2
import numpy as np

from ...api.errors import ObjrecError
from .silhouettes import grown, resized

_RANGES = (0.03, 20.0)  # metres: where depth cameras work
_JUMP = 0.03  # of the range: a step that is an object's outline
_REACH = 48  # pixels of the working size: the largest shift that is looked for
_ALIGNED = 6  # of those pixels: what calibrated cameras leave
_EVIDENT = 1.6  # outlines must fit this many times better elsewhere


def check_unit(depth: np.ndarray) -> None:
    every = 1 + max(depth.shape) // 256
    readings = depth[::every, ::every]
    readings = readings[np.isfinite(readings) & (readings > 0)]
    if len(readings) and not _RANGES[0] <= (usual := float(np.median(readings))) <= _RANGES[1]:
        remedy = "divide millimetres by 1000" if usual > 1 else "it may have been divided twice"
        raise ObjrecError(
            f"The depth is about {usual:.3g} m, outside {_RANGES[0]:g} to {_RANGES[1]:g} m, so "
            f"its unit is wrong. Give it in metres; {remedy}."
        )


def check_alignment(pixels: np.ndarray, depth: np.ndarray, mask: np.ndarray) -> None:
    """Refuse depth whose steps around the object fit the picture's edges far better elsewhere."""
    ranges = np.nan_to_num(resized(depth.astype(np.float32), pixels.shape), posinf=0).clip(0)
    if not ranges.any():
        return
    # Sensors leave holes at a step, so each hole takes the nearest reading.
    holes = (ranges == 0).astype(np.uint8)
    nearest = cv2.distanceTransformWithLabels(
        holes, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    ranges = np.log(ranges[ranges > 0][nearest - 1])
    steps = cv2.morphologyEx(ranges, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > _JUMP
    steps &= grown(resized(mask, pixels.shape), _REACH)
    if np.count_nonzero(steps) < 300:
        return
    of_depth = _directions(ranges[..., None], 0.0) * steps[..., None]
    of_colour = _directions(pixels.astype(np.float32), 8.0)
    padded = np.pad(of_colour, ((_REACH, _REACH), (_REACH, _REACH), (0, 0)))
    fits = cv2.matchTemplate(padded, of_depth, cv2.TM_CCORR) / np.count_nonzero(steps)
    near = slice(_REACH - _ALIGNED, _REACH + _ALIGNED + 1)
    _, best, _, (x, y) = cv2.minMaxLoc(fits)
    if best > max(_EVIDENT * fits[near, near].max(), 0.25):
        shift = np.hypot(x - _REACH, y - _REACH) * depth.shape[1] / pixels.shape[1]
        raise ObjrecError(
            f"The depth is not aligned to the picture: its outlines lie about {shift:.0f} pixels "
            "from the picture's. Use the camera's depth that is registered to colour, and hold "
            "the object still."
        )


def _directions(values: np.ndarray, faint: float) -> np.ndarray:
    """Edges as vectors of twice their angle, so that their signs do not matter; up to 1 long."""
    smooth = np.atleast_3d(cv2.GaussianBlur(values, (0, 0), 1.5))
    down, across = np.array(np.gradient(smooth, axis=(0, 1)))
    doubled = np.dstack([(across**2 - down**2).sum(axis=2), (2 * across * down).sum(axis=2)])
    return doubled / (np.linalg.norm(doubled, axis=2, keepdims=True) + faint**2 + 1e-12)
