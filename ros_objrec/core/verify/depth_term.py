"""Depth readings as a term of the aligner: each pulls a tangent plane towards itself."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry.depth import RANGE_BIAS
from ..geometry.rigid_warp import RigidWarp
from ..geometry.transforms import apply
from ..imaging.scene import Scene

PATCH_VARIANCE = 0.02  # of a patch of unit weight, in which the normal equations are scaled
INDEPENDENT = 25  # readings on one object; a sensor's errors are shared by neighbours
NOISE = 0.003  # of the range
REACH = 0.3  # of the view's span; a reading that is further from the surface is of something else
FACING = 0.15  # the least cosine between a normal and the line of sight
FEWEST = 20
REGISTRATION = 0.006  # radians by which all of depth may lie beside colour
_BIASES = np.diag(PATCH_VARIANCE / np.square([RANGE_BIAS, REGISTRATION, REGISTRATION]))
_NEXT, _LAST = [1, 2, 0], [2, 0, 1]


@dataclass(frozen=True, eq=False)
class DepthReading:
    """Of the surface's samples that face the camera and have a reading."""

    places: np.ndarray  # Nx2
    rows: (
        np.ndarray
    )  # Nx9: how each moves along its normal with a step, and with the sensor's biases
    offsets: np.ndarray  # metres, along the normal
    misfits: np.ndarray  # what the biases leave of those
    gaps: np.ndarray  # metres, along the line of sight; negative where the reading is nearer
    weights: np.ndarray
    tolerance: float  # metres

    @classmethod
    def of(cls, scene: Scene, warp: RigidWarp) -> DepthReading | None:
        places, points, normals = warp.surface.samples
        points, normals = apply(warp.pose, points), normals @ warp.pose[:3, :3].T
        depths, leans = scene.depths(warp.project(places)), np.einsum("ij,ij->i", normals, points)
        kept = np.flatnonzero((depths > 0) & (leans < -FACING * np.linalg.norm(warp.pivot)))
        if len(kept) < FEWEST:
            return None
        points, normals, leans, span = points[kept], normals[kept], leans[kept], warp.surface.span
        gaps = depths[kept] - points[:, 2]
        offsets, near = leans * gaps / points[:, 2], np.abs(gaps) < REACH * span
        if np.count_nonzero(near) < FEWEST:
            return None
        noise = np.hypot(NOISE * warp.pivot[2], warp.surface.error)
        levers = points - warp.pivot
        turns = levers[:, _NEXT] * normals[:, _LAST] - levers[:, _LAST] * normals[:, _NEXT]
        biases = np.column_stack([leans, normals[:, :2] * warp.pivot[2]])
        misfits, worth = offsets, near * (PATCH_VARIANCE * INDEPENDENT / len(places) / noise**2)
        for last in (False, True):
            scatter = max(
                noise, 1.2 * float(np.sort(np.abs(misfits[near]))[np.count_nonzero(near) // 2])
            )
            weights = worth / (1 + np.square(misfits / (2.5 * scatter))) ** 2
            if not last:
                weighted = biases.T * weights
                misfits = offsets - biases @ np.linalg.solve(
                    weighted @ biases + _BIASES, weighted @ offsets
                )
        rows = np.column_stack([turns, normals * span, biases])
        return cls(places[kept], rows, offsets, misfits, gaps, weights, 2.5 * noise)

    def equations(self) -> tuple[np.ndarray, np.ndarray]:
        """Its share of the normal equations, once the biases have taken up what they can."""
        weighted = self.rows.T * self.weights
        normal, pull = weighted @ self.rows, weighted @ self.offsets
        share = np.linalg.solve(normal[6:, 6:] + _BIASES, normal[6:, :6]).T
        return normal[:6, :6] - share @ normal[6:, :6], pull[:6] - share @ pull[6:]

    @property
    def agreeing(self) -> np.ndarray:
        return (np.abs(self.misfits) < self.tolerance) & (self.weights > 0)

    @property
    def agreement(self) -> float:
        """The share of the readings that agree. Those of something in front count for little."""
        against = ~self.agreeing * np.where(self.gaps < 0, 0.3, 1.0)
        return float(self.agreeing.sum() / (self.agreeing.sum() + against.sum()))
