"""How a placed object should look in a reduced frame, and where nearby the frame looks so."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.homography import outline
from ..verification.patches import render
from ..verification.rivalry import Placed
from ..verification.scene import Scene

REACH = 0.1  # of the frame's longer side: how far an object may have jumped
BREADTH = 14  # pixels of the reduced frame that it needs across; with fewer than twice as many
LIKENESS = 0.6  # the correlation that makes a place worth verifying


class Expectation(NamedTuple):
    """The object's part of one octave."""

    left: int
    top: int
    picture: np.ndarray  # float32
    inside: np.ndarray  # uint8: 1 within the outline

    def part(self, image: np.ndarray, margin: int = 0) -> np.ndarray:
        """A view of that octave's pixels here."""
        rows, columns = self.inside.shape
        return image[
            max(self.top - margin, 0) : self.top + rows + margin,
            max(self.left - margin, 0) : self.left + columns + margin,
        ]


def expect(scene: Scene, placed: Placed, size: float, octave: int) -> Expectation | None:
    """None if it lies outside the frame. `size` is the root of its area in the frame's pixels."""
    template, ideal_from_face = placed
    corners = scene.project(ideal_from_face, template.shape.corners, octave).astype(np.float32)
    ends = np.clip(
        [corners.min(axis=0), corners.max(axis=0) + 1], 0, scene.pyramid[octave].shape[::-1]
    )
    (left, top), (right, bottom) = np.nan_to_num(ends).astype(int).tolist()
    if right <= left or bottom <= top:
        return None
    picture = render(template.thumbnail, template.shape, min(max(size / 2**octave, 4), 128))
    source = outline(*picture.shape[::-1]).astype(np.float32)
    mapping = cv2.getPerspectiveTransform(source, corners - np.array([left, top], np.float32))
    extent, whole = (right - left, bottom - top), np.ones(picture.shape, np.uint8)
    return Expectation(
        left,
        top,
        cv2.warpPerspective(picture, mapping, extent, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpPerspective(whole, mapping, extent, flags=cv2.INTER_NEAREST),
    )


def nearby(scene: Scene, placed: Placed, amid: np.ndarray) -> np.ndarray | None:
    """The ideal_from_face, shifted to where the frame is most like it, if it is so anywhere."""
    stretch = scene.stretch(placed[1], amid)
    if not stretch.plausible:
        return None
    octave = max(1, int(math.log2(stretch.breadth / BREADTH)))
    expected = expect(scene, placed, stretch.size, octave)
    if expected is None:
        return None
    image = scene.pyramid[octave]
    margin = round(REACH * max(image.shape))
    core = cv2.erode(expected.inside, np.ones((3, 3), np.uint8), borderValue=(0,))
    around = expected.part(image, margin).astype(np.float32)
    likeness = cv2.matchTemplate(around, expected.picture, cv2.TM_CCOEFF_NORMED, mask=core)
    _, best, _, (x, y) = cv2.minMaxLoc(np.nan_to_num(likeness, posinf=0, neginf=0))
    if best < LIKENESS:
        return None
    x, y = x - min(margin, expected.left), y - min(margin, expected.top)
    return np.array([[1, 0, x * 2**octave], [0, 1, y * 2**octave], [0, 0, 1]]) @ placed[1]
