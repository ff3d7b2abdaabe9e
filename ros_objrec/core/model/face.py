"""A flat surface. Its points are face coordinates with z = 0, and one template serves all views."""

from __future__ import annotations

import cv2
import numpy as np

from ..geometry.warp import Warp
from ..imaging.pyramid import resized, to_grey
from .drawing import Drawing
from .edges import Contour, Edges
from .picture import THUMBNAIL_SIZE, Picture
from .template import FIRST_LEVEL, Template


class Face(Template):
    mesh = None
    face_from_model = np.eye(4)[[0, 1, 3]]
    model_from_face = np.diag([1.0, 1.0, 0.0])

    def __init__(self, picture: Picture, edges: Edges | None = None) -> None:
        """It has `edges` where it has too little print to be placed by patches alone."""
        self.picture, self.edges, self.pictures = picture, edges, (picture,)
        self.shape, self.top_level = picture.shape, picture.top_level
        self._contour = None
        if edges is not None:
            points = self.on_plane(edges.nudged), self.on_plane(edges.probe_points)
            self._contour = Contour(edges, *points, 0.0)

    def template(self, warp: Warp) -> Face:
        return self

    def view(self, number: int) -> Face:
        return self

    def prepare(self) -> None:
        self.reference().blur_samples  # noqa: B018
        for level in range(FIRST_LEVEL, self.top_level + 1):
            self.patches(level, 0)

    @property
    def contour(self) -> Contour | None:
        return self._contour

    def draw(self, columns: int, rows: int, margin: int, grey: bool = False) -> Drawing:
        small = grey and columns * rows <= (THUMBNAIL_SIZE / 1.37) ** 2
        picture = self.picture.thumbnail if small else self.picture.colour()
        picture = resized(to_grey(picture) if grey else picture, columns, rows)
        alpha = np.full((1, 1), 255, np.uint8) if self.picture.alpha is None else self.picture.alpha
        inside = np.pad(resized(alpha, columns, rows), margin)
        mapping = self.shape.face_from_pixels(columns, rows, margin)
        points = np.zeros((*inside.shape, 3), np.float32)
        points[..., 0] = np.arange(inside.shape[1]) * mapping[0, 0] + mapping[0, 2]
        points[..., 1] = np.arange(len(inside))[:, None] * mapping[1, 1] + mapping[1, 2]
        picture = cv2.copyMakeBorder(picture, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        return Drawing(picture, inside, inside, points, mapping)
