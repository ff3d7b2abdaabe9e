"""Moves of a textured picture that put it on itself: wholly, or for the most part."""

from __future__ import annotations

import cv2
import numpy as np

from .alignment import align
from .descent import verify
from .guess import Guess
from .scene import Scene
from .template import Template
from .verdict import Confirmation, Rejection

SAME = 0.6  # the score of the moved picture from which a frame might prefer it
REPEATED = 0.8  # the correlation with which the middle of the picture must occur again
MAX_REPEATS = 12
ROUNDS = 3
UNMOVED = 0.97  # of a track's last score; a slip to another repeat costs more
_QUARTER = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


def symmetries(template: Template) -> np.ndarray:
    """Quarter and half turns of the face, (S, 3, 3)."""
    quarters = (1, 2, 3) if abs(template.shape.aspect - 1) < 0.05 else (2,)
    return _holding(template, [np.linalg.matrix_power(_QUARTER, count) for count in quarters])


def repeats(template: Template) -> np.ndarray:
    """The shortest moves (R, 3, 3), turned or not, by which a pattern repeats."""
    picture = template.thumbnail
    rows, columns = picture.shape
    reach = min(rows, columns) // 4
    middle = picture[
        rows // 2 - reach : rows // 2 + reach, columns // 2 - reach : columns // 2 + reach
    ]
    face_from_pixels = template.shape.face_from_pixels(columns, rows)
    centre = face_from_pixels[:2] @ [columns // 2 - 0.5, rows // 2 - 0.5, 1]
    moves = []
    for count in range(4 if reach > 3 else 0):
        likeness = cv2.matchTemplate(picture, np.rot90(middle, -count).copy(), cv2.TM_CCOEFF_NORMED)
        peaks = (likeness > REPEATED) & (
            likeness == cv2.dilate(likeness, np.ones((5, 5), np.uint8))
        )
        for y, x in np.argwhere(peaks)[:100].tolist():
            move = np.linalg.matrix_power(_QUARTER, count).copy()
            place = face_from_pixels[:2] @ [x + reach - 0.5, y + reach - 0.5, 1]
            move[:2, 2] = place - move[:2, :2] @ centre
            if count or np.abs(move[:2, 2]).max() > 0.03:
                moves.append(move)
    moves.sort(key=lambda move: np.hypot(*move[:2, 2]))
    held = _holding(template, moves[: 2 * MAX_REPEATS])[:MAX_REPEATS]
    # A pattern can be stepped both ways. One slight shift alone is chance, on fine texture.
    lone_shift = len(held) == 1 and held[0, 0, 0] == 1 and np.abs(held[0, :2, 2]).max() < 0.1
    return held[:0] if lone_shift else held


def verify_among_repeats(
    scene: Scene, template: Template, guess: Guess, moves: np.ndarray
) -> Confirmation | Rejection:
    """`verify`; and for a pattern, again wherever a repeat fits better, until none does."""
    result = latest = verify(scene, template, guess)
    usual = guess.past.alignment.score if guess.past else np.inf
    if isinstance(result, Confirmation) and result.alignment.score > UNMOVED * usual:
        return result
    for _ in range(ROUNDS if len(moves) else 0):
        # Placed some repeats off, it agrees in part, and proves little.
        fit = latest.alignment if isinstance(latest, Confirmation) else latest.unproven
        best = None if fit is None else _better_repeat(scene, template, fit.ideal_from_face, moves)
        if best is None:
            break
        latest = verify(scene, template, Guess(best, template.shape.corners / 2, 2.0, likely=True))
        result = latest if isinstance(latest, Confirmation) else result
    return result


def _better_repeat(
    scene: Scene, template: Template, ideal_from_face: np.ndarray, moves: np.ndarray
) -> np.ndarray | None:
    """Step from one repeat of a pattern to the next, for as long as more of the picture agrees."""
    size = scene.stretch(ideal_from_face, np.zeros((1, 2))).size
    if size < 16:
        return None
    octave = max(0, int(np.log2(size / 64)))
    patches = template.patches(min(round(2 * np.log2(size)) - 2 * octave, template.top_level), 0)
    first = best = align(scene, patches, ideal_from_face, octave, 1)
    for _ in range(12):
        starts = best.ideal_from_face @ moves
        others = [align(scene, patches, start / start[2, 2], octave, 2) for start in starts]
        other = max(others, key=lambda each: each.evidence)
        if other.evidence < 1.01 * best.evidence:
            break
        best = other
    return None if best is first else best.ideal_from_face


def _holding(template: Template, moves: list[np.ndarray]) -> np.ndarray:
    thumbnail, patches = template.thumbnail, template.patches(min(12, template.top_level), 0)
    scene = Scene.of(thumbnail)
    pixels_from_face = np.linalg.inv(template.shape.face_from_pixels(*thumbnail.shape[::-1]))
    held = [
        move
        for move in moves
        if len(patches) and align(scene, patches, pixels_from_face @ move, 0, 4).score > SAME
    ]
    return np.reshape(held, (-1, 3, 3))
