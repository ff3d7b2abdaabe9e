"""What a click or a set of corners would take from a picture, before anything is learned."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from ..core.teaching import mark
from ..core.teaching.marking.margins import opaque_outline, within_margins
from . import wire
from .backend import Shot


def preview(shot: Shot, **given: Any) -> wire.Json:
    """`given` holds those arguments of `learn` that mark the object."""
    given.update(camera=shot.camera, depth=shot.depth, from_camera=shot.from_camera)
    marks = mark(shot.image, **given)
    mask = marks.mask.astype(np.uint8)
    left, top, columns, rows = cv2.boundingRect(mask)
    window = np.s_[top : top + rows, left : left + columns]
    piece = shot.image[window]
    piece = cv2.cvtColor(piece, cv2.COLOR_GRAY2BGR) if piece.ndim == 2 else piece[..., :3]
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    tolerance = max(0.8, max(mask.shape) / 1500)  # about a pixel on the screen
    return {
        "contours": [wire.points(cv2.approxPolyDP(each, tolerance, True)) for each in contours],
        "corners": wire.points(marks.outline),
        "is_face": marks.corners is not None,
        "picture": wire.picture(np.dstack([piece, 255 * mask[window]]), wire.THUMBNAIL_SIDE),
    }


def white_margins(image: np.ndarray) -> list[list[float]] | None:
    """The outline of the product in a shop's picture, or None if the picture is no such."""
    if opaque_outline(image) is not None:
        return None
    inside, product_shot = within_margins(image)
    return wire.points(inside) if product_shot else None
