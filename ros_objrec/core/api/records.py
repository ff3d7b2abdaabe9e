"""What the core hands to its callers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Size(NamedTuple):
    """An object's extent in metres along its own x, y and z. A thickness of 0 is a flat face."""

    width: float
    height: float
    thickness: float = 0.0


class Alternative(NamedTuple):
    """Another object that the same pixels could be."""

    name: str
    score: float


@dataclass(frozen=True, eq=False)
class Pose:
    """Where an object is in the camera's optical frame."""

    matrix: np.ndarray  # 4x4 camera_from_object
    covariance: np.ndarray  # 6x6: x, y, z, then rotation about the camera's x, y, z
    ambiguous: bool  # the orientation may be more than 10 degrees off

    @property
    def quaternion(self) -> tuple[float, ...]:
        """The rotation as x, y, z, w."""
        # Each row is the quaternion times one of its terms. The largest is exact even at the half
        # turn of a face that looks straight at the camera.
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = self.matrix[:3, :3].tolist()
        rows = (
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        )
        row = rows[max(range(4), key=lambda index: rows[index][index])]
        length = math.copysign(math.hypot(*row), row[3])
        return tuple(term / length for term in row)


@dataclass(frozen=True, eq=False)
class Detection:
    """One instance of a taught object in one frame."""

    name: str
    score: float  # 0 to 1
    corners: np.ndarray  # 4x2 frame pixels: top left, top right, bottom right, bottom left
    homography: np.ndarray  # 3x3, taught picture to frame
    face: str = "front"  # the face that `corners` and `homography` describe
    alternatives: tuple[Alternative, ...] = ()
    size: Size | None = None  # as taught, unless there is none or depth contradicts it
    pose: Pose | None = None
    size_conflict: float | None = None  # the width that depth measured, if not the taught one
    track_id: int = 0  # from 1 upwards out of a Tracker; 0 without one
    differences: tuple[np.ndarray, ...] = ()  # polygons (N, 2) in the frame, around other print
    outline: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # Nx2: the silhouette
    centre: tuple[float, ...] = (0.0, 0.0, 0.0)  # of the bounding box `size`, in the object frame
    bent: bool = False  # it was taught as flat, and the frame shows it curved
    visible: float = 1.0  # 0 to 1: the share of its silhouette that nothing covers

    def __post_init__(self) -> None:
        if not len(self.outline):
            object.__setattr__(self, "outline", self.corners)

    @property
    def near(self) -> bool:
        """It resembles the named object, but its print or its size is another."""
        return bool(self.differences) or self.size_conflict is not None


@dataclass(frozen=True)
class ObjectInfo:
    """What is known of a taught object."""

    name: str
    size: Size | None
    size_source: str  # "given", "depth" or "none"
    quality: float  # 0 to 1: the share of virtual views in which the model found itself
    method: str  # "points", "lines" or "points+lines"
    faces: tuple[str, ...]  # the face of each taught picture, in the order taught
    shape: str = "flat"  # which includes boxes; or "can", "measured" or "mesh"
    middle: tuple[float, ...] | None = (
        None  # of its box, unless that lies straight behind the origin
    )

    @property
    def centre(self) -> tuple[float, ...]:
        """The centre of the bounding box, in the object frame."""
        return self.middle or (0.0, 0.0, 0.0 - (self.size.thickness / 2 if self.size else 0.0))


@dataclass(frozen=True, eq=False)
class LearnReport:
    """The answer to `Recognizer.learn`."""

    info: ObjectInfo
    outline: np.ndarray  # 4x2: the corners, in the given picture, that the size applies to
    picture: np.ndarray  # the straightened picture that was learned, BGR or BGRA
    look_alikes: tuple[Alternative, ...]  # known objects that resemble it; 1 is a duplicate
    message: str  # all of the above, and any advice, as a few sentences
    pose: np.ndarray | None = None  # 4x4: the object in the taught image, or in the first one
    coverage: float | None = None  # of a walk-around: the share of the way round that was seen

    @property
    def quality(self) -> float:
        return self.info.quality


@dataclass(frozen=True, eq=False)
class Progress:
    """How a walk-around stands after a frame."""

    coverage: float  # 0 to 1: the share of the way round
    lost: bool
    outline: np.ndarray  # Nx2 pixels around the object; empty while it is lost
    message: str
