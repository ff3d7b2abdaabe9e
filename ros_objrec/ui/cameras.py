"""Frames without ROS: from a webcam, or from a recording at its own pace."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator

import cv2

from ..core import Camera, ObjrecError
from .backend import Shot

_LONGEST_PAUSE = 1.0  # seconds; a gap in a recording is cut short
_LAST_PAUSE = 0.1  # seconds before it starts again, or a single frame would take a whole core


def webcam(number: int, calibration: Callable[[tuple[int, int]], Camera | None]) -> Iterator[Shot]:
    """`calibration` gives the camera for (columns, rows)."""
    device = cv2.VideoCapture(number)
    try:
        device.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # or a slow search would see old frames
        while (image := device.read()[1]) is not None:
            yield Shot(image, calibration(image.shape[1::-1]), stamp=time.monotonic())
    finally:
        device.release()
    raise ObjrecError(
        f"Webcam {number} gives no picture. Plug it in and close what else uses it, or give "
        "another --webcam, or a --video."
    )


def paced(shots: Iterable[Shot]) -> Iterator[Shot]:
    """The shots, no faster than their stamps say."""
    stamp, due = None, 0.0
    for shot in shots:
        due += 0.0 if stamp is None else min(shot.stamp - stamp, _LONGEST_PAUSE)
        time.sleep(max(0.0, due - time.monotonic()))
        stamp, due = shot.stamp, max(due, time.monotonic() - _LONGEST_PAUSE / 10)
        yield shot
    time.sleep(_LAST_PAUSE)
