"""Aligning a template with one octave of a frame: measure, optimise, and measure again."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ..geometry.warp import Rigid, Warp
from ..imaging.scene import Scene
from ..model.patches import Patches, smear_for
from ..model.template import FIRST_LEVEL, Stretch, Template
from .depth_term import DepthTerm
from .edge_term import EdgeTerm, relit
from .optimiser import Term, optimise
from .patch_term import PatchTerm
from .terms import Prior

SETTLED = 0.5  # pixels of the level; a smaller step is the last
# Set on rendered frames, so that a pose's 95 % region holds the truth that often.
LEAST_ERROR, EDGE_ERROR = 0.012, 0.06  # pixels by which neighbouring patches and edges err together
BLURRED_ERROR = 1.8  # times as much, where blur has cost a level


@dataclass(frozen=True, eq=False)
class Level:
    """A template at the size that one octave of a frame shows it."""

    scene: Scene
    template: Template
    octave: int
    number: int
    patches: Patches
    shown: np.ndarray  # the numbers of the patches that lie in the frame
    further: Sequence[Term] = ()  # that every step heeds

    @classmethod
    def of(
        cls,
        scene: Scene,
        template: Template,
        warp: Warp,
        stretch: Stretch,
        octave: int,
        further: Sequence[Term] = (),
    ) -> Level:
        number = round(2 * math.log2(stretch.size)) - 2 * octave
        number = min(max(number, FIRST_LEVEL), template.top_level)
        patches = template.patches(number, smear_for(stretch.squeeze, stretch.angle))
        shown = np.flatnonzero(scene.holds(warp.project(patches.centres))).astype(np.int32)
        return cls(scene, template, octave, number, patches, shown, further)


@dataclass(frozen=True, eq=False)
class Fit:
    """The state of an alignment on one level."""

    level: Level
    warp: Warp  # after the last step; the terms were measured before it
    patches: PatchTerm
    edges: EdgeTerm | None
    depth: DepthTerm | None
    hessian: np.ndarray
    settled: bool

    @property
    def template(self) -> Template:
        return self.level.template

    @cached_property
    def evidence(self) -> float:
        """About how many separate, distinctive patches and strokes agree."""
        return self.patches.evidence + sum(each.evidence for each in self.shape_terms)

    @property
    def shape_terms(self) -> list[EdgeTerm | DepthTerm]:
        return [each for each in (self.edges, self.depth) if each]

    @cached_property
    def score(self) -> float:
        """The share of those in the frame that agree."""
        possible = float(self.patches.worth.sum()) + sum(e.possible for e in self.shape_terms)
        return min(self.evidence / (possible + 1e-9), 1.0)

    def reaches(self, needed: float) -> bool:
        """Whether the unrepeated evidence does; mostly a few patches are enough to tell."""
        rest = needed - (self.evidence - self.patches.evidence)
        return self.evidence >= needed and any(
            self.patches.unrepeated_evidence(most) >= rest for most in (32, 96)
        )

    @cached_property
    def support(self) -> np.ndarray:
        """The model points (N, 3) that were compared, and agree."""
        points = self.patches.patches.centres[self.patches.chosen[self.patches.agreeing]]
        if self.edges is None:
            return points
        return np.vstack([points, self.edges.rows[self.edges.agreeing, :3]])

    @cached_property
    def places(self) -> np.ndarray:
        """Their complex face coordinates."""
        return self.template.places(self.support) if len(self.support) else np.empty(0, complex)

    @cached_property
    def stretch(self) -> Stretch:
        """Amid the support."""
        return self.template.stretch(
            self.warp, complex(self.places.sum()) / (len(self.places) or 1)
        )

    @property
    def outline_error(self) -> float:
        """The standard error of the template's corners, as a share of its size."""
        moves = self.warp.jacobian(self.template.corners).reshape(8, -1)
        spread = cv2.solve(self.hessian, moves.T, flags=cv2.DECOMP_CHOLESKY)[1]
        pixels = math.sqrt(max(float(np.vdot(moves.T, spread)) / 4, 0))
        return pixels / (self.template.stretch(self.warp).size or self.stretch.size or 1e-9)

    @cached_property
    def information(self) -> np.ndarray:
        """The inverse covariance of a step, with the errors that do not average out."""
        patches, level = self.patches, self.level
        # Neighbours err together most where they correlate poorly, or few agree.
        lost = 1 - patches.correlations[patches.agreeing]
        pixel = 2**level.octave / max(self.score, 0.1) ** 0.75
        if level.octave > 0 and level.number < self.template.top_level - 1:
            pixel *= BLURRED_ERROR
        shared = pixel * (LEAST_ERROR + (float(lost.mean()) if len(lost) else 1.0))
        terms: list[Term] = [replace(patches, shared=math.hypot(patches.shared, shared))]
        if self.edges is not None:
            shared = math.hypot(self.edges.shared, pixel * EDGE_ERROR)
            terms.append(replace(self.edges, shared=shared))
        terms += [self.depth] if self.depth else []
        equations = np.sum([term.equations(self.warp) for term in terms], axis=0)
        return equations[:-1, :-1] + np.eye(len(self.hessian))


def align(
    level: Level,
    warp: Warp,
    chosen: np.ndarray,
    steps: int,
    with_edges: bool = True,
    trusted: np.ndarray | None = None,
) -> Fit:
    """At most `steps` steps, by the chosen patches that are `trusted`, by edges and by depth."""
    scene, template, octave = level.scene, level.template, level.octave
    contour = template.contour if with_edges else None
    lit = contour and relit(scene, contour, warp)
    shared = template.parallax * level.patches.size * 2**octave
    for _ in range(steps):
        patches = PatchTerm.of(scene, level.patches, chosen, warp, octave, shared, trusted)
        edges, depth = None, None
        if contour and lit:
            edges = EdgeTerm.of(scene, contour, warp, octave, lit)
        if scene.depth is not None and isinstance(warp, Rigid) and template.samples:
            depth = DepthTerm.of(scene.depth, template.samples, warp, template.error * warp.span)
        optimum = optimise(
            warp, [Prior(), patches, *level.further, *filter(None, (edges, depth))], 1
        )
        if optimum is None:
            return Fit(level, warp, patches, edges, depth, np.eye(len(warp.generators)), True)
        warp, moved = optimum.warp, max(map(abs, optimum.step.tolist()))
        if settled := moved * level.patches.size < SETTLED:
            break
    assert optimum is not None
    return Fit(level, warp, patches, edges, depth, optimum.hessian, settled)
