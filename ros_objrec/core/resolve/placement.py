"""A named surface in a frame: the hand-over from recognition to pose."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..api.records import ObjectInfo
from ..geometry.plane import Plane
from ..geometry.warp import Warp
from ..model.view import FaceShape


class Measurement(NamedTuple):
    """The size of a face, or of the front of a solid's box."""

    side: float  # the square root of its area, in metres
    error: float  # the standard deviation, as a share of that


@dataclass(frozen=True, eq=False)
class Placement:
    """One surface of one instance. Polygons are in ideal pixels."""

    info: ObjectInfo
    shape: FaceShape  # of its first picture
    warp: Warp
    information: np.ndarray  # the inverse covariance of a step of the warp
    support: np.ndarray  # Nx3 model points at which the frame agreed
    outline: np.ndarray
    score: float = 1.0
    visible: float = 1.0
    bend: float = 0.0  # radians: the standard deviation that a curve adds to a face's tilt
    symmetric: bool = False  # what was seen of it would look the same after a turn
    plane: Plane | None = None  # of a face, by this frame's depth
    measured: Measurement | None = None  # by the depth of this frame, or of its track's past
    rivals: tuple[Placement, ...] = ()  # other objects here that nothing tells from it
    other_poses: tuple[Placement, ...] = ()  # of this one, that explain the frame as well
    differences: tuple[np.ndarray, ...] = ()  # where the print is another
