"""Other places at which the frame looks as an object does where it was found, or is expected."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.homography import outline
from ..geometry.warp import Warp
from ..imaging.pyramid import to_grey
from ..imaging.scene import Scene
from ..model.model import Model
from ..model.patches import softened
from ..model.template import Template
from ..refine.hypothesis import Hypothesis

BREADTH = 14  # pixels of the reduced frame that it needs across; with fewer than twice as many
LIKENESS, OF_BEST = 0.6, 0.85  # the correlation that makes a place worth verifying


class Rendering(NamedTuple):
    """A placed picture, on its part of one octave."""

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


def rendering(
    scene: Scene, template: Template, warp: Warp, size: float, octave: int
) -> Rendering | None:
    """None if it lies outside the frame. `size` is the root of its area in the frame's pixels."""
    corners = (warp.project(template.corners) / 2**octave).astype(np.float32)
    ends = np.clip(
        [corners.min(axis=0), corners.max(axis=0) + 1], 0, scene.pyramid[octave].shape[::-1]
    )
    (left, top), (right, bottom) = np.nan_to_num(ends).astype(int).tolist()
    if right <= left or bottom <= top:
        return None
    resolution = template.shape.resolution(min(max(size / 2**octave, 4), 64))
    drawing = template.draw(*resolution, 0, grey=True)
    picture, source = softened(to_grey(drawing.picture)), outline(*resolution).astype(np.float32)
    mapping = cv2.getPerspectiveTransform(source, corners - np.array([left, top], np.float32))
    extent, whole = (right - left, bottom - top), drawing.printed // 128
    return Rendering(
        left,
        top,
        cv2.warpPerspective(picture, mapping, extent, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpPerspective(whole, mapping, extent, flags=cv2.INTER_NEAREST),
    )


def propose(
    scene: Scene, model: Model, warp: Warp, focus: np.ndarray, reach: float
) -> list[Hypothesis]:
    """Shifts of a warp by up to `reach` times the frame's longer side, the most alike first."""
    template = model.surface.template(warp)
    stretch = template.stretch(warp, complex(template.places(focus).mean()))
    if not stretch.plausible:
        return []
    octave = max(1, int(math.log2(stretch.breadth / BREADTH)))
    drawn = rendering(scene, template, warp, stretch.size, octave)
    if drawn is None:
        return []
    image = scene.pyramid[octave]
    margin = round(reach * max(image.shape))
    core = cv2.erode(drawn.inside, np.ones((3, 3), np.uint8), borderValue=(0,))
    around = drawn.part(image, margin).astype(np.float32)
    likeness = cv2.matchTemplate(around, drawn.picture, cv2.TM_CCOEFF_NORMED, mask=core)
    likeness = np.nan_to_num(likeness, posinf=0, neginf=0)
    highest = cv2.dilate(likeness, np.ones((BREADTH, BREADTH), np.uint8))
    y, x = np.nonzero(
        (likeness > max(LIKENESS, OF_BEST * min(likeness.max(), 1))) & (likeness == highest)
    )
    shifts = (np.c_[x, y] - np.minimum(margin, (drawn.left, drawn.top))) * 2**octave
    return [
        Hypothesis(warp.shifted(complex(*shift)), focus, 2.0**octave, strong=True)
        for shift in shifts[np.argsort(-likeness[y, x])].tolist()
    ]
