"""A view made ready for the search."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..api.records import ObjectInfo
from .body import Body
from .edges import Edges
from .lines import LineModel
from .template import Template
from .view import FaceShape


def _no_moves() -> np.ndarray:
    return np.empty((0, 3, 3))


@dataclass(frozen=True, eq=False)
class Appearance:
    """All that verification needs of a view."""

    template: Template
    edges: Edges | None = None  # None where there is print enough
    lines: LineModel | None = None  # None unless the object is plain
    symmetries: np.ndarray = field(default_factory=_no_moves)  # Sx3x3 turns that change nothing
    repeats: np.ndarray = field(default_factory=_no_moves)  # Rx3x3 moves that change little

    @property
    def shape(self) -> FaceShape:
        return self.template.shape


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Appearance):
    info: ObjectInfo
    owner: int  # its number in the index
    body: Body | None = None  # the solid that it is a view of
