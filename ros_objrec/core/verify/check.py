"""The check: draw the surface where a fit puts it, and compare it with the frame."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from ..imaging.pyramid import resized
from ..imaging.scene import Scene
from ..model.model import Model
from ..model.reference import MARGIN, Reference
from ..refine.alignment import Fit
from ..refine.coarse_to_fine import CLEAR, CRISP
from ..refine.edge_term import EdgeTerm, relit
from . import network
from .comparison import Comparison, compare
from .ranging import Ranging
from .verdict import CERTAIN, Reading, Verdict, middles

FRAGMENT = 0.5  # the further a score lies below this, the likelier is a shared logo
LEGIBLE = 100  # pixels across, under which a cover is ever harder to tell from other print
MISSING = 0.6  # of a plain object's stroke; with so much gone in plain view, it is another shape
RECOLOURED = 0.07  # of the detail that agrees; less is the fringe of a cover
# With less evidence from patches, a shape has many look-alikes, so its edges are measured. It gets
# these log odds too, and more for the share of it that neither agrees nor is covered.
BARE, BARE_ODDS, UNEXPLAINED_ODDS = 8.0, 1.2, 6.0
BLANK, BLANK_ODDS = 200.0, 3.0  # squared grey levels of detail, and the log odds without any
MISPLACED_ODDS, CRISP_ODDS = 4.0, 5.0  # for an inexact shape from aside, and an exact one
MISSHAPEN = 0.3  # of the readings; if depth contradicts more, it is another shape
OVERPRINTED = 0.4  # of the cells, that may have foreign detail; more the further aside it is seen
# A track's colours are read again when a cell's has moved by this share, or after so many frames.
UNCHANGED, LIFETIME = 0.12, 15
_BLOCK = np.ones((3, 3), np.uint8)


def check(model: Model, fit: Fit, ranging: Ranging | None, last: Reading | None) -> Verdict:
    """`last` is what a track read a moment ago, which still holds if its pixels are the same."""
    scene, reference, glance = fit.level.scene, fit.template.reference(), None
    if last is not None:
        glance = _glance(scene, reference, fit)
    if last and last.comparison.reference is reference and _is_unchanged(last, glance):
        reading = replace(last, age=last.age + 1)
    else:
        reading = replace(_read(model, fit), glance=glance)
    hidden = middles(reading.comparison.shown, network.CELL // 2) == 0
    verdict = Verdict(reading, reading.contradicting, hidden)
    return verdict if ranging is None else _with_depth(verdict, ranging, fit.template.aside)


def _read(model: Model, fit: Fit) -> Reading:
    scene, template = fit.level.scene, fit.template
    size, shaded = template.stretch(fit.warp).size, template.samples is not None
    may_bend = not (model.lines or shaded) and fit.score < CRISP
    comparison = compare(scene, template.reference(), fit.warp, size, may_bend, shaded)
    contradicting, agreeing = network.classify(network.inputs(comparison)).transpose(2, 0, 1)
    contradicting = contradicting + _prior(fit)
    if shaded:
        contradicting += _by_detail(fit, comparison, agreeing.shape)
    reading = Reading(comparison, contradicting, agreeing)
    verdict = _with_hues(Verdict(reading, contradicting, np.zeros(agreeing.shape, bool)))
    if fit.score < FRAGMENT / 2 and _runs_on(verdict):
        verdict = verdict.with_odds(verdict.covered, 0.0)
    contour = template.contour if model.lines else None
    if contour and fit.patches.unrepeated_evidence() < BARE:
        # A look-alike fits better on a coarse level, so only real blur may excuse the fine one.
        octave = int(math.log2(max(size / 200, 1)))
        octave = min(octave, fit.level.octave) if comparison.blur < 1.5 else fit.level.octave
        term = EdgeTerm.of(scene, contour, fit.warp, octave, relit(scene, contour, fit.warp))
        odds = BARE_ODDS + UNEXPLAINED_ODDS * max(verdict.visible - fit.score, 0)
        verdict = _with_edges(replace(verdict, contradicting=verdict.contradicting + odds), term)
    return replace(reading, contradicting=verdict.contradicting)


def _by_detail(fit: Fit, comparison: Comparison, cells: tuple[int, ...]) -> np.ndarray:
    """Log odds for a solid, whose blank parts mirror the room and whose print has lost its sheen.

    On an exact shape that agrees crisply, nothing is left that could pass for a changed letter.
    """
    blank = 1 / (1 + resized(comparison.taught.energy, *cells[::-1]) / BLANK)
    crisp = min(max((fit.score - CLEAR) / (CRISP - CLEAR), 0), 1) ** 2 * (1 - _inexact(fit))
    return CRISP_ODDS * crisp * (1 - blank) - BLANK_ODDS * min(fit.score / FRAGMENT, 1) ** 2 * blank


def _inexact(fit: Fit) -> float:
    """From 0 to 1, which is for a shape whose error would move its print by a pixel of the grid."""
    return min(fit.template.error * LEGIBLE, 1)


def _prior(fit: Fit) -> float:
    """The log odds that are added where the cells can say little: to fragments and far views."""
    coarseness = math.log2(max(LEGIBLE / max(fit.stretch.breadth, 1), 1))
    odds = 2 * math.log(max(FRAGMENT / fit.score, 1)) + 3 * coarseness * (1 - fit.score)
    # Seen from far aside, the errors of a measured shape misplace its print.
    return odds - MISPLACED_ODDS * _inexact(fit) * fit.template.aside**2


def _runs_on(verdict: Verdict) -> bool:
    """Whether the surface that agrees goes on past the rim, as it does around a shared logo."""
    comparison = verdict.comparison
    beside = cv2.dilate((verdict.agreeing > 0).view(np.uint8), _BLOCK)
    beyond = cv2.resize(beside, comparison.shown.shape[::-1]) * comparison.shown > 0
    beyond &= comparison.reference.mask[::2, ::2] < 25
    same = np.abs(comparison.seen.colours - comparison.relit)[beyond].max(axis=1) < 15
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


def _with_edges(verdict: Verdict, term: EdgeTerm) -> Verdict:
    """Edge points measure a plain shape far more finely than the cells do."""
    comparison, edges = verdict.comparison, term.edges
    # A misplaced edge spoils a line of cells, and a cover a block of them.
    hidden = (np.maximum(verdict.agreeing, verdict.contradicting) < -1).view(np.uint8)
    inside = (middles(comparison.reference.core, network.CELL // 2) > 0).view(np.uint8)
    hidden = cv2.bitwise_and(cv2.morphologyEx(hidden, cv2.MORPH_OPEN, _BLOCK), inside)
    cells = verdict.cells_of(edges.points)
    shown = term.expected & (cv2.dilate(hidden, _BLOCK)[cells] == 0)
    # Glare hides a step of colour from its point, and leaves the edge where it is.
    likeness = comparison.likeness[comparison.reference.pixels_of(edges.points)]
    missing = shown & ~term.agreeing & ~(np.isinf(term.offsets) & (likeness > 0.8))
    # A look-alike can be bent until its inner edges nearly fit, but then its rim does not.
    limit = MISSING - 0.3 * float(missing[edges.on_rim].mean())
    missing &= term.bold & (term.strokes_with(missing) >= limit)[edges.strokes]
    return verdict.with_odds((cells[0][missing], cells[1][missing]), CERTAIN)


def _with_depth(verdict: Verdict, ranging: Ranging, aside: float) -> Verdict:
    """Something nearer covers a cell, unless the cell shows the print. Something further cannot.

    Nor is it a cover where the surface itself is in place, and bears detail that it should lack.
    """
    sides, agrees = ranging.sides(verdict.points), verdict.agreeing > 0
    nearer = (sides < 0) & ~agrees
    verdict = replace(verdict, hidden=verdict.hidden | nearer)
    verdict = verdict.with_odds(cv2.dilate((sides < 0).view(np.uint8), _BLOCK) > 0, -CERTAIN)
    # Depth is ragged along the rim, and a little out of register.
    read = cv2.erode(verdict.inside.view(np.uint8), _BLOCK).view(bool) & np.isfinite(sides)
    against = read & (sides != 0) & ~nearer
    if np.count_nonzero(against) > MISSHAPEN * np.count_nonzero(read & ~nearer) + 2:
        return verdict.with_odds(against, CERTAIN)
    foreign = read & (sides == 0) & verdict.reading.foreign
    if np.count_nonzero(foreign) > (OVERPRINTED + aside) * np.count_nonzero(read & ~nearer) + 2:
        return verdict.with_odds(foreign, CERTAIN)
    return verdict


def _glance(scene: Scene, reference: Reference, fit: Fit) -> np.ndarray:
    """The frame's mean colours in cells of half the usual width, over those of the whole."""
    within = slice(MARGIN + 2, -MARGIN - 2, 2)
    colours = scene.colours(fit.warp.project(reference.points[within, within]))
    colours = cv2.copyTo(np.ascontiguousarray(colours), reference.mask[within, within])
    cells = cv2.blur(colours.astype(np.float32), (4, 4))
    brightness = sum(cv2.mean(cells, reference.mask[within, within])) / min(colours.size, 3)
    return cells * np.float32(1 / (brightness + 20))


def _is_unchanged(last: Reading, glance: np.ndarray | None) -> bool:
    if last.age >= LIFETIME or last.glance is None or glance is None:
        return False
    same_kind = last.glance.shape == glance.shape
    return same_kind and cv2.norm(last.glance, glance, cv2.NORM_INF) < UNCHANGED
