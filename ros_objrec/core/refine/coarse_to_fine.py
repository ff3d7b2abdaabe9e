"""From a hypothesis to a fit, on ever finer levels for as long as the frame is sharp enough."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..geometry.warp import Warp
from ..imaging.scene import Scene
from ..model.model import Model
from ..model.template import Stretch, Template
from .alignment import Fit, Level, align
from .hypothesis import Hypothesis

FIRST_LEVELS = range(9, 13)  # coarse enough to catch a hypothesis, fine enough to have patches
STEERING = (20, 32)  # the least and the most patches that steer on the way down
GATES = (1.2, 2.5, 3.5)  # the evidence that it takes to go on after each level
PROMISING = 0.6  # the share of that evidence which two steps must reach to earn more steps
UNREPEATED = 0.7  # and the share of it that must not be stripes
AMPLE_EVIDENCE = 5.0  # from which a coarse level may stand in for a blurred fine one
EXACT_SLACK = 1.8  # pixels under which the finest level alone will do
# Scores: of a fit that may have slipped, of a surface in plain view, and of a crisp one.
PARTIAL, CLEAR, CRISP = 0.4, 0.7, 0.9
CLEAR_PATCHES = 80  # which are enough to place a surface in plain view
PLAIN_FLOOR = 0.45  # rooms are full of things that have less of a plain object's edges


def fits(scene: Scene, model: Model, hypothesis: Hypothesis) -> Iterator[Fit]:
    """The fits from each level that is worth starting on, the likeliest and cheapest first."""
    template = hypothesis.template or model.surface.template(hypothesis.warp)
    stretch = _placed(template, hypothesis.warp, hypothesis.focus)[1]
    if not stretch.plausible:
        return
    top = round(2 * math.log2(stretch.size))  # the level that matches the frame's own pixels
    finest = max(0, (top - template.top_level + 1) // 2)
    coarsest = max(finest, (top - FIRST_LEVELS[0]) // 2)
    forgiving = round(math.log2(hypothesis.slack))
    usual = min(max(finest, forgiving, (top - FIRST_LEVELS[-1] + 1) // 2), coarsest)
    # Fine print may leave nothing to hold on to at coarse levels, and rows of print may catch a
    # hypothesis one row off unless it starts coarser still.
    close = min(max(finest + (hypothesis.slack >= EXACT_SLACK), forgiving - 1), usual)
    finer = max(finest, min(forgiving, usual) - 1)
    starts = (close, usual, min(usual + 1, coarsest), finer) if hypothesis.strong else [usual]
    put_off = []
    for start in dict.fromkeys(starts):
        fit = _descend(scene, model, template, hypothesis, range(start, finest - 1, -1))
        if fit is None:
            continue
        needed = CRISP if fit.level.octave > finest else min(CLEAR, hypothesis.enough)
        if start == close < usual and fit.score < needed:
            put_off.append(fit)  # blur or a cover is better placed from the coarser levels
            continue
        if fit.score < PARTIAL and fit.evidence > AMPLE_EVIDENCE:
            # It grew from one corner, and may have lost the rest by a stripe.
            whole = replace(hypothesis, warp=fit.warp, focus=None)
            again = _descend(scene, model, template, whole, range(coarsest, finest - 1, -1))
            fit = again if again and again.score > 1.2 * fit.score else fit
        if fit.score < hypothesis.enough < 1 and fit.score < CLEAR:
            put_off.append(fit)  # a track that does worse than before may have slipped
        else:
            yield fit
    yield from sorted(put_off, key=lambda each: -each.score)


def _placed(template: Template, warp: Warp, focus: np.ndarray | None) -> tuple[np.ndarray, Stretch]:
    """The places of the focus on a template, and its stretch amid those."""
    places = template.places(template.corners if focus is None else focus)
    return places, template.stretch(warp, complex(places.sum()) / len(places))


def _descend(
    scene: Scene, model: Model, template: Template, hypothesis: Hypothesis, octaves: range
) -> Fit | None:
    warp, focus, best = hypothesis.warp, hypothesis.focus, None
    floor, clear = max(hypothesis.floor, PLAIN_FLOOR if model.lines else 0), hypothesis.strong
    for stage, octave in enumerate(octaves):
        places, stretch = _placed(template, warp, focus)
        if not stretch.plausible:
            return None
        level, gate = Level.of(scene, template, warp, stretch, octave), GATES[min(stage, 2)]
        last, whole = octave == octaves[-1], clear and _spans(places)
        # Edges are too easily mistaken to steer by, until all of the surface is roughly in place.
        with_edges = bool(best or whole or (model.lines and _spans(places)))
        if len(level.shown) < 3 and not (with_edges and template.contour):
            continue
        if whole or focus is None:
            steering = level.shown[: CLEAR_PATCHES if last else STEERING[1]]
        else:
            steering = level.patches.around(level.shown, places, *STEERING)
        fit = align(level, warp, steering, 2, with_edges)
        if not fit.settled and fit.evidence > PROMISING * gate and fit.score > PROMISING * floor:
            fit = align(level, fit.warp, steering, 1 if stage else 3, with_edges)
        if fit.evidence < gate or not len(fit.support) or (best and _is_blurred(fit, best)):
            break
        if fit.score < floor or (fit.score < CLEAR and not fit.reaches(UNREPEATED * gate)):
            return None
        if whole and last and fit.score >= min(CLEAR, hypothesis.enough):
            return fit
        warp, focus, best, clear = fit.warp, fit.support, fit, fit.score >= CLEAR
    if best is None or best.evidence < GATES[0 if model.edges else -1]:
        return None
    return (
        _grown(best.level, best.warp) if template.suits(best.warp) or best.score < PARTIAL else best
    )


def _spans(places: np.ndarray) -> bool:
    """Whether these places reach over enough of a template to place the rest."""
    xs, ys = places.real.tolist(), places.imag.tolist()
    return (max(xs) - min(xs)) * (max(ys) - min(ys)) > 0.25


def _is_blurred(finer: Fit, coarser: Fit) -> bool:
    """Whether the coarser level is the better one to go by. Blur pulls the finer one askew."""
    if finer.evidence * finer.score < 0.55 * coarser.evidence * coarser.score:
        return True
    sound = coarser.score > 0.6 and len(coarser.level.shown) > STEERING[0] + 4
    return sound and finer.score < CRISP * coarser.score and coarser.reaches(AMPLE_EVIDENCE)


def _grown(level: Level, warp: Warp) -> Fit:
    """Compare all patches. Of a half-hidden surface, fit the part that shows, as far as it goes."""
    fit = align(level, warp, level.shown, 1)
    if fit.score >= CLEAR:
        return fit if fit.settled else align(level, fit.warp, level.shown, 2)
    for _ in range(4):
        # Far from the part that shows, one chance agreement would outweigh all the true ones.
        trusted, before = fit.patches.coherent(), fit.evidence
        if len(chosen := level.shown[trusted[level.shown]]) >= 4 or fit.edges is not None:
            warp = align(level, warp, chosen[:96], 3).warp
        fit = align(level, warp, level.shown, 1, trusted=trusted)
        if fit.evidence < 1.05 * before:
            break
    return fit


def on_whole(model: Model, fit: Fit) -> Fit:
    """A fit of one view, carried on with all of the object as this camera sees it."""
    template = model.surface.template(fit.warp)
    if not (stretch := template.stretch(fit.warp)).plausible:
        return fit
    octave = max(
        fit.level.octave, (round(2 * math.log2(stretch.size)) - template.top_level + 1) // 2
    )
    return _grown(Level.of(fit.level.scene, template, fit.warp, stretch, octave), fit.warp)
