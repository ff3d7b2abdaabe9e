"""From a guess to a judged alignment, from coarse levels to fine ones.

Fresh candidates and tracked instances take the same way.
"""

from __future__ import annotations

import math

import numpy as np

from .alignment import Comparison, align
from .guess import Guess, patches_for
from .patches import Patches
from .scene import Scene, Stretch
from .shortcuts import STEERING, WHOLE, as_expected, in_two_levels, is_blurred
from .template import Template
from .verdict import Confirmation, Rejection, judge

FIRST_LEVELS = range(9, 13)  # coarse enough to catch a guess, fine enough to have patches
GATES = (1.2, 2.5, 3.5)  # the evidence that it takes to go on after each level
HOPE = 0.6  # the share of that evidence which two steps must reach to earn more steps
STRIPES = 0.7  # and the share of it that must be unrepeated
SHARPNESS = 0.55  # a finer level that keeps less of the agreement is lost in the frame's blur
PARTLY = 0.4  # a lower score earns a second descent, which must raise it by BETTER to count
BETTER = 1.2

_IMPLAUSIBLE = Rejection("its placement is too small or seen from behind")


def verify(scene: Scene, template: Template, guess: Guess) -> Confirmation | Rejection:
    """Align the picture from coarse to fine, and judge it on the finest level that is sharp."""
    stretch = scene.stretch(guess.ideal_from_face, guess.focus)
    if not stretch.plausible:
        return _IMPLAUSIBLE
    top = round(2 * math.log2(stretch.size))  # the level that matches the frame's own pixels
    finest = max(0, (top - template.top_level + 1) // 2)
    forgiving = round(math.log2(guess.slack))
    coarsest = max(forgiving, (top - FIRST_LEVELS[-1] + 1) // 2)
    coarsest = max(finest, min(coarsest, (top - FIRST_LEVELS[0]) // 2))
    if guess.past and (judged := as_expected(scene, template, guess, guess.past, stretch, finest)):
        result = judge(scene, template, judged, guess.past)
        if isinstance(result, Confirmation):
            return result
    # Most true guesses are close, and the object is in plain view: one level of steering will do.
    if guess.tracked or (guess.likely and min(forgiving - 1, coarsest) <= finest + 1):
        judged = in_two_levels(scene, template, guess, stretch, min(finest + 1, coarsest), finest)
        if judged is not None:
            return judge(scene, template, judged, guess.past)
    result = _descend(scene, template, guess, stretch, range(coarsest, finest - 1, -1))
    if guess.tracked and isinstance(result, Rejection) and result.progress and coarsest > finest:
        # Blur may leave the finest level too much to pass it over, and too little to judge by.
        blurred = _descend(scene, template, guess, stretch, range(coarsest, finest, -1))
        result = blurred if isinstance(blurred, Confirmation) else result
    # Fine print, or a small part that shows, may leave nothing to hold on to at coarse levels,
    # and rows of print may catch a guess one row off unless it starts coarser still.
    finer = max(finest, min(forgiving, coarsest) - 1)
    coarser = min(coarsest + 1, (top - FIRST_LEVELS[0]) // 2)
    for start in (coarser, finer) if guess.likely else ():
        if isinstance(result, Rejection) and start != coarsest and start >= finest:
            again = _descend(scene, template, guess, stretch, range(start, finest - 1, -1))
            if isinstance(again, Confirmation) or again.progress > result.progress:
                result = again
    if isinstance(result, Rejection) or guess.tracked or result.alignment.score >= PARTLY:
        return result
    # A fit that grew from one corner may have slipped by a stripe further out, and lost the rest.
    seen = result.alignment
    whole = Guess(seen.ideal_from_face, np.concatenate([result.doubted, seen.support]), guess.slack)
    start = max(finest, (top - FIRST_LEVELS[0]) // 2)
    again = _descend(scene, template, whole, stretch, range(start, finest - 1, -1))
    better = isinstance(again, Confirmation) and again.alignment.score > BETTER * seen.score
    return again if better else result


def _descend(
    scene: Scene, template: Template, guess: Guess, stretch: Stretch, octaves: range
) -> Confirmation | Rejection:
    ideal_from_face, focus = guess.ideal_from_face, guess.focus
    best: tuple[Comparison, Patches] | None = None
    proofs = []
    for stage, octave in enumerate(octaves):
        patches = patches_for(scene, template, ideal_from_face, stretch, octave)
        if len(patches) < 3:
            continue
        steering = patches.around(focus, *STEERING)
        found = align(scene, steering, ideal_from_face, octave, 2)
        if not found.settled and found.evidence > HOPE * GATES[min(stage, 2)]:
            found = align(scene, steering, found.ideal_from_face, octave, 1 if stage else 3)
        if found.evidence < GATES[min(stage, 2)] or not found.agreeing.any():
            break
        if best and found.evidence * found.score < SHARPNESS * best[0].evidence * best[0].score:
            break
        if best and is_blurred(found, best[0]):
            break
        ideal_from_face, focus = found.ideal_from_face, steering.centres[found.agreeing]
        best, stretch = (found, patches), scene.stretch(ideal_from_face, focus)
        if not stretch.plausible:
            return _IMPLAUSIBLE
        proofs.append(found.unrepeated_evidence())
        if (
            not guess.tracked
            and found.score < WHOLE
            and proofs[-1] < STRIPES * GATES[min(stage, 2)]
        ):
            return Rejection("only edges and stripes agree with it", 1.0, found)
    if best is None or best[0].evidence < GATES[-1]:
        return Rejection("the pixels there do not resemble it")
    judged = _spread(scene, best[1], best[0])
    return judge(scene, template, judged, guess.past, max(proofs[:-1], default=0.0))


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
