"""The product in a studio picture: where alpha is opaque, or within white margins."""

from __future__ import annotations

import cv2
import numpy as np

from ...api.errors import ObjrecError
from ...geometry.homography import outline
from .shadows import shadow_lines

_WHITE = 235  # every channel of a studio background reaches this, in spite of JPEG
_SPECKS = 0.01  # a row or column with no larger share of other pixels is still margin
_WIDE = 0.04  # margins that take up this share of the picture's width matter to a pose
_VERY_WIDE = 0.2  # the print on a white cover leaves less than this
_SOLID = 0.6  # a product is one body that fills this much of its rectangle; print is scattered


def opaque_outline(picture: np.ndarray) -> np.ndarray | None:
    """The rectangle around what alpha marks, or None if the picture has no mask."""
    if picture.ndim < 3 or picture.shape[2] < 4:
        return None
    marked = cv2.inRange(cv2.extractChannel(picture, 3), np.array(128.0), np.array(255.0))
    if marked.all():
        return None
    left, top, columns, rows = cv2.boundingRect(marked)
    if not columns:
        raise ObjrecError(
            "The picture is transparent all over. Make the object opaque, or save it without alpha."
        )
    return outline(columns, rows) + np.array([left, top])


def within_margins(picture: np.ndarray) -> tuple[np.ndarray, bool]:
    """The rectangle inside white margins and any shadow, and whether this is a product shot."""
    rows, columns = picture.shape[:2]
    channels = picture.size // (rows * columns)
    white = cv2.inRange(picture, np.full(channels, float(_WHITE)), np.full(channels, 255.0))
    spans = []
    for axis in (0, 1):
        counts = white.shape[axis] - cv2.reduce(white, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S) / 255
        filled = np.flatnonzero(counts > max(1.0, _SPECKS * white.shape[axis]))
        if not len(filled):
            return outline(columns, rows), False
        first, last = int(filled[0]), int(filled[-1])
        lines = picture.swapaxes(0, 1 - axis)[first : last + 1]
        start = first and first + _not_object(lines)
        stop = last + 1 - (_not_object(lines[::-1]) if last + 1 < white.shape[1 - axis] else 0)
        spans.append((start, stop) if start < stop else (first, last + 1))
    (left, right), (top, bottom) = spans
    inside = outline(right - left, bottom - top) + np.array([left, top])
    lost = 1 - (right - left) / columns  # margins above and below leave the width as it is
    return inside, lost > _VERY_WIDE or (lost > _WIDE and _solid(white[top:bottom, left:right]))


def _not_object(lines: np.ndarray) -> int:
    return shadow_lines(lines) or _fringe(lines)


def _fringe(lines: np.ndarray) -> int:
    """How many of the first lines are only the glow that JPEG and resizing leave beside an edge."""
    darkness = [255 - line.mean() for line in lines[:3]]
    return next(index for index, dark in enumerate(darkness) if dark >= darkness[-1] / 3)


def _solid(white: np.ndarray) -> bool:
    every = 1 + max(white.shape) // 1024
    ink = cv2.bitwise_not(white[::every, ::every])
    bodies = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return any(cv2.contourArea(cv2.convexHull(body)) > _SOLID * ink.size for body in bodies)
