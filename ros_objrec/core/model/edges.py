"""The edges of a picture that has too little print to be placed by patches alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.warp import Warp


@dataclass(frozen=True, eq=False)
class Edges:
    """Points on the rim and, for a plain object, on its inner edges. In face coordinates."""

    points: np.ndarray  # Nx2
    normals: np.ndarray  # Nx2; they point outwards on the rim
    colours: np.ndarray  # 2xNx3: behind the edge and ahead of it
    clearance: np.ndarray  # N distances to the next edge along the normal
    on_rim: np.ndarray  # N booleans
    strokes: np.ndarray  # N labels: points of one segment or one quarter of a curve
    probe_points: np.ndarray  # Px2 places well inside flat areas, which show the light
    probe_colours: np.ndarray  # Px3

    @cached_property
    def steepest(self) -> np.ndarray:
        """Nx8: how far each point moves along its normal with a step of the warp."""
        return (self.normals[:, None] @ Warp.jacobian(self.points))[:, 0]

    @property
    def fix_a_warp(self) -> bool:
        """False for rings and stripes, which can slide along themselves."""
        return bool(
            np.linalg.eigvalsh(self.steepest.T @ self.steepest / len(self.points))[0] > 4e-5
        )
