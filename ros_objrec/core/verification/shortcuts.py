"""Objects in plain view need one or two levels. None means that it takes the full descent."""

from __future__ import annotations

from .alignment import Comparison, align
from .guess import Guess, Past, patches_for
from .scene import Scene, Stretch
from .template import Template
from .verdict import PROOF

STEERING = (20, 32)  # the least and the most patches that steer on the way down
CLEAR = 0.6  # the score of an object in plain view
CLEAR_PATCHES = 80  # which are enough to judge it
STEADY = 1.5  # pixels of a level; a track that is predicted so well needs no steering
AS_BEFORE = 0.8  # if it keeps this share of its score
# A blurred track may take a coarser level if that has so many patches, and the face is so many
# pixels across where it is narrowest.
SOFT_PATCHES, SOFT_BREADTH = 30, 70
# A level that keeps less than this share of a coarser one's score is blurred. That one takes its
# place if it has so many patches and so much unrepeated evidence.
SHARP, AMPLE_PATCHES, AMPLE_EVIDENCE = 0.9, 25, 5.0
CRISP = 0.9  # the score of a level that needs no comparison with a coarser one
WHOLE = 0.7  # below this score, what is hidden must be told from what is misaligned


def is_blurred(finer: Comparison, coarser: Comparison) -> bool:
    """Whether the coarser level is the better one to judge by. Blur pulls the finer one askew."""
    if coarser.score < CLEAR or finer.score > SHARP * coarser.score:
        return False
    return len(coarser.patches) >= AMPLE_PATCHES and coarser.proves(AMPLE_EVIDENCE)


def as_expected(
    scene: Scene, template: Template, guess: Guess, past: Past, stretch: Stretch, finest: int
) -> Comparison | None:
    """One level, for a track in plain view that has been moving as predicted."""
    if past.alignment.score < CLEAR:
        return None
    levels = [(finest, 8)]
    if past.alignment.soft and stretch.breadth > SOFT_BREADTH * 2**finest:
        levels.insert(0, (finest + 1, SOFT_PATCHES))
    for octave, least in levels:
        if past.surprise < STEADY * 2**octave:
            patches = patches_for(scene, template, guess.ideal_from_face, stretch, octave)
            if len(patches) >= least:
                found = align(scene, patches[:CLEAR_PATCHES], guess.ideal_from_face, octave, 3)
                return found if found.score > max(CLEAR, AS_BEFORE * past.alignment.score) else None
    return None


def in_two_levels(
    scene: Scene, template: Template, guess: Guess, stretch: Stretch, first: int, finest: int
) -> Comparison | None:
    """Steer on one level and judge on the next, if the object is in plain view."""
    coarse = patches_for(scene, template, guess.ideal_from_face, stretch, first)
    if len(coarse) < 8:
        return None
    steered = align(scene, coarse[: STEERING[1]], guess.ideal_from_face, first, 4)
    if steered.score < CLEAR:
        return None
    fine = patches_for(scene, template, steered.ideal_from_face, stretch, finest)
    if len(fine) >= 8:
        judged = align(scene, fine[:CLEAR_PATCHES], steered.ideal_from_face, finest, 2)
        if judged.score >= CLEAR and not is_blurred(judged, steered):
            return judged
    enough = steered.evidence > PROOF if guess.tracked else steered.proves(PROOF)
    if steered.score < (WHOLE if guess.tracked else CRISP) or not enough:
        return None
    # The frame is too blurred for the finer level, so this one has to give the precision.
    return align(scene, coarse[: 2 * CLEAR_PATCHES], steered.ideal_from_face, first, 4)
