"""A taught view at the one size at which all are studied."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.homography import transform
from ...model.view import View

SIZE = 224  # pixels across the square root of the area, at which a picture is studied
MARGIN = 12  # pixels around it, so that the rim is an edge like any other


@dataclass(frozen=True, eq=False)
class Canvas:
    """A view at the working size, with a margin."""

    picture: np.ndarray
    mask: np.ndarray  # uint8: 255 on the object
    face_from_canvas: np.ndarray

    @staticmethod
    def of(view: View) -> Canvas:
        columns, rows = (
            np.maximum(np.rint(2 * SIZE * view.shape.half_extent), 1).astype(int).tolist()
        )
        shrinking = columns <= view.picture.shape[1]
        method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
        small = cv2.resize(view.picture, (columns, rows), interpolation=method)
        alpha = small[..., 3] if small.shape[2] == 4 else np.full((rows, columns), 255, np.uint8)
        picture = np.pad(small[..., :3], ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)), "edge")
        unpad = np.array([[1, 0, -MARGIN], [0, 1, -MARGIN], [0, 0, 1]])
        return Canvas(
            picture, np.pad(alpha, MARGIN), view.shape.face_from_pixels(columns, rows) @ unpad
        )

    def to_face(self, points: np.ndarray) -> np.ndarray:
        return transform(self.face_from_canvas, points.astype(float))

    def against(self, grey: float) -> np.ndarray:
        """The object in front of an even background."""
        cover = self.mask.astype(np.float32) / 255
        return cv2.blendLinear(self.picture, np.full_like(self.picture, grey), cover, 1 - cover)
