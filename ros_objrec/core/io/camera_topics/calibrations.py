"""The Camera of an image, from the CameraInfo messages that came with it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from ...api.errors import ObjrecError
from ...geometry.camera import Camera
from .naming import looks_rectified, same_frame, words

HISTORY = 8  # the latest messages, among which another camera's are told from this one's
OPTICAL_FRAMES = ("auto", "own", "left")
_LEFT_OF = {"right": "left", "infra2": "infra1"}  # as drivers name a stereo pair's cameras


@dataclass(frozen=True)
class Calibration:
    """A CameraInfo without its stamp. Bytes compare quickly, and NaN equals NaN in them."""

    frame_id: str
    k: bytes
    d: bytes
    r: bytes
    p: bytes
    model: str
    size: tuple[int, int]
    binning: tuple[int, int]
    roi: tuple[int, int, int, int]

    @staticmethod
    def of(info: Any) -> Calibration:
        # ROS 1 spells the matrices in capitals.
        k, d, r, p = (
            np.asarray(getattr(info, key), float).tobytes()
            for key in ("kdrp" if hasattr(info, "k") else "KDRP")
        )
        size, binning = (info.width, info.height), (info.binning_x, info.binning_y)
        roi = (info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height)
        return Calibration(
            info.header.frame_id, k, d, r, p, info.distortion_model, size, binning, roi
        )

    @property
    def distorts(self) -> bool:
        return bool(np.frombuffer(self.d).any())

    @property
    def has_baseline(self) -> bool:
        return bool(np.frombuffer(self.p)[3::4].any())


def camera_for(
    calibrations: Sequence[Calibration],
    frame_id: str,
    image_size: tuple[int, int],
    *,
    topic: str = "",
    rectified: bool | None = None,
    optical_frame: str = "auto",
) -> Camera | None:
    """The camera whose poses are in an image's `frame_id`, or None if it is uncalibrated.

    `calibrations` are the latest few, oldest first. `topic` is the image's; its name settles what
    `rectified` and `optical_frame` leave open.
    """
    own = [each for each in calibrations if _describes(each, frame_id)]
    if not own and optical_frame == "auto":
        raise ObjrecError(
            f"The CameraInfo is for {calibrations[-1].frame_id!r}, but the image is in "
            f"{frame_id!r}. Use that camera's CameraInfo; or, if only the name is wrong, set "
            "optical_frame (--optical-frame) to own."
        )
    turns = [each for each, _ in groupby(own or calibrations)]
    if len(turns) > len(set(turns)) + 1:
        raise ObjrecError(
            "Two calibrations take turns on the CameraInfo topic; give each camera its own."
        )
    return _camera(turns[-1], frame_id, image_size, topic, rectified, optical_frame)


def _describes(calibration: Calibration, frame_id: str) -> bool:
    # RealSense's right image has its own frame, and its CameraInfo the left camera's.
    return same_frame(calibration.frame_id, frame_id) or (
        calibration.has_baseline
        and words(calibration.frame_id) == [_LEFT_OF.get(word, word) for word in words(frame_id)]
    )


@lru_cache(maxsize=16)  # a driver repeats its calibration with every frame
def _camera(
    calibration: Calibration,
    frame_id: str,
    image_size: tuple[int, int],
    topic: str,
    rectified: bool | None,
    optical_frame: str,
) -> Camera | None:
    if optical_frame == "auto" and calibration.has_baseline:
        optical_frame = _whose_frame(frame_id, topic)
    return Camera.from_info(
        k=np.frombuffer(calibration.k),
        d=np.frombuffer(calibration.d),
        r=np.frombuffer(calibration.r),
        p=np.frombuffer(calibration.p),
        distortion_model=calibration.model,
        width=calibration.size[0],
        height=calibration.size[1],
        binning=calibration.binning,
        roi=calibration.roi,
        rectified=looks_rectified(topic, calibration.distorts) if rectified is None else rectified,
        image_size=image_size,
        in_left_frame=optical_frame == "left",
    )


def _whose_frame(frame_id: str, topic: str) -> str:
    """CameraInfo's definition has both of a pair in the left one's frame; few drivers keep to it.

    So P's baseline counts only for a right camera whose image names the left one.
    """
    in_frame, in_topic = words(frame_id), words(topic)

    def lacks(names: Iterable[str], first: list[str], second: list[str]) -> bool:
        """By count, since a robot's left and right arms may each carry a pair."""
        return any(first.count(name) < second.count(name) for name in names)

    if not frame_id or not lacks(_LEFT_OF, in_frame, in_topic):
        return "own"
    if lacks(_LEFT_OF.values(), in_topic, in_frame):
        return "left"
    if not set(_LEFT_OF).isdisjoint(in_frame):
        return "own"
    raise ObjrecError(
        f"{topic} is a stereo pair's right camera, and {frame_id!r} could be its own frame or the "
        "left camera's. Set optical_frame (--optical-frame) to own or left."
    )
