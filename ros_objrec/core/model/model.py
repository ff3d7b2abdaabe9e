"""One surface of an object, made ready for the search."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..api.records import ObjectInfo
from .edges import Edges
from .lines import LineModel
from .picture import Picture
from .surface import Surface
from .view import FaceShape


def _no_moves() -> np.ndarray:
    return np.empty((0, 3, 3))


@dataclass(frozen=True, eq=False)
class Model:
    """An object has one for each of its prints, and a box for each of its faces too."""

    info: ObjectInfo
    owner: int  # the number in the index of its first picture; the others follow
    surface: Surface
    edges: Edges | None = None  # None where there is print enough
    lines: LineModel | None = None  # None unless it is plain
    symmetries: np.ndarray = field(default_factory=_no_moves)  # turns that change nothing
    repeats: np.ndarray = field(default_factory=_no_moves)  # moves that change little

    @property
    def picture(self) -> Picture:
        return self.surface.pictures[0]

    @property
    def shape(self) -> FaceShape:
        return self.picture.shape

    @property
    def owners(self) -> range:
        return range(self.owner, self.owner + len(self.surface.pictures))
