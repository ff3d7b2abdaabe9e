"""One view of a solid as it was taught. It needs no drawing, so a hypothesis starts on it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..geometry.warp import Warp
from .drawing import Drawing
from .face import Face
from .picture import Picture
from .template import SAMPLES, SHADING, Samples


class ViewTemplate(Face):
    faintest = SHADING

    def __init__(self, picture: Picture, top_level: int) -> None:
        super().__init__(picture)
        assert picture.shape.depth_map is not None
        seen, self.top_level = picture.shape.depth_map, min(top_level, picture.top_level)
        self._seen, self.error = seen, seen.error / seen.span
        self.face_from_model = seen.face_from_grid @ seen.grid_from_object
        rays = seen.object_from_camera[:3, :3] @ seen.rays_from_face
        self.model_from_face = rays * (seen.span / seen.rays_from_face[0, 0])
        self.model_from_face[:, 2] += seen.eye

    def draw(self, columns: int, rows: int, margin: int, grey: bool = False) -> Drawing:
        flat = super().draw(columns, rows, margin, grey)
        return flat._replace(points=self._seen.points(flat.points[..., :2]).astype(np.float32))

    def suits(self, warp: Warp) -> bool:
        return False

    @cached_property
    def samples(self) -> Samples:
        return Samples(*self._seen.cloud(SAMPLES))
