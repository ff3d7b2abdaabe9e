"""From a hypothesis to a fit, on ever finer levels for as long as the frame is sharp enough."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..imaging.scene import Scene
from ..model.model import Appearance
from ..model.patches import Patches
from .aligner import Fit, align
from .hypothesis import Hypothesis
from .patch_term import patches_for

FIRST_LEVELS = range(9, 13)  # coarse enough to catch a hypothesis, fine enough to have patches
STEERING = (20, 32)  # the least and the most patches that steer on the way down
GATES = (1.2, 2.5, 3.5)  # the evidence that it takes to go on after each level
HOPE = 0.6  # the share of that evidence which two steps must reach to earn more steps
STRIPES = 0.7  # and the share of it that must be unrepeated
SHARPNESS = 0.55  # a finer level that keeps less of the agreement is lost in the frame's blur
# So is one that keeps less than this share of a clear score, if the coarser level has enough
# patches and evidence to take its place.
SHARP, AMPLE_SCORE, AMPLE_PATCHES, AMPLE_EVIDENCE = 0.9, 0.6, 25, 5.0
EXACT = 1.8  # pixels of slack under which the finest level alone will do
CLEAR = 0.7  # the score of a face in plain view
CRISP = 0.9  # and of one that no coarser level would show better
CLEAR_PATCHES = 80  # which are enough to place it
PARTLY = 0.4  # a lower score may be a fit that has slipped
THIN = 16  # patches; a level with fewer is too coarse for the limbs of a solid
PLAIN_FLOOR = 0.45  # rooms are full of things that have less of a plain object's edges


def fits(scene: Scene, model: Appearance, hypothesis: Hypothesis) -> Iterator[Fit]:
    """The fits from each level that is worth starting on, the likeliest and cheapest first."""
    size = hypothesis.warp.stretch(hypothesis.focus)
    if not size.plausible:
        return
    top = round(2 * math.log2(size.size))  # the level that matches the frame's own pixels
    finest = max(0, (top - model.template.top_level + 1) // 2)
    coarsest = max(finest, (top - FIRST_LEVELS[0]) // 2)
    forgiving = round(math.log2(hypothesis.slack))
    usual = min(max(finest, forgiving, (top - FIRST_LEVELS[-1] + 1) // 2), coarsest)
    # Fine print may leave nothing to hold on to at coarse levels, and rows of print may catch a
    # hypothesis one row off unless it starts coarser still.
    close = min(max(finest + (hypothesis.slack >= EXACT), forgiving - 1), usual)
    finer = max(finest, min(forgiving, usual) - 1)
    starts: tuple[int, ...] = (
        (close, usual, min(usual + 1, coarsest), finer) if hypothesis.strong else (usual,)
    )
    if model.shape.surface and hypothesis.strong:  # much of it is aslant, so it is seldom crisp
        starts, close = (close if hypothesis.slack < EXACT else usual, *starts[1:]), -1
    put_off = []
    for start in dict.fromkeys(starts):
        fit = _descend(scene, model, hypothesis, range(start, finest - 1, -1))
        if fit is None:
            continue
        if start == close < usual and fit.score < (
            CRISP if fit.octave > finest else min(CLEAR, hypothesis.enough)
        ):
            put_off.append(fit)  # blur or a cover is better placed from the coarser levels
            continue
        if fit.score < PARTLY and fit.evidence > AMPLE_EVIDENCE and not model.shape.surface:
            # It grew from one corner, and may have lost the rest by a stripe.
            whole = replace(hypothesis, warp=fit.warp, focus=np.vstack([fit.doubted, fit.support]))
            again = _descend(scene, model, whole, range(coarsest, finest - 1, -1))
            fit = again if again and again.score > 1.2 * fit.score else fit
        yield fit
    yield from put_off


def _descend(scene: Scene, model: Appearance, hypothesis: Hypothesis, octaves: range) -> Fit | None:
    warp, focus = hypothesis.warp, hypothesis.focus
    best: tuple[Fit, Patches] | None = None
    floor = max(hypothesis.floor, PLAIN_FLOOR if model.lines else 0)
    whole = hypothesis.strong and _spans(focus)
    for stage, octave in enumerate(octaves):
        stretch, gate = warp.stretch(focus), GATES[min(stage, 2)]
        if not stretch.plausible:
            return None
        patches = patches_for(scene, model.template, warp, stretch, octave)
        # Edges are too easily mistaken to steer by, until all of the face is roughly in place.
        edges = model.edges if best or whole or (model.lines and _spans(focus)) else None
        last = octave == octaves[-1]
        if len(patches) < (THIN if model.shape.surface and not last else 3) and edges is None:
            continue
        if whole:
            steering = patches[: CLEAR_PATCHES if last else STEERING[1]]
        else:
            steering = patches.around(focus, *STEERING)
        fit = align(scene, steering, edges, warp, octave, 2)
        if not fit.settled and fit.evidence > HOPE * gate and fit.score > HOPE * floor:
            fit = align(scene, steering, edges, fit.warp, octave, 1 if stage else 3)
        if fit.evidence < gate or not len(fit.support) or (best and _is_blurred(fit, *best)):
            break
        if fit.score < floor or (fit.score < CLEAR and not fit.proves(STRIPES * gate)):
            return None
        if whole and last and fit.score >= min(CLEAR, hypothesis.enough):
            return fit
        warp, focus, best = fit.warp, fit.support, (fit, patches)
        whole = fit.score >= CLEAR and _spans(focus)
    if best is None or best[0].evidence < GATES[0 if model.edges else -1]:
        return None
    return grown(scene, model, *best)


def _spans(places: np.ndarray) -> bool:
    """Whether these face points reach over enough of the face to place the rest."""
    xs, ys = places.T.tolist()
    return (max(xs) - min(xs)) * (max(ys) - min(ys)) > 0.25


def _is_blurred(finer: Fit, coarser: Fit, patches: Patches) -> bool:
    """Whether the coarser level is the better one to go by. Blur pulls the finer one askew."""
    if finer.evidence * finer.score < SHARPNESS * coarser.evidence * coarser.score:
        return True
    if coarser.score < AMPLE_SCORE or finer.score > SHARP * coarser.score:
        return False
    return len(patches) >= AMPLE_PATCHES and coarser.proves(AMPLE_EVIDENCE)


def grown(scene: Scene, model: Appearance, steered: Fit, patches: Patches) -> Fit:
    """Compare all patches. Of a half-hidden face, fit the part that shows, as far as it reaches."""
    warp, octave, edges = steered.warp, steered.octave, model.edges
    fit = align(scene, patches, edges, warp, octave, 1)
    if fit.score >= CLEAR:
        return fit if fit.settled else align(scene, patches, edges, fit.warp, octave, 2)
    for _ in range(4):
        # Far from the part that shows, one chance agreement would outweigh all the true ones.
        trusted, before = fit.patches.coherent(), fit.evidence
        if np.count_nonzero(trusted) >= 4 or edges is not None:
            warp = align(scene, patches[trusted][:96], edges, warp, octave, 3).warp
        fit = align(scene, patches, edges, warp, octave, 1, trusted)
        if fit.evidence < 1.05 * before:
            break
    return fit
