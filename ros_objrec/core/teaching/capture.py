"""What every way of teaching makes of its input."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..api.records import Size
from ..geometry.mesh import Mesh
from ..model.view import View


@dataclass(frozen=True, eq=False)
class Capture:
    views: list[View]
    shape: str  # as ObjectInfo names it
    pose: np.ndarray | None = None  # the object in the lens frame of the first picture
    size: Size | None = None  # of a flat thing, with `size_source`
    size_source: str = "given"
    box: np.ndarray | None = None  # 2x3: a solid's least and greatest coordinates
    mesh: Mesh | None = None  # a solid's, if the input gave one
    outline: np.ndarray | None = None  # the corners that the size applies to, if not the view's
    notes: tuple[str, ...] = ()
    coverage: float | None = None
