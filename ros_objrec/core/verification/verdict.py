"""Is the object really there? One answer for a fresh candidate and for a tracked one."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry.homography import jacobians
from ..placement import Alignment
from .alignment import Comparison, align
from .framing import is_sliver, outgrows_outline
from .patches import PATCH, Patches, level_size, motions, smear_for
from .scene import Scene, Stretch
from .template import LEVELS, Template

FIRST_LEVELS = range(9, 13)  # coarse enough to catch a guess, fine enough to have patches
STEERING = (20, 32)  # the least and the most patches that steer on the way down
GATES = (1.2, 2.5, 3.5)  # the evidence that it takes to go on after each level
SHARPNESS = 0.55  # a finer level that keeps less of the agreement is lost in the frame's blur
CLEAR, CLEAR_PATCHES = 0.6, 80
HOPE, STRIPES = 0.6, 0.7
WHOLE = 0.7  # below this score, what is hidden must be told from what is misaligned

# The unrepeated evidence that an object needs, less this much for each unit of its score.
# docs/recognition.md has what chance reaches.
PROOF, PROOF_BY_SCORE = 9.5, 5.0
# A track is one guess, not the best of thousands, so chance reaches far less.
TRACK_PROOF, TRACK_SCORE = 4.0, 0.3
MAX_DOUBT = 0.04  # the standard error of the corners, in units of the face's size

# Neighbouring patches err together, most of all under blur. These make poses' covariances true.
INFLATION, SHARED_ERROR, BLUR_ERROR, BLURRED = 1.5, 0.015, 1.2, 1.8
TRACE = None


@dataclass(frozen=True, eq=False)
class Guess:
    ideal_from_face: np.ndarray
    focus: np.ndarray  # Nx2 face points near which it holds
    slack: float  # pixels by which it may be off there
    likely: bool = False  # worth a second attempt
    tracked: bool = False  # the object was here a moment ago


@dataclass(frozen=True, eq=False)
class Rejection:
    reason: str
    progress: float = 0.0  # orders rejections by how near they came


@dataclass(frozen=True, eq=False)
class Confirmation:
    alignment: Alignment
    doubted: np.ndarray  # Nx2 face points that were compared and did not agree


def verify(scene: Scene, template: Template, guess: Guess) -> Confirmation | Rejection:
    """Align the picture from coarse to fine, and judge it on the finest level that is sharp."""
    if TRACE is not None: TRACE.append([])
    stretch = scene.stretch(guess.ideal_from_face, guess.focus)
    if not 16 < stretch.size < 1e5:
        return Rejection("its placement is too small or seen from behind")
    top = round(2 * math.log2(stretch.size))  # the level that matches the frame's own pixels
    finest = max(0, (top - template.top_level + 1) // 2)
    forgiving = round(math.log2(guess.slack))
    coarsest = max(forgiving, (top - FIRST_LEVELS[-1] + 1) // 2)
    coarsest = max(finest, min(coarsest, (top - FIRST_LEVELS[0]) // 2))
    # Most true guesses are close, and the object is in plain view: one level of steering will do.
    if guess.tracked or (guess.likely and min(forgiving - 1, coarsest) <= finest + 1):
        judged = _shortcut(scene, template, guess, stretch, min(finest + 1, coarsest), finest)
        if judged is not None:
            return _judge(scene, template, judged, guess.tracked)
    result = _descend(scene, template, guess, stretch, range(coarsest, finest - 1, -1))
    # Fine print, or a small part that shows, may leave nothing to hold on to at coarse levels.
    again = max(finest, min(forgiving, coarsest) - 1)
    if guess.likely and isinstance(result, Rejection) and again < coarsest:
        second = _descend(scene, template, guess, stretch, range(again, finest - 1, -1))
        if isinstance(second, Confirmation) or second.progress > result.progress:
            return second
    return result


def _patches_for(
    scene: Scene, template: Template, ideal_from_face: np.ndarray, stretch: Stretch, octave: int
) -> Patches:
    """The patches that match this octave and lie in the frame."""
    level = round(2 * math.log2(stretch.size)) - 2 * octave
    level = min(max(level, LEVELS[0]), template.top_level)
    patches = template.patches(level, smear_for(stretch.squeeze, stretch.angle))
    if scene.shows_all(ideal_from_face, template.shape.corners):
        return patches
    return patches[scene.shows(ideal_from_face, patches.centres, 2**octave * PATCH / 2)]


def _shortcut(
    scene: Scene, template: Template, guess: Guess, stretch: Stretch, first: int, finest: int
) -> Comparison | None:
    """Steer on one level and judge on the next, if the object is in plain view."""
    coarse = _patches_for(scene, template, guess.ideal_from_face, stretch, first)
    if len(coarse) < 8:
        return None
    steered = align(scene, coarse[: STEERING[1]], guess.ideal_from_face, first, 4)
    if steered.score < CLEAR:
        return None
    fine = _patches_for(scene, template, steered.ideal_from_face, stretch, finest)
    judged = align(scene, fine[:CLEAR_PATCHES], steered.ideal_from_face, finest, 2) if len(fine) else steered
    if judged.score >= CLEAR:
        return judged
    return steered if steered.score >= WHOLE and steered.proves(PROOF) else None


def _descend(
    scene: Scene, template: Template, guess: Guess, stretch: Stretch, octaves: range
) -> Confirmation | Rejection:
    ideal_from_face, focus = guess.ideal_from_face, guess.focus
    best: tuple[Comparison, Patches] | None = None
    for stage, octave in enumerate(octaves):
        patches = _patches_for(scene, template, ideal_from_face, stretch, octave)
        if len(patches) < 3:
            continue
        steering = patches.around(focus, *STEERING)
        found = align(scene, steering, ideal_from_face, octave, 2)
        if not found.settled and found.evidence > HOPE * GATES[min(stage, 2)]:
            found = align(scene, steering, found.ideal_from_face, octave, 1 if stage else 3)
        if TRACE is not None: TRACE[-1].append((stage, round(2 * math.log2(patches.size)), octave, found))
        if found.evidence < GATES[min(stage, 2)] or not found.agreeing.any():
            break
        if best and found.evidence * found.score < SHARPNESS * best[0].evidence * best[0].score:
            break
        ideal_from_face, focus = found.ideal_from_face, steering.centres[found.agreeing]
        best, stretch = (found, patches), scene.stretch(ideal_from_face, focus)
        if not 16 < stretch.size < 1e5:
            return Rejection("its placement is too small or seen from behind")
        if found.score < WHOLE and found.unrepeated_evidence() < STRIPES * GATES[min(stage, 2)]:
            return Rejection("only edges and stripes agree with it", 1.0)
    if best is None or best[0].evidence < GATES[-1]:
        return Rejection("the pixels there do not resemble it")
    judged = _spread(scene, best[1], best[0])
    if TRACE is not None: TRACE[-1].append((-1, round(2 * math.log2(patches.size)), judged.octave, judged))
    return _judge(scene, template, judged, guess.tracked)


def _spread(scene: Scene, patches: Patches, steered: Comparison) -> Comparison:
    """Compare all patches. Of a half-hidden face, fit the part that shows, as far as it reaches."""
    ideal_from_face, octave = steered.ideal_from_face, steered.octave
    judged = align(scene, patches, ideal_from_face, octave, 1)
    if judged.score >= WHOLE:
        return judged
    for _ in range(4):
        # Far from the part that shows, one chance agreement would outweigh all the true ones.
        trusted, before = judged.coherent(), judged.evidence
        if np.count_nonzero(trusted) < 4:
            return align(scene, patches, ideal_from_face, octave, 1, trusted)
        part = patches[trusted][:96]
        ideal_from_face = align(scene, part, ideal_from_face, octave, 3).ideal_from_face
        judged = align(scene, patches, ideal_from_face, octave, 1, trusted)
        if judged.evidence < 1.05 * before:
            break
    return judged


def _judge(
    scene: Scene, template: Template, judged: Comparison, tracked: bool
) -> Confirmation | Rejection:
    agreeing, patches, homography = judged.agreeing, judged.patches, judged.ideal_from_face
    support = patches.centres[agreeing]
    needed = PROOF - PROOF_BY_SCORE * judged.score
    if tracked and judged.score > TRACK_SCORE:
        needed = TRACK_PROOF
    if len(support) < 5 or judged.evidence < needed or not judged.proves(needed):
        return Rejection(f"too few of its patches agree ({judged.score:.0%})", judged.evidence)

    residuals = judged.weights[agreeing] @ np.square(judged.slopes[agreeing]).sum(axis=1)
    variance = INFLATION * residuals / (2 * len(support) - 8) / patches.spacing**2
    spread = cv2.invert(judged.normal, flags=cv2.DECOMP_CHOLESKY)[1] * variance
    reach = PATCH / 2 / patches.size
    xs, ys = support.T.tolist()
    left, top, right, bottom = min(xs) - reach, min(ys) - reach, max(xs) + reach, max(ys) + reach
    anchors = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    moves = motions(np.concatenate([anchors, template.shape.corners]))
    corner_variance = np.vdot(moves[4:] @ spread, moves[4:]) / 4
    if corner_variance > MAX_DOUBT**2 or is_sliver(scene, template.shape, homography):
        return Rejection("too little of it shows to place its outline", judged.evidence)
    if outgrows_outline(scene, template, homography, support, judged.score):
        return Rejection("the part that agrees is printed on something else", judged.evidence)

    moves = (jacobians(homography, anchors) @ moves[:4]).reshape(8, 8)
    mismatch = 1 - float(judged.correlations @ agreeing) / len(support)
    shared = (SHARED_ERROR + BLUR_ERROR * mismatch) * 2**judged.octave
    if judged.octave and patches.size < level_size(template.top_level - 1):  # blur cost a level
        shared *= BLURRED
    covariance = moves @ spread @ moves.T + np.eye(8) * shared**2
    alignment = Alignment(homography, anchors, covariance, support, judged.score)
    return Confirmation(alignment, patches.centres[~agreeing])
