"""Points on a surface's rim and, where it has little print, on its inner edges."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..imaging.light import GREY


@dataclass(frozen=True, eq=False)
class Edges:
    """In face coordinates."""

    points: np.ndarray  # Nx2
    normals: np.ndarray  # Nx2; they point outwards on the rim
    colours: np.ndarray  # 2xNx3: behind the edge and ahead of it
    clearance: np.ndarray  # N distances to the next edge along the normal
    on_rim: np.ndarray  # N booleans
    strokes: np.ndarray  # N labels: points of one segment or one quarter of a curve
    probe_points: np.ndarray  # Px2 places well inside flat areas, which show the light
    probe_colours: np.ndarray  # Px3

    @property
    def nudged(self) -> np.ndarray:
        """(3, N, 2): the points; a thousandth further along their edges; and along the normals."""
        along = self.normals[:, ::-1] * (-1, 1)
        return self.points + 1e-3 * np.stack([0 * along, along, self.normals])

    @cached_property
    def stroke_numbers(self) -> np.ndarray:
        return self.strokes.astype(np.int32)

    def palette(self, grey: bool) -> tuple[np.ndarray, np.ndarray, float]:
        """The probes' colours and the edges', as float32, and the contrast among them."""
        return self._palettes[grey]

    @cached_property
    def _palettes(self) -> list[tuple[np.ndarray, np.ndarray, float]]:
        own = [each.astype(np.float32) for each in (self.probe_colours, self.colours)]
        return [
            (probes, sides, max(float(np.ptp(sides)), 0.7 * float(probes.max()), 40))
            for probes, sides in (own, [each @ GREY[:, None] for each in own])
        ]

    @property
    def fix_a_homography(self) -> bool:
        """False for rings and stripes, which can slide along themselves."""
        places = np.column_stack([self.points, np.ones(len(self.points))])
        outwards = (self.normals * self.points).sum(axis=1, keepdims=True)
        rows = np.hstack([*(self.normals.T[..., None] * places), -outwards * self.points])
        return bool(np.linalg.eigvalsh(rows.T @ rows / len(rows))[0] > 4e-5)


class Contour(NamedTuple):
    """Edges, and where they lie on the model."""

    edges: Edges
    nudged: np.ndarray  # (3, N, 3)
    probes: np.ndarray  # (P, 3)
    error: float  # face units by which a whole stroke may be off
