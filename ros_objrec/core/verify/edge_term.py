"""Edge points as a term of the aligner. Each looks along its normal for its step of colour."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.warp import Warp
from ..imaging.light import GREY, fit_light, squared_distance
from ..imaging.pyramid import peak_offset
from ..imaging.scene import Scene
from ..model.edges import Edges

REACH = 5  # pixels of the octave, to either side
MIN_ROOM = 2.2  # pixels between two edges that a frame still shows as two
MIN_RIM_STEP = 7.0  # grey levels over two pixels
SAY, RIM_SAY = 4.0, 2.0  # a good patch has a weight of 3; any step may pass for the rim
_STEPS = np.arange(-REACH - 2, REACH + 3, dtype=np.float32)[:, None]
_REMOTENESS = 1 + 2 * np.linspace(-1, 1, 2 * REACH + 1, dtype=np.float32) ** 2

Lit = tuple[np.ndarray, float]


@dataclass(frozen=True, eq=False)
class EdgeReading:
    """Lengths are in pixels of one octave."""

    edges: Edges
    rows: np.ndarray  # Nx8: how each point moves along its normal with a step of the warp
    offsets: np.ndarray  # to the step that it found; infinite without one
    expected: np.ndarray  # which points are in the frame, and far enough from others to show
    bold: np.ndarray  # and which have so much contrast in this light that they must
    slack: float  # by which an edge may be off, as real objects are not quite flat

    @classmethod
    def of(cls, scene: Scene, edges: Edges, warp: Warp, octave: int, lit: Lit) -> EdgeReading:
        along, pixel = edges.normals[:, ::-1] * (-1, 1), 2**octave
        nudged = edges.points + 1e-3 * np.stack([0 * along, along, edges.normals])
        pixels, ahead, beside = warp.project(nudged)
        normals = (ahead - pixels)[:, ::-1] * (1, -1)
        normals /= np.hypot(normals[:, :1], normals[:, 1:]) + 1e-12
        scales = ((beside - pixels) * normals).sum(axis=1) * (1e3 / pixel)
        expected = scene.holds(pixels) & (edges.clearance * scales > MIN_ROOM)

        profiles = scene.colours(pixels[:, None] + pixel * _STEPS * normals[:, None])
        colours, tolerance = lit
        offsets = _find_steps(profiles.astype(np.float32), colours, edges.on_rim, tolerance)
        return cls(
            edges,
            edges.steepest * scales[:, None],
            np.where(expected, offsets, np.inf),
            expected,
            squared_distance(*colours) > tolerance**2,
            0.7 + 0.004 * float(scales.mean()),
        )

    def weights(self, step: np.ndarray, tolerance: float) -> np.ndarray:
        """Each point's say, if the warp took this step."""
        misfit = (self.offsets - self.rows @ step) / tolerance
        near = 1 / (1 + misfit**2) ** 2
        # Clutter offers steps here and there, and a real rim all along its stroke.
        unbroken = np.square(self.strokes_with(near))[self.edges.strokes]
        return near * np.where(self.edges.on_rim, RIM_SAY * unbroken, SAY)

    def equations(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weighted = self.rows.T * weights
        return weighted @ self.rows, weighted @ np.where(weights > 0, self.offsets, 0)

    @cached_property
    def agreeing(self) -> np.ndarray:
        return np.abs(self.offsets) < self.slack

    def strokes_with(self, points: np.ndarray) -> np.ndarray:
        """For each stroke, the share of its points in view that are among these."""
        strokes = self.edges.strokes
        return np.bincount(strokes, points) / np.maximum(np.bincount(strokes, self.expected), 2)

    @cached_property
    def evidence(self) -> float:
        """About how many strokes agree."""
        return float(np.clip(2 * self.strokes_with(self.agreeing) - 0.4, 0, 1).sum())

    @property
    def possible(self) -> float:
        return float(self.strokes_with(self.expected).sum())


def relit(scene: Scene, edges: Edges, warp: Warp) -> Lit:
    """The colours beside each edge in this frame's light, and how far they may be off."""
    pixels = warp.project(edges.probe_points)
    seen, shown = scene.colours(pixels[None])[0].astype(np.float32), scene.holds(pixels) * 1.0
    taught, colours = edges.probe_colours, edges.colours
    if seen.shape[1] == 1:
        taught, colours = taught @ GREY[:, None], colours @ GREY[:, None]
    contrast, weights = max(float(np.ptp(colours)), 0.7 * float(taught.max()), 40), shown
    for slack in (0.25, 0.15, 0):
        light = fit_light(taught.T, seen.T, weights, alike=True)
        gain = float(light.gain.mean())
        if slack:
            misfit = squared_distance(seen, light(taught)) / (slack * abs(gain) * contrast + 2) ** 2
            weights = shown / (1 + misfit) ** 2
    return light(colours).astype(np.float32), 0.17 * gain * contrast + 4 if gain > 0.04 else 1e-3


def _find_steps(
    profiles: np.ndarray, colours: np.ndarray, on_rim: np.ndarray, tolerance: float
) -> np.ndarray:
    """In each profile, the offset of the nearest step between the expected colours, or infinity.

    Beyond the rim any other colour will do.
    """
    count, _, channels = profiles.shape
    slopes, expected = profiles[:, 2:] - profiles[:, :-2], colours[1] - colours[0]
    contrast = np.sqrt(squared_distance(expected, 0.0))[:, None] + 1e-3
    strength = (slopes @ expected[:, :, None])[..., 0] / (channels * contrast)
    strength[on_rim] = np.sqrt(squared_distance(slopes[on_rim], 0.0))
    behind = squared_distance(profiles[:, :-4], colours[0][:, None])
    beyond = squared_distance(profiles[:, 4:], colours[1][:, None]) * ~on_rim[:, None]
    misfit = np.maximum(behind, beyond) / (1.2 * tolerance + 0.15 * contrast) ** 2
    middle = strength[:, 1:-1]
    floor = np.where(on_rim[:, None], min(MIN_RIM_STEP, 0.5 * tolerance), 0.18 * contrast)
    peak = (middle >= strength[:, :-2]) & (middle > strength[:, 2:])
    peak &= (middle > floor) & (misfit < 1.5)
    merit = peak * np.minimum(middle / floor, 3) / ((1 + misfit) * _REMOTENESS)
    row, best = np.arange(count), merit.argmax(1)
    offsets = best - REACH + peak_offset(*(strength[row, best + k] for k in range(3)))
    return np.where(peak[row, best], offsets, np.inf)
