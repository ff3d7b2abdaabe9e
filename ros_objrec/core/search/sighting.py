"""A model that the frame has confirmed somewhere."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..geometry.homography import transform
from ..model import Model
from ..placement import Alignment, Placement
from ..records import Alternative
from ..verification.rivalry import Placed


@dataclass(frozen=True, eq=False)
class Sighting:
    model: Model
    alignment: Alignment
    doubted: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # unlike `support`
    rivals: tuple[Sighting, ...] = ()  # other objects here that the pixels could not rule out
    beaten: tuple[Sighting, ...] = ()  # and those that they did

    @property
    def name(self) -> str:
        return self.model.info.name

    @property
    def placed(self) -> Placed:
        return self.model.template, self.alignment.ideal_from_face

    def encloses(self, points: np.ndarray) -> np.ndarray:
        """Which ideal pixels (N, 2) lie within the outline."""
        return self._within(self._places(points))

    def _places(self, points: np.ndarray) -> np.ndarray:
        return transform(np.linalg.inv(self.alignment.ideal_from_face), points)

    def _within(self, places: np.ndarray) -> np.ndarray:
        inside = np.abs(places) < self.model.shape.half_extent + 0.03
        return inside[:, 0] & inside[:, 1]

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Which ideal pixels (N, 2) show a part of this object that agreed with its picture."""
        places = self._places(points)
        covered = self._within(places)
        if len(self.doubted):
            tested = np.concatenate([self.alignment.support, self.doubted])
            distances = np.einsum("ij,ij->i", tested, tested) - places[covered] @ (2 * tested.T)
            covered[covered] = distances.argmin(axis=1) < len(self.alignment.support)
        return covered

    def placement(self, among: int = 1) -> Placement:
        """The hand-over to pose estimation. Undecided rivals share the score."""
        among += len(self.rivals)
        rivals = tuple(rival.placement(among) for rival in self.rivals)
        return Placement(
            self.model.info,
            self.model.shape,
            replace(self.alignment, score=self.alignment.score / among)
            if among > 1
            else self.alignment,
            tuple(Alternative(rival.info.name, rival.alignment.score) for rival in rivals),
            symmetric=len(self.model.symmetries) > 0,
            rivals=rivals,
        )
