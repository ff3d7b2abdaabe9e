"""From a guess to a judged alignment, from coarse levels to fine ones.

Fresh candidates and tracked instances take the same way.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..placement import Alignment
from .alignment import Comparison, align
from .patches import PATCH, Patches, smear_for
from .scene import Scene, Stretch
from .template import LEVELS, Template
from .verdict import PROOF, Confirmation, Rejection, judge

FIRST_LEVELS = range(9, 13)  # coarse enough to catch a guess, fine enough to have patches
STEERING = (20, 32)  # the least and the most patches that steer on the way down
GATES = (1.2, 2.5, 3.5)  # the evidence that it takes to go on after each level
HOPE = 0.6  # the share of that evidence which two steps must reach to earn more steps
STRIPES = 0.7  # and the share of it that must be unrepeated
SHARPNESS = 0.55  # a finer level that keeps less of the agreement is lost in the frame's blur
CLEAR = 0.6  # the score of an object in plain view
CLEAR_PATCHES = 80  # which are enough to judge it
STEADY = 1.5  # pixels of a level; a track that is predicted so well needs no steering
AS_BEFORE = 0.8  # if it keeps this share of its score
# A blurred track may take a coarser level if that has so many patches, and the face is so many
# pixels across where it is narrowest.
SOFT_PATCHES, SOFT_BREADTH = 30, 70
WHOLE = 0.7  # below this score, what is hidden must be told from what is misaligned

_IMPLAUSIBLE = Rejection("its placement is too small or seen from behind")


class Past(NamedTuple):
    """What a track knows of an object that was here a moment ago."""

    alignment: Alignment
    surprise: float  # pixels by which the last guess was off


@dataclass(frozen=True, eq=False)
class Guess:
    ideal_from_face: np.ndarray
    focus: np.ndarray  # Nx2 face points near which it holds
    slack: float  # pixels by which it may be off there
    likely: bool = False  # worth a second attempt
    past: Past | None = None

    @property
    def tracked(self) -> bool:
        return self.past is not None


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
    if guess.past and (judged := _as_expected(scene, template, guess, guess.past, stretch, finest)):
        result = judge(scene, template, judged, True)
        if isinstance(result, Confirmation):
            return result
    # Most true guesses are close, and the object is in plain view: one level of steering will do.
    if guess.tracked or (guess.likely and min(forgiving - 1, coarsest) <= finest + 1):
        judged = _shortcut(scene, template, guess, stretch, min(finest + 1, coarsest), finest)
        if judged is not None:
            return judge(scene, template, judged, guess.tracked)
    result = _descend(scene, template, guess, stretch, range(coarsest, finest - 1, -1))
    # Fine print, or a small part that shows, may leave nothing to hold on to at coarse levels,
    # and rows of print may catch a guess one row off unless it starts coarser still.
    finer = max(finest, min(forgiving, coarsest) - 1)
    coarser = min(coarsest + 1, (top - FIRST_LEVELS[0]) // 2)
    for start in (coarser, finer) if guess.likely else ():
        if isinstance(result, Rejection) and start != coarsest and start >= finest:
            again = _descend(scene, template, guess, stretch, range(start, finest - 1, -1))
            if isinstance(again, Confirmation) or again.progress > result.progress:
                result = again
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


def _as_expected(
    scene: Scene, template: Template, guess: Guess, past: Past, stretch: Stretch, finest: int
) -> Comparison | None:
    """One level, for a track in plain view that has been moving as predicted."""
    if past.alignment.score < CLEAR:
        return None
    levels = [(finest, 8)]
    if past.alignment.soft and stretch.size / stretch.squeeze**0.5 > SOFT_BREADTH * 2**finest:
        levels.insert(0, (finest + 1, SOFT_PATCHES))
    for octave, least in levels:
        if past.surprise < STEADY * 2**octave:
            patches = _patches_for(scene, template, guess.ideal_from_face, stretch, octave)
            if len(patches) >= least:
                found = align(scene, patches[:CLEAR_PATCHES], guess.ideal_from_face, octave, 3)
                return found if found.score > max(CLEAR, AS_BEFORE * past.alignment.score) else None
    return None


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
    if len(fine) >= 8:
        judged = align(scene, fine[:CLEAR_PATCHES], steered.ideal_from_face, finest, 2)
        if judged.score >= CLEAR:
            return judged
    enough = steered.evidence > PROOF if guess.tracked else steered.proves(PROOF)
    if steered.score < WHOLE or not enough:
        return None
    # The frame is too blurred for the finer level, so this one has to give the precision.
    return align(scene, coarse[: 2 * CLEAR_PATCHES], steered.ideal_from_face, first, 4)


def _descend(
    scene: Scene, template: Template, guess: Guess, stretch: Stretch, octaves: range
) -> Confirmation | Rejection:
    ideal_from_face, focus = guess.ideal_from_face, guess.focus
    best: tuple[Comparison, Patches] | None = None
    proofs = []
    for stage, octave in enumerate(octaves):
        patches = _patches_for(scene, template, ideal_from_face, stretch, octave)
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
            return Rejection("only edges and stripes agree with it", 1.0)
    if best is None or best[0].evidence < GATES[-1]:
        return Rejection("the pixels there do not resemble it")
    judged = _spread(scene, best[1], best[0])
    return judge(scene, template, judged, guess.tracked, max(proofs[:-1], default=0.0))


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
