"""A solid's print: its views, projected back onto points of its surface."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..geometry.transforms import unit
from ..kernels.raster import paint
from .picture import Picture

MAX_VIEWS = 5  # that print one drawing
# Print is drawn where a view saw it at over this cosine, and this share of the present one.
GRAZING, MAX_STRETCH = 0.2, 0.3


class Projector:
    def __init__(self, pictures: Sequence[Picture], others: Sequence[Picture], middle: np.ndarray):
        """The `others` may show another print, and serve only where `pictures` saw nothing."""
        self._views, self._own = (*pictures, *others), len(pictures)
        self.maps = [each.shape.depth_map for each in self._views if each.shape.depth_map]
        self.error = max(each.error for each in self.maps[: self._own])
        self.directions = unit(np.array([each.eye for each in self.maps]) - middle)

    def painted(
        self, points: np.ndarray, normals: np.ndarray, way: np.ndarray | None, pixel: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The colours of float32 points (N, 3), in pixels of so many metres, and which have one.

        Each takes it from the view that saw it well and lies nearest to the direction `way`.
        """
        order, least = np.arange(self._own), np.full(len(points), 0.6, np.float32)
        if way is not None:
            likeness, cosines = self.directions @ way, normals @ way.astype(np.float32)
            own, others = np.argsort(-likeness[: self._own]), np.argsort(-likeness[self._own :])
            order = np.concatenate([own[:MAX_VIEWS], self._own + others[:2]])
            least = np.maximum(MAX_STRETCH * cosines, np.float32(GRAZING))
            least[cosines < GRAZING / 2] = 3
        colours = np.zeros((len(points), 3), np.uint8)
        for number in order:
            picture, seen = self._views[number], self.maps[number]
            texture = picture.texture(math.ceil(2 * math.log2(seen.span / pixel)))
            mapping = np.linalg.inv(picture.shape.face_from_pixels(*texture.shape[1::-1]))
            (sx, _, x), (_, sy, y), _ = (mapping @ seen.face_from_grid).tolist()
            slack = 0.03 * seen.span + 2 * self.error
            view = np.array([*seen.grid_from_object, [*seen.eye, slack], [sx, sy, x, y]])
            if (
                paint(points, normals, least, view, seen.depth, texture, colours)
                < len(points) / 100
            ):
                break
        return colours, least == 2
