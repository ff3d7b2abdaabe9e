"""The two poses that explain a plane's homography, and terms to refine them by."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..geometry.camera import Camera
from ..geometry.transforms import cross_matrix, rigid
from ..geometry.warp import Rigid, Warp
from .optimiser import Term


def planar_poses(camera: Camera, ideal_from_plane: np.ndarray) -> list[np.ndarray]:
    """The two lens_from_plane that match a homography to first order at the plane's origin.

    They mirror each other about the line of sight (Collins and Bartoli's IPPE). The one that
    suits the homography's perspective comes first. The plane's z points away from the camera.
    """
    homography = camera.inverse @ ideal_from_plane
    x, y, w = homography[:, 2].tolist()
    x, y = x / w, y / w
    length = math.sqrt(x * x + y * y + 1)
    u, v, k = x / length, y / length, length / (length + 1)
    lens_from_sight = np.array(
        [[1 - k * u * u, -k * u * v, u], [-k * u * v, 1 - k * v * v, v], [-u, -v, 1 / length]]
    )
    (a, b, _), (c, d, _), (e, f, _) = (lens_from_sight.T @ homography / (w * length)).tolist()
    nearness = (math.hypot(a + d, b - c) + math.hypot(a - d, b + c)) / 2  # larger singular value
    a, b, c, d = a / nearness, b / nearness, c / nearness, d / nearness
    p = math.sqrt(max(0.0, 1 - a * a - c * c))
    q = math.copysign(math.sqrt(max(0.0, 1 - b * b - d * d)), -(a * b + c * d))
    if p * e + q * f < 0:
        p, q = -p, -q
    turns = (
        [[a, b, c * h - g * d], [c, d, g * b - a * h], [g, h, a * d - b * c]]
        for g, h in ((p, q), (-p, -q))
    )
    return [rigid(lens_from_sight @ turn, lens_from_sight[:, 2] / nearness) for turn in turns]


@dataclass(frozen=True, eq=False)
class AnchorTerm(Term):
    """Four points of each face, which carry all that its homography says."""

    rows: np.ndarray  # as `point_rows` gives them, for errors of one pixel
    whitening: np.ndarray  # turns their residuals into independent standard deviations

    def linearise(self, warp: Warp) -> np.ndarray:
        return self.whitening @ warp.linearise(self.rows)


@dataclass(frozen=True, eq=False)
class TiltTerm(Term):
    """Directions in the lens frame along which a normal of the object has no part."""

    normal: np.ndarray
    directions: np.ndarray  # Mx3, over their standard deviations

    def linearise(self, warp: Warp) -> np.ndarray:
        assert isinstance(warp, Rigid)
        normal = warp.pose[:3, :3] @ self.normal
        return self.directions @ np.column_stack([-cross_matrix(normal), np.zeros((3, 3)), -normal])
