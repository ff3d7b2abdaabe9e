"""A solid: one mesh, printed by projecting its views onto it. Its points are in metres."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from ..geometry.camera import Camera
from ..geometry.mesh import Mesh, sphere
from ..geometry.transforms import cross_matrix, unit
from ..geometry.warp import Rigid, Warp
from .picture import Picture
from .projector import Projector
from .solid_template import NEARNESS_STEP, SolidTemplate
from .turns import Turns
from .view_template import ViewTemplate

TOP_LEVEL = 13  # no shape is known well enough for finer ones
VIEWPOINTS = sphere(400)  # that templates are drawn from; no direction is 8 degrees from all


class Solid:
    def __init__(self, mesh: Mesh, pictures: Sequence[Picture], others: Sequence[Picture] = ()):
        self.mesh, self.pictures = mesh, tuple(pictures)
        self.projector = Projector(pictures, others, mesh.middle)
        self.top_level = min(TOP_LEVEL, max(each.top_level for each in pictures))

    def posed(self, camera: Camera, pose: np.ndarray) -> Rigid:
        return Rigid(camera, pose, self.mesh.middle, 1.2 * self.mesh.radius)

    def template(self, warp: Warp) -> SolidTemplate:
        assert isinstance(warp, Rigid)
        way = warp.eye - self.mesh.middle
        nearness = min(self.mesh.radius / math.hypot(*way), 0.7) // NEARNESS_STEP
        return self._template(int((VIEWPOINTS @ way).argmax()), nearness)

    @lru_cache(maxsize=256)  # noqa: B019  (bounded, and shared by all objects on purpose)
    def _template(self, viewpoint: int, nearness: float) -> SolidTemplate:
        distance = self.mesh.radius / (NEARNESS_STEP * (nearness + 0.5))
        eye = self.mesh.middle + VIEWPOINTS[viewpoint] * distance
        return SolidTemplate(self.mesh, self.projector, eye, self.top_level)

    @lru_cache(maxsize=1024)  # noqa: B019
    def view(self, number: int) -> ViewTemplate:
        return ViewTemplate(self.pictures[number], TOP_LEVEL)

    def nearest_view(self, warp: Rigid) -> ViewTemplate:
        directions = self.projector.directions[: len(self.pictures)]
        return self.view(int((directions @ (warp.eye - self.mesh.middle)).argmax()))

    @cached_property
    def turns(self) -> Turns:
        return Turns.of(self.mesh, self.projector)

    def prepare(self) -> None:
        self.turns, self.mesh.known_normals  # noqa: B018

    def tangent(self, view: int, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points (N, 3) at face coordinates (N, 2) of a view, and their mean normal."""
        seen, reach = (
            self.projector.maps[view],
            0.06 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]]),
        )
        points, right, left, down, up = seen.points(places + reach[:, None])
        return points, unit(cross_matrix((right - left).sum(axis=0)) @ (down - up).sum(axis=0))
