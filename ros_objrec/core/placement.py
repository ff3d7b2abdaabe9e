"""A named view in a frame: the hand-over from recognition to pose.

Ideal pixels are those of a pinhole camera with the frame's camera matrix. They equal the frame's
own pixels unless the lens distorts.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .api.records import ObjectInfo
from .model.view import FaceShape

if TYPE_CHECKING:
    from .geometry.depth import Plane


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where a face lies in a frame, and how well that is known."""

    ideal_from_face: np.ndarray  # 3x3 homography
    # Four anchors and their joint covariance carry all that the inliers say of a homography.
    anchors: np.ndarray  # 4x2 face coordinates that span the part that was seen
    covariance: np.ndarray  # 8x8, of the anchors' ideal pixels in the order x0, y0, x1, ...
    support: np.ndarray  # Nx2 face coordinates at which the frame agreed with the picture
    score: float  # 0 to 1
    bend: float = 0.0  # radians: the standard deviation that a curved surface adds to its tilt


class Measurement(NamedTuple):
    """The size of a face by depth."""

    side: float  # the square root of its area, in metres
    error: float  # the standard deviation, as a share of that


@dataclass(frozen=True, eq=False)
class Placement:
    """One face of one instance."""

    info: ObjectInfo
    shape: FaceShape
    alignment: Alignment
    symmetric: bool = False  # the picture looks the same after a turn in its plane
    rivals: tuple[Placement, ...] = ()  # other objects here that nothing tells from it
    plane: Plane | None = None  # by this frame's depth
    measured: Measurement | None = None  # by the depth of this frame, or of its track's past
    differences: tuple[np.ndarray, ...] = ()  # polygons on the face where the print is another
