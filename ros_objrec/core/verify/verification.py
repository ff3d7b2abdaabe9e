"""The way of every hypothesis: align it, rule out chance, and judge the surface."""

from __future__ import annotations

import numpy as np

from ..geometry.rigid_warp import RigidWarp
from ..imaging.scene import Scene
from ..model.model import Model
from .aligner import Fit
from .coarse_to_fine import CLEAR, fits
from .finding import CONVINCING, Finding, Rejection
from .holding import depth_agreement, held
from .hypothesis import Hypothesis
from .judgement import judge
from .repeats import best_repeat, goes_on
from .solids import (
    HELD_SCORE,
    RigidAlignment,
    held_alignment,
    in_best_view,
    rigid_alignment,
    unmirrored,
)
from .uncertainty import alignment_of

# The unrepeated evidence that an object needs, less this much for each unit of its score.
# docs/recognition.md has what chance reaches.
PROOF, PROOF_BY_SCORE = 9.5, 5.0
# A track is one hypothesis, not the best of thousands, so chance reaches far less.
TRACK_PROOF, TRACK_SCORE = 4.0, 0.3
UNMOVED = 0.99  # of its last score; a slip to another repeat of a pattern costs more
SEAMLESS = 0.95  # the score from which a pattern that goes on all round is not stepped
GOES_ON = "its pattern goes on beyond its outline"
KEPT = 0.5  # of its last score; a steeper fall may mean another object
# The standard error of the corners, in units of the face's size. A track may pass through views so
# steep that this is a pixel or two, and its covariance then says so.
MAX_ERROR, TRACK_ERROR = 0.04, 0.08
BY_PRINT = 0.3  # the score under which a solid's track leans on its shape too
MIN_IN_FRAME, MIN_FRAME_FILLED = 0.3, 0.15  # of the face, or else of the frame
ENOUGH_STROKES = 7.5  # a warp can fit four to anything; fewer than this count only if they are all
PLAIN_IN_VIEW = 0.55  # a smaller part of a plain object could be part of many
_GRID = np.dstack(np.meshgrid(*[np.linspace(-0.9, 0.9, 10)] * 2)).reshape(-1, 2)


def verify(
    scene: Scene, model: Model, hypothesis: Hypothesis, past: Finding | None = None
) -> Finding | Rejection:
    """`past` is what a track found of this model a moment ago."""
    rejection = Rejection(model, "the pixels there do not resemble it")
    for fit in fits(scene, model, hypothesis):
        may_slip = len(model.repeats) and not (past and fit.score > UNMOVED * past.score)
        if may_slip and fit.score > SEAMLESS and min(goes_on(scene, model, fit), default=False):
            return Rejection(model, GOES_ON, fit.evidence)
        if may_slip:
            warp = best_repeat(scene, model, fit.warp)
            whole = Hypothesis(warp, model.shape.corners, 2.0, strong=True)
            fit = next(fits(scene, model, whole), fit)
        proven = _is_proven(model, fit, past)
        if proven and model.body:
            fit, others = unmirrored(scene, model, fit)
            return _solid(scene, *in_best_view(scene, model, fit), others, past)
        if proven:
            if may_slip and any(goes_on(scene, model, fit)):
                return Rejection(model, GOES_ON, fit.evidence)
            alignment, error = alignment_of(fit, model.template)
            if error < (TRACK_ERROR if past else MAX_ERROR) and _is_in_view(scene, model, fit):
                verdict = judge(scene, model, fit, past.verdict if past else None)
                if model.lines is None or verdict.in_view > PLAIN_IN_VIEW:
                    return Finding(model, fit.warp, alignment, fit.doubted, verdict)
            reason = "too little of it shows to place its outline"
        else:
            reason = f"too little of it agrees ({fit.score:.0%})"
        if fit.evidence > rejection.evidence:
            rejection = Rejection(model, reason, fit.evidence)
    return rejection


def follow_solid(
    scene: Scene, model: Model, warp: RigidWarp, slack: float, past: Finding
) -> Finding | Rejection:
    """A track of a solid passes from view to view as it turns."""
    body = model.body
    assert body is not None
    model = body.best_view(warp.eye, model)
    assert model.shape.surface is not None
    warp = warp.through(model.shape.surface)
    fit, seen = None, past.alignment
    in_doubt = seen.others if isinstance(seen, RigidAlignment) else ()
    if len(warp.facing) and past.score > HELD_SCORE:
        fit = next(fits(scene, model, Hypothesis(warp, warp.facing, slack, strong=True)), None)
    if fit and fit.score > BY_PRINT and _is_proven(model, fit, None):
        fit, others = unmirrored(scene, model, fit) if in_doubt else (fit, ())
        return _solid(scene, model, fit, others, past)
    if isinstance(past.warp, RigidWarp):  # it may have stopped, and shape cannot catch up far
        warp = max(warp, warp.at(past.warp.pose), key=lambda each: depth_agreement(scene, each))
    fit = held(scene, model, warp, slack, body.cloud(warp.eye))
    if fit is None:
        return Rejection(model, "neither its print nor its shape is where it was expected")
    # What is turned away says nothing new of a name.
    return Finding(model, fit.warp, held_alignment(fit, body, in_doubt), fit.doubted, past.verdict)


def _solid(
    scene: Scene, model: Model, fit: Fit, others: tuple[np.ndarray, ...], past: Finding | None
) -> Finding | Rejection:
    assert model.body is not None
    alignment, error = rigid_alignment(fit, model.body, others)
    if error > (TRACK_ERROR if past else MAX_ERROR):
        return Rejection(model, "too little of it shows to place its outline", fit.evidence)
    if past and not past.contradicted and fit.score < CLEAR:
        verdict = past.verdict  # turning away looks much like another print
    else:
        verdict = judge(scene, model, fit, past.verdict if past and past.model is model else None)
    return Finding(model, fit.warp, alignment, fit.doubted, verdict)


def _is_proven(model: Model, fit: Fit, past: Finding | None) -> bool:
    if len(fit.support) < 5:
        return False
    if past is not None and fit.score > max(CONVINCING, UNMOVED * past.score):
        return True
    if past is not None and fit.score > max(TRACK_SCORE, KEPT * past.score):
        # Steep views smear the patches into a few like stripes, which must not end a track.
        return fit.proves(TRACK_PROOF) or fit.evidence * fit.score**2 > PROOF / 4
    # A pattern's corners are all alike, but nearly all of many agree only with the pattern itself.
    patches = fit.patches.patches
    corners = fit.patches.credit[patches.worth > 0.5].sum() * patches.spacing
    needed = PROOF - PROOF_BY_SCORE * fit.score
    if model.lines and fit.edges and fit.evidence < 2.5 * PROOF:
        enough = min(ENOUGH_STROKES, CONVINCING * (fit.edges.edges.strokes.max() + 1))
        needed += fit.edges.evidence * (fit.edges.evidence < enough)
    return (fit.score > 0.9 and corners > 2.5 * PROOF) or fit.proves(needed)


def _is_in_view(scene: Scene, model: Model, fit: Fit) -> bool:
    """False if the frame's edge leaves only a strip, which seldom tells variants apart."""
    if scene.shows_all(fit.warp, model.shape.corners):
        return True
    share = float(scene.shows(fit.warp, _GRID * model.shape.half_extent).mean())
    area = share * fit.warp.stretch(fit.support).size ** 2
    return (
        share >= MIN_IN_FRAME
        or area >= MIN_FRAME_FILLED * scene.pyramid.rows * scene.pyramid.columns
    )
