"""The verdict on a fit: the network's, and the cues that it cannot read from its cells."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from ..geometry.warp import Warp
from ..imaging.scene import Scene
from ..model.model import Appearance
from ..model.reference import MARGIN, Reference, reference_of
from . import network
from .aligner import Fit
from .comparison import FLAT, compare
from .edge_term import EdgeReading, relit
from .verdict import CERTAIN, DOUBT, Verdict

FRAGMENT = 0.5  # the further a score lies below this, the likelier is a shared logo
LEGIBLE = 100  # pixels across, under which a cover is ever harder to tell from other print
MISSING = 0.6  # of a plain object's stroke; with so much gone in plain view, it is another shape
RECOLOURED = 0.07  # of the detail that agrees; less is the fringe of a cover
SAME_COLOUR = 15  # grey levels
BLURRED = 1.5  # pixels of the grid
# With less evidence from patches, a shape has many look-alikes, so its edges are measured. It gets
# these log odds too, and more for the share of it that neither agrees nor is covered.
BARE, BARE_ODDS, UNEXPLAINED = 8.0, 1.2, 6.0
BLANK, BLANK_ODDS = 200.0, 3.0  # squared grey levels of detail, and the log odds without any
_BLOCK = np.ones((3, 3), np.uint8)
# A track's verdict stands for so many frames, unless a cell's colour moves by this share.
LIFETIME, UNCHANGED = 15, 0.12
EDGE_ON = 2.6  # a view that is squeezed more shows too little of the print to take a name away


def judge(scene: Scene, model: Appearance, fit: Fit, past: Verdict | None) -> Verdict:
    """The verdict on a fit. That of a track's `past` stands while the surface looks the same."""
    reference, glance = reference_of(model.template), None
    if past is not None:
        glance = _glance(scene, reference, fit.warp)
        same = past.age < LIFETIME and past.glance is not None and _look_alike(past.glance, glance)
        if same or (past.doubt < DOUBT and fit.warp.stretch().squeeze > EDGE_ON):
            return replace(past, age=past.age + 1)
    comparison = compare(
        scene, reference, fit.warp, not (model.lines or model.shape.surface) and fit.score < FLAT
    )
    contradicting, agreeing = network.classify(network.inputs(comparison)).transpose(2, 0, 1)
    contradicting = contradicting + _prior(fit)
    if model.shape.surface is not None:  # a solid's lids, caps and blank sides mirror the room
        print_there = cv2.resize(
            comparison.taught.energy, agreeing.shape[::-1], None, 0, 0, cv2.INTER_AREA
        )
        contradicting -= BLANK_ODDS * min(fit.score / FRAGMENT, 1) ** 2 / (1 + print_there / BLANK)
    middle = (network.CELL - 1) / 2
    grid_from_cells = [[network.CELL, 0, middle], [0, network.CELL, middle], [0, 0, 1]]
    face_from_cells = reference.face_from_grid @ grid_from_cells
    verdict = Verdict(contradicting, agreeing, face_from_cells, comparison, glance)
    verdict = _with_hues(verdict)
    if fit.score < FRAGMENT / 2 and _runs_on(verdict):
        verdict = verdict.with_odds(verdict.covered, 0.0)
    if model.lines is None or model.edges is None or fit.patches.unrepeated_evidence() >= BARE:
        return verdict
    # A look-alike fits better on a coarse level, so only real blur may excuse the fine one.
    octave = int(math.log2(max(fit.warp.stretch().size / 200, 1)))
    octave = min(octave, fit.octave) if comparison.blur < BLURRED else fit.octave
    reading = EdgeReading.of(
        scene, model.edges, fit.warp, octave, relit(scene, model.edges, fit.warp)
    )
    odds = BARE_ODDS + UNEXPLAINED * max(verdict.in_view - fit.score, 0)
    return _with_edges(replace(verdict, contradicting=verdict.contradicting + odds), reading)


def _prior(fit: Fit) -> float:
    """The log odds that are added where the cells can say little: to fragments and far views."""
    coarseness = math.log2(max(LEGIBLE / fit.warp.stretch(fit.support).breadth, 1))
    return 2 * math.log(max(FRAGMENT / fit.score, 1)) + 3 * coarseness * (1 - fit.score)


def _runs_on(verdict: Verdict) -> bool:
    """Whether the surface that agrees goes on past the rim, as it does around a shared logo."""
    comparison = verdict.comparison
    beside = cv2.dilate((verdict.agreeing > 0).view(np.uint8), _BLOCK)
    beyond = (cv2.resize(beside, comparison.shown.shape[::-1]) * comparison.shown > 0) & (
        comparison.reference.inside < 0.1
    )
    same = np.abs(comparison.seen.colours - comparison.relit)[beyond].max(axis=1) < SAME_COLOUR
    return len(same) > 50 and bool(same.mean() > 0.8)


def _with_hues(verdict: Verdict) -> Verdict:
    """No cover carries the print, so where the detail agrees an opposite hue is another flavour."""
    comparison = verdict.comparison
    alike = comparison.likeness * comparison.reference.core > 0.6
    recoloured = alike & (comparison.hue_turns.real < -1)
    if np.count_nonzero(recoloured) <= RECOLOURED * max(int(np.count_nonzero(alike)), 200):
        return verdict
    rows, columns = np.array(np.nonzero(recoloured)) // (network.CELL // 2)
    return verdict.with_odds((rows, columns), CERTAIN)


def _with_edges(verdict: Verdict, reading: EdgeReading) -> Verdict:
    """Edge points measure a plain shape far more finely than the cells do."""
    comparison, edges = verdict.comparison, reading.edges
    # A misplaced edge spoils a line of cells, and a cover a block of them.
    hidden = (np.maximum(verdict.agreeing, verdict.contradicting) < -1).view(np.uint8)
    inside = (comparison.reference.core[2::4, 2::4] > 0).view(np.uint8)
    hidden = cv2.bitwise_and(cv2.morphologyEx(hidden, cv2.MORPH_OPEN, _BLOCK), inside)
    cells = verdict.cells_of(edges.points)
    shown = reading.expected & (cv2.dilate(hidden, _BLOCK)[cells] == 0)
    # Glare hides a step of colour from its point, and leaves the edge where it is.
    likeness = comparison.likeness[comparison.reference.pixels_of(edges.points)]
    missing = shown & ~reading.agreeing & ~(np.isinf(reading.offsets) & (likeness > 0.8))
    # A look-alike can be bent until its inner edges nearly fit, but then its rim does not.
    limit = MISSING - 0.3 * float(missing[edges.on_rim].mean())
    missing &= reading.bold & (reading.strokes_with(missing) >= limit)[edges.strokes]
    return verdict.with_odds((cells[0][missing], cells[1][missing]), CERTAIN)


def _glance(scene: Scene, reference: Reference, warp: Warp) -> np.ndarray:
    """The face's mean colours in cells of half the usual width, over those of the whole."""
    colours = scene.colours(
        warp.project(reference.places[MARGIN + 2 : -MARGIN - 2 : 2, MARGIN + 2 : -MARGIN - 2 : 2])
    )
    cells = cv2.blur(colours.astype(np.float32), (4, 4))
    return cells * np.float32(1 / (sum(cv2.mean(cells)) / colours.shape[2] + 20))


def _look_alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and cv2.norm(first, second, cv2.NORM_INF) < UNCHANGED
