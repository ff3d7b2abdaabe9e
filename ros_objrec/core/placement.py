"""A view that the pixels of a frame have confirmed: the hand-over from recognition to pose.

Ideal pixels are those of a pinhole camera with the frame's camera matrix. They equal the frame's
own pixels unless the lens distorts.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .records import Alternative, ObjectInfo
from .view import FaceShape


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where a face lies in a frame, and how well that is known."""

    ideal_from_face: np.ndarray  # 3x3 homography
    # Four anchors and their joint covariance carry all that the inliers say of a homography.
    anchors: np.ndarray  # 4x2 face coordinates that span the part that was seen
    covariance: np.ndarray  # 8x8, of the anchors' ideal pixels in the order x0, y0, x1, ...
    support: np.ndarray  # Nx2 face coordinates at which the frame agreed with the picture
    score: float  # 0 to 1
    soft: bool = False  # so blurred that half the resolution would place it as well


@dataclass(frozen=True, eq=False)
class Placement:
    """One face of one instance."""

    info: ObjectInfo
    shape: FaceShape
    alignment: Alignment
    alternatives: tuple[Alternative, ...] = ()
    symmetric: bool = False  # the picture looks the same after a turn in its plane
    rivals: tuple[Placement, ...] = ()  # other objects here that the pixels cannot tell from it
