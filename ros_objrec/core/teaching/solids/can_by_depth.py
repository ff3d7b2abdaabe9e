"""A can's pose and height from the surface that depth shows of it."""

from __future__ import annotations

import numpy as np

from ...geometry.transforms import rigid, unit
from ...model.depth_map import DepthMap

SIDE = 0.3  # the most that a normal of the can's side has along its axis
TOLERANCE = 0.04  # of the diameter, by which a point may lie off the side
SIDE_SHARE, EXPLAINED = 0.12, 0.6  # of the surface: what must be side, and side or lid
ROUND = 0.25  # the least spread of the side's normals; a flat face has none


def stance(seen: DepthMap, diameter: float) -> tuple[np.ndarray, float] | None:
    """The lens_from_can and the height, or None if no side of this diameter shows."""
    points, normals = seen.cloud(240)
    crossed = unit(np.cross(normals[:60], normals[60:120]))
    guesses = (_can(points, normals, axis, diameter) for axis in (*crossed, *normals[:30]))
    axis, centre, on_side, on_lid = max(guesses, key=lambda can: np.count_nonzero(can[2] | can[3]))
    for _ in range(2):
        # The side's normals lie across the axis, and the lid's along it.
        spread = normals[on_side].T @ normals[on_side] - normals[on_lid].T @ normals[on_lid]
        axis, centre, on_side, on_lid = _can(
            points, normals, np.linalg.eigh(spread)[1][:, 0], diameter
        )
    if on_side.mean() < SIDE_SHARE or (on_side | on_lid).mean() < EXPLAINED:
        return None
    if normals[on_side].std(axis=0).max() < ROUND:
        return None
    up = axis * -np.sign(axis[1])
    offsets = seen.cloud()[0] - centre
    heights = offsets @ up
    radii = np.linalg.norm(offsets - np.outer(heights, up), axis=1)
    bottom, top = np.percentile(heights[np.abs(radii / diameter - 0.5) < TOLERANCE], (0.5, 99.5))
    centre = centre + up * (top + bottom) / 2
    out = -unit(centre - up * (centre @ up))
    return rigid(
        np.column_stack([np.cross(up, out), up, out]), centre + out * diameter / 2
    ), top - bottom


def _can(
    points: np.ndarray, normals: np.ndarray, axis: np.ndarray, diameter: float
) -> tuple[np.ndarray, ...]:
    """The axis, a point on it, and which points lie on the side and on a lid."""
    leans = np.abs(normals @ axis)
    across, flat = leans < SIDE, points - np.outer(points @ axis, axis)
    if np.count_nonzero(across) < 8:
        return axis, points[0], across, across
    centre = np.median((flat - normals * diameter / 2)[across], axis=0)
    for _ in range(3):
        spokes = flat - (centre := centre - axis * (centre @ axis))
        misfits = np.linalg.norm(spokes, axis=1) / diameter - 0.5
        on_side = (leans < 2 * SIDE) & (np.abs(misfits) < TOLERANCE)
        centre = (
            centre + diameter * np.linalg.lstsq(unit(spokes[on_side]), misfits[on_side], 0.1)[0]
        )
    heights = points @ axis / diameter
    on_lid = (leans >= 2 * SIDE) & (misfits < TOLERANCE)
    on_lid &= np.abs(heights - (np.median(heights[on_lid]) if on_lid.any() else 0)) < 2 * TOLERANCE
    return axis, centre, on_side, on_lid
