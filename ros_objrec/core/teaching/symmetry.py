"""Moves of a picture that put it on itself: wholly, or for the most part."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry.warp import Homography
from ..imaging.scene import Scene
from ..model.face import Face
from ..model.model import Model
from ..propose.lines.canvas import SIZE, Canvas
from ..refine.alignment import Level, align
from ..refine.coarse_to_fine import fits
from ..refine.hypothesis import Hypothesis

SAME = 0.6  # the score of the moved picture from which a frame might prefer it
REPEATED = 0.8  # the correlation with which the middle of the picture must occur again
MAX_REPEATS = 12
ORDERS = (30, 20, 15, 12, 10, 8, 7, 6, 5, 4, 3, 2)  # tried; those between are within reach
AS_GOOD = 0.85  # of the score that a plain picture gets unturned
_QUARTER = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


def turns_of_print(face: Face) -> np.ndarray:
    """Quarter and half turns of the face, (S, 3, 3)."""
    return _holding(face, face.shape.turns)[0]


def turns_of_shape(model: Model, canvas: Canvas) -> np.ndarray | None:
    """Turns (S, 3, 3) of any order. None if the model fails on its own picture, or is a ring."""
    assert model.edges is not None
    rim = model.edges.colours[0, model.edges.on_rim].mean(axis=1)
    backdrop = max((0, 128, 255), key=lambda grey: np.abs(rim - grey).min(initial=255))
    scene, canvas_from_face = (
        Scene.of(canvas.against(backdrop)),
        np.linalg.inv(canvas.face_from_canvas),
    )
    # Turns are taken with the outline stretched to be round, since a slanted camera does as much.
    moments = cv2.moments(canvas.mask)
    xx, xy, yy, x, y = (moments[k] / moments["m00"] for k in ("mu20", "mu11", "mu02", "m10", "m01"))
    from_round = np.eye(3)
    from_round[:2] = np.column_stack([np.linalg.cholesky([[xx, xy], [xy, yy]]), [x, y]])

    def tried(share: float) -> tuple[float, np.ndarray]:
        rotation = np.vstack([cv2.getRotationMatrix2D((0, 0), 360 * share, 1), [0, 0, 1]])
        start = Homography.of(
            scene.camera, from_round @ rotation @ np.linalg.inv(from_round) @ canvas_from_face
        )
        fit = next(fits(scene, model, Hypothesis(start, None, SIZE / 50)), None)
        return (
            (fit.score, canvas.face_from_canvas @ fit.template.ideal_from_face(fit.warp))
            if fit
            else (0, rotation)
        )

    def turned(share: float) -> np.ndarray | None:
        score, turn = tried(share)
        return turn if score > AS_GOOD * unturned else None

    if (unturned := tried(0)[0]) < SAME:
        return None
    for guess in ORDERS:
        # Alignment slides to the nearest turn that fits, which may be none at all.
        angle = _angle(turned(1 / guess))
        if angle > np.pi / ORDERS[0]:
            order = round(2 * np.pi / angle)
            # Far from no turn at all, to which a ring's own pixels would draw it.
            between = (order // 3 + 0.5) / order
            if abs(_angle(turned(between)) - 2 * np.pi * between) < angle / 4:
                return None  # any turn fits, so there is no pose to find
            turns = [turned(step / order) for step in range(1, order)]
            return np.reshape([turn for turn in turns if turn is not None], (-1, 3, 3))
    return np.empty((0, 3, 3))


def _angle(turn: np.ndarray | None) -> float:
    return 0.0 if turn is None else np.abs(np.angle(np.linalg.eigvals(turn))).max()


def repeats(face: Face) -> np.ndarray:
    """The shortest moves (R, 3, 3), turned or not, by which a pattern repeats."""
    picture = face.picture.thumbnail
    rows, columns = picture.shape
    reach = min(rows, columns) // 4
    middle = picture[
        rows // 2 - reach : rows // 2 + reach, columns // 2 - reach : columns // 2 + reach
    ]
    face_from_pixels = face.shape.face_from_pixels(columns, rows)
    centre = face_from_pixels[:2] @ [columns // 2 - 0.5, rows // 2 - 0.5, 1]
    moves: list[np.ndarray] = []
    for count in range(4 if reach > 3 else 0):
        likeness = cv2.matchTemplate(picture, np.rot90(middle, -count).copy(), cv2.TM_CCOEFF_NORMED)
        peaks = (likeness > REPEATED) & (
            likeness == cv2.dilate(likeness, np.ones((5, 5), np.uint8))
        )
        for y, x in np.argwhere(peaks)[:100].tolist():
            move = np.linalg.matrix_power(_QUARTER, count).copy()
            place = face_from_pixels[:2] @ [x + reach - 0.5, y + reach - 0.5, 1]
            move[:2, 2] = place - move[:2, :2] @ centre
            if all(np.abs(move - other).max() > 0.03 for other in (np.eye(3), *moves)):
                moves.append(move)
    moves.sort(key=lambda move: np.hypot(*move[:2, 2]))
    held = _holding(face, moves[: 2 * MAX_REPEATS])[1][:MAX_REPEATS]
    # A pattern can be stepped both ways. One slight shift alone is chance, on fine texture.
    lone_shift = len(held) == 1 and held[0, 0, 0] > 0.9 and np.abs(held[0, :2, 2]).max() < 0.1
    return held[:0] if lone_shift else held


def _holding(face: Face, moves: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The moves under which the picture agrees with itself: as given, and with exact shifts."""
    thumbnail, number = face.picture.thumbnail, min(12, face.top_level)
    scene, given, exact = Scene.of(thumbnail), [], []
    face_from_pixels, patches = (
        face.shape.face_from_pixels(*thumbnail.shape[::-1]),
        face.patches(number, 0),
    )
    level = Level(scene, face, 0, number, patches, np.arange(len(patches), dtype=np.int32))
    for move in moves:
        fit = align(
            level,
            Homography.of(scene.camera, np.linalg.solve(face_from_pixels, move)),
            level.shown,
            4,
        )
        if fit.patches.evidence > SAME * patches.worth.sum() * patches.spacing:
            found = face_from_pixels @ face.ideal_from_face(fit.warp)
            given.append(move)
            exact.append(np.column_stack([move[:, :2], found[:, 2] / found[2, 2]]))
    return np.reshape(given, (-1, 3, 3)), np.reshape(exact, (-1, 3, 3))
