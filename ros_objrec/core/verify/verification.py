"""The way of every hypothesis, a track's too: refine it, rule out chance, and check it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..imaging.scene import Scene
from ..model.model import Model
from ..model.view_template import ViewTemplate
from ..refine.alignment import Fit
from ..refine.coarse_to_fine import CLEAR, PARTIAL, PLAIN_FLOOR, fits, on_whole
from ..refine.hypothesis import Hypothesis
from .check import check
from .finding import CONVINCING, SAME_PLACEMENT, Finding, Rejection
from .ranging import Ranging
from .repeats import best_repeat, goes_on

# Evidence counts separate, distinctive things that agree. docs/recognition.md has what chance does.
PROOF = 9.5
SCORE_EVIDENCE = 5.0  # for a score of 1
TRACK_EVIDENCE = 4.0  # a track is one hypothesis, and not the best of thousands
MIN_STROKES = 7.5  # a warp can fit four to anything; fewer count only if they are all there are
MIN_EXPLAINED = 0.55  # a smaller part of a shape without print could be part of many
MIN_PART = 0.25  # of a solid, that must agree
TELLING_SIZE = 64  # pixels across a silhouette, from which its strokes count in full
MAX_ERROR = 0.04  # of the corners, as a share of the size; twice as much for a track
MIN_IN_FRAME, MIN_FRAME_FILLED = 0.3, 0.15  # of the surface, or else of the frame
GOES_ON = "its pattern goes on beyond its outline"
AGAIN = "it has been found there already"
_GRID = np.dstack(np.meshgrid(*[np.linspace(-0.9, 0.9, 10)] * 2)).reshape(-1, 2)


def verify(
    scene: Scene,
    model: Model,
    hypothesis: Hypothesis,
    last: Finding | None = None,
    known: Sequence[Finding] = (),
) -> Finding | Rejection:
    """`last` is what a track found a moment ago, and `known` what this frame has given so far."""
    rejection = Rejection(model, "the pixels there do not resemble it")
    for fit in fits(scene, model, hypothesis):
        # A slip to another repeat of a pattern would have cost a track some of its score.
        may_slip = len(model.repeats) and not (last and fit.score > 0.99 * last.score)
        if may_slip:
            if fit.score > 0.95 and min(goes_on(model, fit), default=False):
                return Rejection(model, GOES_ON, fit.evidence)
            whole = Hypothesis(best_repeat(model, fit), None, 2.0, strong=True)
            fit = next(fits(scene, model, whole), fit)
        if any(_repeats(model, fit, each) for each in known):
            return Rejection(model, AGAIN)
        if not fit.template.suits(fit.warp) and _is_promising(model, fit):
            fit = on_whole(model, fit)
            if any(_repeats(model, fit, each, CONVINCING) for each in known):
                return Rejection(model, AGAIN)
        result = _judged(model, fit, last)
        if may_slip and isinstance(result, Finding) and any(goes_on(model, fit)):
            return Rejection(model, GOES_ON, fit.evidence)
        if isinstance(result, Finding):
            return result
        rejection = max(rejection, result, key=lambda each: each.evidence)
    return rejection


def _repeats(model: Model, fit: Fit, known: Finding, in_doubt: float = 1.0) -> bool:
    """Whether it says the same. A near match stands if it has `in_doubt` of this score."""
    same = known.model is model and known.apart(fit.warp) < SAME_PLACEMENT
    return same and known.score > (in_doubt if known.contradicted else CONVINCING) * fit.score


def _is_promising(model: Model, fit: Fit) -> bool:
    """Whether a fit has come so far that the rest of the object could make up a proof."""
    return sum(_evidence(model, fit)) > PROOF / 2 and fit.score > MIN_PART / 2


def _judged(model: Model, fit: Fit, last: Finding | None) -> Finding | Rejection:
    tracked = last is not None and fit.score > last.score / 2
    by_print, by_shape = _evidence(model, fit)
    needed = PROOF - TRACK_EVIDENCE * tracked
    if (
        isinstance(fit.template, ViewTemplate)
        or by_print + by_shape < needed
        or len(fit.support) < 5
    ):
        return Rejection(model, f"too little of it agrees ({fit.score:.0%})", fit.evidence)
    if fit.outline_error > MAX_ERROR * (1 + tracked) or not _is_in_view(fit):
        return Rejection(model, "too little of it shows to place its outline", fit.evidence)
    ranging = Ranging.of(fit)
    verdict = check(model, fit, ranging, last.verdict.reading if last else None)
    unprinted = by_print < needed * 2 / 3 or fit.patches.evidence < 1
    shown = verdict.explained / CLEAR if tracked and fit.depth else verdict.visible
    if (model.lines or (unprinted and not model.edges)) and (
        shown < MIN_EXPLAINED or (not tracked and fit.score < PLAIN_FLOOR)
    ):
        return Rejection(model, "its outline is there, but too little of its surface", fit.evidence)
    # A solid repeats its logo on every side, so a small part does not tell where the rest is.
    if model.surface.mesh and verdict.explained < MIN_PART and fit.score < MIN_PART:
        return Rejection(model, "only a small part of it agrees", fit.evidence)
    # A side that was never seen may have a part of the print too.
    shell = model.surface.mesh is not None and model.surface.mesh.seen.mean() < CLEAR
    scant = fit.depth is None and (by_print < needed or fit.score < (CLEAR if shell else PARTIAL))
    return Finding(model, fit, ranging, verdict, scant)


def _evidence(model: Model, fit: Fit) -> tuple[float, float]:
    """That of its print, and that of its edges, silhouette and depth."""
    patches, by_shape = fit.patches, fit.edges.evidence if fit.edges else 0.0
    distinct = patches.unrepeated_evidence(32)
    if distinct < PROOF:
        distinct = max(distinct, patches.unrepeated_evidence())
    # A pattern's parts are all alike, but nearly all of them agree only with the pattern itself.
    alike = max(float(patches.credit @ (patches.patches.worth[patches.chosen] > 0.5)) - distinct, 0)
    by_print = distinct + alike * fit.score**8 / 2 + SCORE_EVIDENCE * fit.score
    if fit.edges and fit.edges.contour.error:  # a small silhouette's strokes are mere specks
        by_shape *= min(fit.level.patches.size / TELLING_SIZE, 1)
    if model.lines and fit.edges and fit.evidence < 2.5 * PROOF:
        by_shape *= by_shape >= min(MIN_STROKES, CONVINCING * (fit.edges.edges.strokes.max() + 1))
    return by_print, by_shape + (fit.depth.evidence if fit.depth else 0.0)


def _is_in_view(fit: Fit) -> bool:
    """False if the frame's edge leaves only a strip, which seldom tells variants apart."""
    scene, template = fit.level.scene, fit.template
    if len(fit.level.shown) > len(fit.level.patches) * 0.9 > 0:
        return True
    points = template.on_plane(_GRID * template.shape.half_extent)
    share = float((scene.holds(fit.warp.project(points)) & fit.warp.faces(points)).mean())
    filled = share * fit.stretch.size**2 / (scene.pyramid.rows * scene.pyramid.columns)
    return share >= MIN_IN_FRAME or filled >= MIN_FRAME_FILLED
