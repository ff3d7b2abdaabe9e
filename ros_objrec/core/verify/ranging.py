"""Where a frame's depth lies, beside a surface that colour has placed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..geometry.depth import noise, readings_at
from ..geometry.plane import Plane, plane_of_face
from ..geometry.warp import Rigid, Warp
from ..refine.alignment import Fit

CLEARANCE = 0.025  # of the range, by which a reading must lie off a surface to be of another


@dataclass(frozen=True, eq=False)
class Ranging:
    """A pose has a range of its own, which depth scales. A homography takes that of a plane."""

    depth: np.ndarray
    warp: Warp
    plane: Plane | None
    ratio: float | None  # of the measured range to a pose's, where the print agrees
    error: float  # of the shape, in metres

    @classmethod
    def of(cls, fit: Fit) -> Ranging | None:
        depth, warp, template = fit.level.scene.depth, fit.warp, fit.template
        if depth is None:
            return None
        if isinstance(warp, Rigid):
            printed = fit.support[: np.count_nonzero(fit.patches.agreeing)]
            ratios = readings_at(depth, warp.project(printed)) / _ranges(warp, printed)
            ratio = float(np.median(ratios[ratios > 0])) if np.count_nonzero(ratios) >= 5 else None
            return cls(depth, warp, None, ratio, template.error * warp.span)
        homography, half = template.ideal_from_face(warp), template.shape.half_extent
        plane = plane_of_face(depth, warp.camera, homography, half, fit.support[:, :2])
        return cls(depth, warp, plane, None, 0.0) if plane else None

    def sides(self, points: np.ndarray) -> np.ndarray:
        """At model points (..., 3): -1 where depth is nearer, 1 further, and NaN without any."""
        pixels = self.warp.project(points)
        if self.plane is None:
            expected = _ranges(self.warp, points) * (self.ratio or 1)
        else:
            leans = self.warp.camera.rays(pixels) @ self.plane.normal
            expected = self.plane.point @ self.plane.normal / leans
        ranges, middle = readings_at(self.depth, pixels), float(np.median(expected))
        tolerance = math.hypot(CLEARANCE * middle, 3 * noise(middle), 3 * self.error)
        return np.where(ranges > 0, np.trunc((ranges - expected) / tolerance).clip(-1, 1), np.nan)


def _ranges(warp: Warp, points: np.ndarray) -> np.ndarray:
    return points @ warp.projection[2, :3] + warp.projection[2, 3]
