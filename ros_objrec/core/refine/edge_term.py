"""Edges and silhouettes as a term of the optimiser.

Each point looks along its normal for its step of colour. Beyond a rim, any other colour will do.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..geometry.warp import Warp
from ..imaging.light import GREY, fit_light, squared_distance
from ..imaging.scene import Scene
from ..kernels.edges import find_steps
from ..model.edges import Contour, Edges
from .optimiser import Term, robust_equations
from .terms import discount

REACH = 5  # pixels of the octave, to either side
MIN_ROOM = 2.2  # pixels between two edges that a frame still shows as two
MIN_RIM_STEP = 7.0  # grey levels over two pixels
PRECISION, RIM_PRECISION = 200.0, 100.0  # inverse variances; any step may pass for the rim
_STEPS = np.arange(-REACH - 2, REACH + 3, dtype=np.float32)[:, None]


class Lit(NamedTuple):
    """The colours beside each edge in a frame's light, and how far they may be off."""

    colours: np.ndarray
    tolerance: float


@dataclass(frozen=True, eq=False)
class EdgeTerm(Term):
    """Lengths are in pixels of one octave."""

    contour: Contour
    rows: np.ndarray  # (N, 6), as a warp linearises them
    offsets: np.ndarray  # to the step that each point found; infinite without one
    expected: np.ndarray  # which points are in the frame, and far enough from others to show
    bold: np.ndarray  # and which have so much contrast in this light that they must
    slack: float  # by which an edge may be off, as real objects are not quite as taught
    shared: float  # ideal pixels by which neighbours err together
    scale: float = 0.7  # beyond which a step is another edge's

    @classmethod
    def of(cls, scene: Scene, contour: Contour, warp: Warp, octave: int, lit: Lit) -> EdgeTerm:
        edges, pixel, ideal = contour.edges, 2**octave, warp.ideal(contour.nudged)
        pixels, ahead, beside = warp.camera.distort(ideal)
        normals = _normals(ahead - pixels)
        scales = ((beside - pixels) * normals).sum(axis=1) * (1e3 / pixel)
        expected = scene.holds(pixels) & (edges.clearance * scales > MIN_ROOM)
        profiles = np.ascontiguousarray(
            scene.colours(pixels[:, None] + pixel * _STEPS * normals[:, None])
        )
        offsets, (colours, tolerance) = np.full(len(pixels), np.inf), lit
        faintest = min(MIN_RIM_STEP, 0.5 * tolerance)
        find_steps(profiles, colours, edges.on_rim.view(np.uint8), tolerance, faintest, offsets)
        offsets[~expected] = np.inf
        found = pixels + normals * (pixel * np.where(offsets < np.inf, offsets, 0))[:, None]
        directions = (_normals(ideal[1] - ideal[0]) if warp.camera.distorts else normals) / pixel
        distances = (directions * warp.camera.undistort(found)).sum(axis=1)
        size = float(scales.mean())
        return cls(
            contour,
            np.column_stack([contour.nudged[0], directions, distances]),
            offsets,
            expected,
            squared_distance(*colours) > tolerance**2,
            0.7 + (0.004 + contour.error) * size,
            contour.error * size * pixel,
        )

    @property
    def edges(self) -> Edges:
        return self.contour.edges

    def linearise(self, warp: Warp) -> np.ndarray:
        return warp.linearise(self.rows)

    def equations(self, warp: Warp) -> np.ndarray:
        system, found = self.linearise(warp), self.offsets < np.inf
        scale = self.scale + self.slack - 0.7 if self.shared else self.scale
        near = found / np.square(1 + np.square(system[:, -1] / scale))
        # Clutter offers steps here and there, and a real rim all along its stroke.
        unbroken = np.square(self.strokes_with(near))[self.edges.strokes]
        weights = found * np.where(self.edges.on_rim, RIM_PRECISION * unbroken, PRECISION)
        if self.shared:
            weights *= discount(self.rows, 2 * weights * near, self.shared)
        return robust_equations(system, scale, weights)

    @cached_property
    def agreeing(self) -> np.ndarray:
        return np.abs(self.offsets) < self.slack

    def strokes_with(self, points: np.ndarray) -> np.ndarray:
        """For each stroke, the share of its points in view that are among these."""
        return np.bincount(self.edges.strokes, points) / self._in_view

    @cached_property
    def _in_view(self) -> np.ndarray:
        return np.maximum(np.bincount(self.edges.strokes, self.expected), 2)

    @cached_property
    def evidence(self) -> float:
        """About how many strokes agree."""
        return float(np.minimum(np.maximum(2 * self.strokes_with(self.agreeing) - 0.4, 0), 1).sum())

    @property
    def possible(self) -> float:
        return float(self.strokes_with(self.expected).sum())


def _normals(tangents: np.ndarray) -> np.ndarray:
    return tangents[:, ::-1] * (1, -1) / (np.hypot(tangents[:, :1], tangents[:, 1:]) + 1e-12)


def relit(scene: Scene, contour: Contour, warp: Warp) -> Lit:
    pixels = warp.project(contour.probes)
    seen, shown = scene.colours(pixels[None])[0].astype(np.float32), scene.holds(pixels) * 1.0
    taught, colours = contour.edges.probe_colours, contour.edges.colours
    if seen.shape[1] == 1:
        taught, colours = taught @ GREY[:, None], colours @ GREY[:, None]
    contrast, weights = max(float(np.ptp(colours)), 0.7 * float(taught.max()), 40), shown
    for slack in (0.25, 0.15, 0):
        light = fit_light(taught.T, seen.T, weights, alike=True)
        gain = float(light.gain.mean())
        if slack:
            misfit = squared_distance(seen, light(taught)) / (slack * abs(gain) * contrast + 2) ** 2
            weights = shown / (1 + misfit) ** 2
    tolerance = 0.17 * gain * contrast + 4 if gain > 0.04 else 1e-3
    return Lit(np.ascontiguousarray(light(colours), np.float32), tolerance)
