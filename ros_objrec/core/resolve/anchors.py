"""A face's homography as four points of the object, with the errors of alignment and picture."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

import cv2
import numpy as np

from ..api.records import Size
from ..geometry.warp import Homography
from ..model.box import object_from_face
from ..refine.planar import AnchorTerm
from ..refine.terms import point_rows
from .placement import Placement

CROP_ERROR = (
    0.015  # how far a corner that was cropped or marked by hand is off, in face coordinates
)


class Cover(Enum):
    """How a picture covers its face."""

    EXACT = "exactly"
    CROPPED = "shifted, stretched or sheared"
    MARKED = "with each corner off on its own"


def anchors_of(face: Placement) -> np.ndarray:
    """Four model points around the part that was seen."""
    xs, ys, _ = face.support.T.tolist()
    left, top, right, bottom = min(xs) - 0.02, min(ys) - 0.02, max(xs) + 0.02, max(ys) + 0.02
    return np.array([[left, top, 0], [right, top, 0], [right, bottom, 0], [left, bottom, 0]])


def is_straightened(face: Placement) -> bool:
    """Whether the face was taught by four corners, and not as an upright rectangle."""
    (_, b, _), (d, _, _), (g, h, _) = face.shape.face_from_taught.tolist()
    return max(abs(b), abs(d), abs(g), abs(h)) > 1e-9


def anchor_term(faces: Sequence[Placement], size: Size, cover: Cover = Cover.EXACT) -> AnchorTerm:
    rows, whitening = [], np.zeros((8 * len(faces), 8 * len(faces)))
    for number, face in enumerate(faces):
        anchors, mapping = anchors_of(face), object_from_face(size, face.shape)
        points = anchors[:, :2] @ mapping[:, :2].T + mapping[:, 2]
        rows.append(point_rows(points, face.warp.ideal(anchors), 1.0))
        moves = face.warp.jacobian(anchors).reshape(8, 8)
        covariance = moves @ _step_covariance(face, cover) @ moves.T + 1e-8 * np.eye(8)
        block = slice(8 * number, 8 * number + 8)
        whitening[block, block] = cv2.invert(np.linalg.cholesky(covariance))[1]
    return AnchorTerm(np.vstack(rows), whitening)


def _step_covariance(face: Placement, cover: Cover) -> np.ndarray:
    covariance, taught = cv2.invert(face.information, flags=cv2.DECOMP_CHOLESKY)[1], face.shape
    covariance[4, 4] += taught.deviations.aspect**2  # the width is given, so it is the height's
    if cover is not Cover.EXACT:
        covariance += CROP_ERROR**2 * np.diag([1, 1, 0.25, 1, 1, 0.25, 0, 0])
    if error := np.hypot(taught.deviations.outline, CROP_ERROR * (cover is Cover.MARKED)):
        corners = np.column_stack([taught.corners, np.zeros(4)])
        steps = np.linalg.inv(
            Homography(face.warp.camera, np.eye(3)).jacobian(corners).reshape(8, 8)
        )
        covariance += error**2 * steps @ steps.T
    return covariance
