"""One picture of the shelf, with every counted item marked."""

from __future__ import annotations

import math
from collections.abc import Mapping

import cv2
import numpy as np

from .keyframes import Keyframe
from .places import Place
from .registration import resizing
from .shelf import Survey
from .stretches import Stretch

_MOST_PIXELS, _LONGEST = 30e6, 30_000  # what viewers open, and JPEG holds
_GAP = 12  # pixels of the layout between stretches
_BACKGROUND = 40
_COUNTED, _IN_DOUBT, _NEAR = (90, 230, 90), (0, 190, 255), (90, 90, 255)
_FONT, _FONT_SCALE, _LINE = cv2.FONT_HERSHEY_SIMPLEX, 0.4, 14


def panorama(survey: Survey, labels: Mapping[Place, str]) -> np.ndarray | None:
    """BGR, with a row for each stretch; None without items. `labels` has one for each item."""
    if not survey.stretches:
        return None
    extents = [_extent(each) for each in survey.stretches]
    width = max((high - low).real for low, high in extents)
    height = sum((high - low).imag + _GAP for low, high in extents) - _GAP
    first = survey.stretches[0].keyframes.all[0]
    natural = first.image.shape[1] / (2 * first.centre[0, 0] + 1)
    scale = min(natural, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST / max(width, height))
    canvas = np.full(
        (math.ceil(scale * height), math.ceil(scale * width), 3), _BACKGROUND, np.uint8
    )
    nearness = np.full(canvas.shape[:2], np.inf, np.float32)
    top, marks = 0.0, []
    for stretch, (low, high) in zip(survey.stretches, extents):
        origin = low - 1j * top
        for keyframe in stretch.keyframes.all:
            _paste(canvas, nearness, keyframe, origin, scale)
        marks += [(survey.item_of[p], scale * (p.outline - origin)) for p in stretch.places.all]
        top += (high - low).imag + _GAP
    doubted = {each.name for each in survey.doubts}
    for item, outline in marks:
        points = np.column_stack([outline.real, outline.imag]).round().astype(np.int32)
        cv2.polylines(canvas, [points], True, _colour(item, doubted), 2, cv2.LINE_AA)
    for item, outline in marks:  # last, so that no neighbour's outline crosses a label
        _label(canvas, outline, (labels[item], item.name), _colour(item, doubted))
    return canvas


def _colour(item: Place, doubted: set[str]) -> tuple[int, ...]:
    return _NEAR if item.near else _IN_DOUBT if item.name in doubted else _COUNTED


def _label(
    canvas: np.ndarray, outline: np.ndarray, lines: tuple[str, ...], colour: tuple[int, ...]
) -> None:
    """The first line is drawn whole, and the second as far as the item is wide."""
    room = 0.85 * np.ptp(outline.real)
    for number, line in enumerate(lines):
        text = line.encode("ascii", "replace").decode()  # OpenCV 4 has no other glyphs
        while (width := cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)[0][0]) > room + 2 and number:
            text = text[:-1]
        x, y = round(outline.real.mean() - width / 2), round(outline.imag.min()) + number * _LINE
        cv2.rectangle(canvas, (x - 1, y), (x + width + 1, y + _LINE), colour, -1)
        cv2.putText(canvas, text, (x, y + 11), _FONT, _FONT_SCALE, (0, 0, 0), 1, cv2.LINE_AA)


def _corners(keyframe: Keyframe) -> np.ndarray:
    half = complex(*(keyframe.centre[0] + 0.5))
    corners = np.array([half, half.conjugate(), -half, -half.conjugate()])
    return keyframe.position + keyframe.gain * corners


def _extent(stretch: Stretch) -> tuple[complex, complex]:
    points = np.concatenate(
        [*map(_corners, stretch.keyframes.all), *(each.outline for each in stretch.places.all)]
    )
    x, y = points.real, points.imag
    return complex(x.min(), y.min()), complex(x.max(), y.max())


def _paste(
    canvas: np.ndarray, nearness: np.ndarray, keyframe: Keyframe, origin: complex, scale: float
) -> None:
    """Each pixel comes from the keyframe whose middle is nearest, since that saw it head-on."""
    corners = scale * (_corners(keyframe) - origin)
    left, top = max(0, int(corners.real.min())), max(0, int(corners.imag.min()))
    window = np.s_[top : math.ceil(corners.imag.max()), left : math.ceil(corners.real.max())]
    rows, columns = nearness[window].shape
    middle, gain = scale * (keyframe.position - origin) - complex(left, top), scale * keyframe.gain
    shift = middle - gain * complex(*keyframe.centre[0])
    place = np.array([[gain.real, -gain.imag, shift.real], [gain.imag, gain.real, shift.imag]])
    image = keyframe.image
    place = place @ resizing(image.shape, tuple(2 * keyframe.centre[0, ::-1] + 1))
    drawn = cv2.warpAffine(cv2.cvtColor(image, cv2.COLOR_BGR2BGRA), place, (columns, rows))
    y, x = np.ogrid[:rows, :columns]
    distance = np.hypot(x - middle.real, y - middle.imag)
    better = (drawn[..., 3] == 255) & (distance < nearness[window])
    canvas[window][better], nearness[window][better] = drawn[better, :3], distance[better]
