"""The turns after which verification cannot tell a picture from itself."""

from __future__ import annotations

import cv2
import numpy as np

from .alignment import Frame
from .canvas import SIZE, Canvas
from .light import GREY
from .model import LineModel
from .verification import verify

ORDERS = (30, 20, 15, 12, 10, 8, 7, 6, 5, 4, 3, 2)  # tried; those between are within reach
AS_GOOD = 0.85  # of the score that the picture gets unturned
REACH = 0.06  # object sizes; a picture is seldom cropped quite evenly


def find_symmetries(model: LineModel, canvas: Canvas) -> np.ndarray | None:
    """Sx3x3 face-to-face maps, or None if the model fails on its own picture or is a ring."""
    rim = model.edge_colours[0, model.edge_on_rim] @ GREY
    background = max((0, 128, 255), key=lambda grey: np.abs(rim - grey).min(initial=255))
    frame, canvas_from_face = (
        Frame(canvas.against(background), None),
        np.linalg.inv(canvas.face_from_canvas),
    )
    unturned = verify(frame, model, canvas_from_face, 3.0)
    if unturned is None:
        return None
    # Turns are taken with the outline stretched to be round, since a slanted camera does as much.
    moments = cv2.moments(canvas.mask)
    xx, xy, yy, x, y = (moments[k] / moments["m00"] for k in ("mu20", "mu11", "mu02", "m10", "m01"))
    from_round = np.eye(3)
    from_round[:2] = np.column_stack([np.linalg.cholesky([[xx, xy], [xy, yy]]), [x, y]])

    def turned(share: float) -> np.ndarray | None:
        rotation = np.vstack([cv2.getRotationMatrix2D((0, 0), 360 * share, 1), [0, 0, 1]])
        start = from_round @ rotation @ np.linalg.inv(from_round) @ canvas_from_face
        found = verify(frame, model, start, REACH * SIZE)
        if found is None or found.score < AS_GOOD * unturned.score:
            return None
        return canvas.face_from_canvas @ found.ideal_from_face

    for guess in ORDERS:
        # Alignment slides to the nearest turn that fits, which may be none at all.
        angle = _angle(turned(1 / guess))
        if angle > np.pi / ORDERS[0]:
            order = round(2 * np.pi / angle)
            if 0.25 < _angle(turned(0.5 / order)) / angle < 0.75:
                return None  # any turn fits, so there is no pose to find
            turns = [turned(step / order) for step in range(1, order)]
            return np.reshape([turn for turn in turns if turn is not None], (-1, 3, 3))
    return np.empty((0, 3, 3))


def _angle(turn: np.ndarray | None) -> float:
    return 0.0 if turn is None else np.abs(np.angle(np.linalg.eigvals(turn))).max()
