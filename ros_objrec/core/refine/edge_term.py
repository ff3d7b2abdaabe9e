"""Edges and silhouettes as a term of the optimiser.

Each point looks along its normal for its step of colour. Beyond a rim, any other colour will do.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from ..geometry.warp import Warp
from ..imaging.light import squared_distance
from ..imaging.scene import Scene
from ..kernels.edges import comb, find_steps, unbroken
from ..kernels.light import fit_robustly
from ..model.edges import Contour, Edges
from .optimiser import Term
from .terms import image_equations

REACH = 5  # pixels of the octave, to either side
MIN_ROOM = 2.2  # pixels between two edges that a frame still shows as two
MIN_RIM_STEP = 7.0  # grey levels over two pixels
PRECISION, RIM_PRECISION = 200.0, 100.0  # inverse variances; any step may pass for the rim
SCALES = (0.7, 1.5, 3.0)  # pixels; points that found another edge fall away, from the last on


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
    lit: Lit
    slack: float  # by which an edge may be off, as real objects are not quite as taught
    shared: float  # ideal pixels by which neighbours err together
    rounds: ClassVar[int] = len(SCALES)

    @classmethod
    def of(cls, scene: Scene, contour: Contour, warp: Warp, octave: int, lit: Lit) -> EdgeTerm:
        edges, pixel, ideal = contour.edges, 2**octave, warp.ideal(contour.nudged)
        nudged, count = warp.camera.distort(ideal), len(edges.points)
        places, scales = np.empty((count, 2 * REACH + 5, 2), np.float32), np.empty(count)
        rows, offsets = np.empty((count, 6)), np.full(count, np.inf)
        rows[:, :3] = contour.nudged[0]
        comb(nudged, pixel, places, rows, scales)
        profiles, (colours, tolerance) = np.ascontiguousarray(scene.colours(places)), lit
        faintest = min(MIN_RIM_STEP, 0.5 * tolerance)
        find_steps(profiles, colours, edges.on_rim.view(np.uint8), tolerance, faintest, offsets)
        expected = scene.holds(nudged[0]) & (edges.clearance * scales > MIN_ROOM)
        offsets[~expected] = np.inf
        shifts, size = np.where(offsets < np.inf, offsets, 0), float(scales.sum()) / count
        if warp.camera.distorts:
            found = warp.camera.undistort(nudged[0] + rows[:, 3:5] * (pixel**2 * shifts)[:, None])
            comb(ideal, pixel, places, rows, scales)
            rows[:, 5] = (rows[:, 3:5] * found).sum(axis=1)
        else:
            rows[:, 5] += shifts
        error = contour.error * size
        return cls(contour, rows, offsets, expected, lit, 0.7 + 0.004 * size + error, error * pixel)

    @property
    def edges(self) -> Edges:
        return self.contour.edges

    def linearise(self, warp: Warp) -> np.ndarray:
        return warp.linearise(self.rows)

    def summed(self, system: np.ndarray, step: np.ndarray, rounds_left: int) -> np.ndarray:
        scale = SCALES[rounds_left] + (self.slack - SCALES[0]) * bool(self.shared)
        found, shares = self.offsets < np.inf, np.zeros(len(self._in_view))
        unbroken(system, step, scale, found.view(np.uint8), self.edges.stroke_numbers, shares)
        # Clutter offers steps here and there, and a real rim all along its stroke.
        on_rim = (RIM_PRECISION * np.square(shares / self._in_view)).take(self.edges.strokes)
        weights = found * np.where(self.edges.on_rim, on_rim, PRECISION)
        return image_equations(system, self.rows, weights, step, scale, self.shared * 2**0.5)

    @property
    def bold(self) -> np.ndarray:
        """Which points have so much contrast in this light that they must show."""
        return squared_distance(*self.lit.colours) > self.lit.tolerance**2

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


def relit(scene: Scene, contour: Contour, warp: Warp) -> Lit:
    pixels = warp.project(contour.probes)
    seen = scene.colours(pixels[None])[0].astype(np.float32)
    taught, colours, contrast = contour.edges.palette(grey=seen.shape[1] == 1)
    light, shown = np.empty((seen.shape[1], 4), np.float32), scene.holds(pixels).view(np.uint8)
    gain = fit_robustly(taught.T, seen.T, shown, contrast, np.empty_like(seen.T), light)
    tolerance = 0.17 * gain * contrast + 4 if gain > 0.04 else 1e-3
    return Lit(np.ascontiguousarray(colours * light[:, 0] + light[:, 1]), tolerance)
