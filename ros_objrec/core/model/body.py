"""The views of one solid, taken together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..geometry.surface import ALONE, Surface
from ..geometry.transforms import unit

if TYPE_CHECKING:
    from .model import Model

LOYALTY = 1.06  # times as much that another view must show, to take a view's place
KINSHIP = 1.3  # and more again, if it was taught at another time
FACETS, CLOUD_VIEWS = 60, 4


class Body:
    def __init__(self, views: Sequence[Model]) -> None:
        self.models = [replace(view, body=self) for view in views]
        self.owners = np.array([view.owner for view in views])
        self.surfaces: list[Surface] = [view.shape.surface for view in views if view.shape.surface]
        self.centre = np.array(views[0].info.centre)
        self.is_can = views[0].info.shape == "can"

    @cached_property
    def _directions(self) -> np.ndarray:
        return unit(np.array([surface.eye for surface in self.surfaces]) - self.centre)

    def angles(self, eye: np.ndarray) -> np.ndarray:
        """How far each view's direction is from that of a camera at this point."""
        return np.arccos(np.clip(self._directions @ unit(eye - self.centre), -1, 1))

    def cloud(self, eye: np.ndarray) -> np.ndarray:
        """Points (N, 3) that make up the silhouette for a camera at this point."""
        if self.is_can:
            return self._rims
        nearest = np.argsort(self.angles(eye))[:CLOUD_VIEWS].tolist()
        return np.concatenate([self.surfaces[number].cloud for number in nearest])

    @cached_property
    def _rims(self) -> np.ndarray:
        turns = np.tile(np.linspace(0, 2 * np.pi, 72, endpoint=False), 2)
        rims = np.column_stack([np.sin(turns), np.repeat([1, -1], 72), np.cos(turns)]) / 2
        return (rims * self.models[0].info.size + self.centre).astype(np.float32)

    def siblings(self, model: Model) -> np.ndarray:
        """Which views were taught together with this one. Any other may show another print."""
        own = self.owners == model.owner
        reaches = np.array([surface.reach for surface in self.surfaces])
        return np.asarray(own | ((reaches == reaches[own]) & (reaches < ALONE)))

    @cached_property
    def _facets(self) -> tuple[np.ndarray, np.ndarray]:
        """Tangent planes (V, N, 4) over their cosines with each view, and its area for each."""
        planes, areas = [], []
        for surface in self.surfaces:
            _, points, normals = (each[:FACETS] for each in surface.samples)
            cosines = (normals * unit(surface.eye - points)).sum(axis=1).clip(0.2)
            planes.append(np.c_[normals, -(normals * points).sum(axis=1)] / cosines[:, None])
            areas.append(np.count_nonzero(surface.inside) * surface.span**2)
        return np.array(planes), np.array(areas)

    def best_view(self, eye: np.ndarray, present: Model) -> Model:
        """The view that shows most of what a camera at this point sees, and as squarely."""
        if len(self.models) == 1:
            return self.models[0]
        planes, areas = self._facets
        squareness = planes @ (np.append(eye, 1) / np.linalg.norm(eye - self.centre))
        shared = squareness.clip(0, 1).sum(axis=1) * areas
        shared[self.owners == present.owner] *= LOYALTY
        shared[self.siblings(present)] *= KINSHIP
        return self.models[np.argmax(shared)]
