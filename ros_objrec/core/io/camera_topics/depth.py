"""The depth image that belongs to a colour frame."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...api.errors import ObjrecError
from ..encodings import decode_depth
from .naming import same_frame

DEPTH_TOLERANCE = 0.015  # seconds; under half a frame at 30 Hz, so never a neighbour's depth


def nearest_depth(stamp: float, depths: Iterable[tuple[float, Any]], tolerance: float) -> Any:
    """Of (stamp, message) pairs, the message nearest in time, or None. Later ones win ties."""
    best = None
    for other, message in depths:
        if stamp and abs(other - stamp) <= tolerance:
            best, tolerance = message, abs(other - stamp)
    return best


def aligned_depth(message: Any, frame_id: str, image: np.ndarray) -> np.ndarray:
    """A depth message in metres, if it has the image's viewpoint and size."""
    if not same_frame(message.header.frame_id, frame_id):
        raise ObjrecError(
            f"The depth is in {message.header.frame_id!r}, and the colour in {frame_id!r}; "
            "use the aligned depth topic."
        )
    return check_depth_size(decode_depth(message), image)


def check_depth_size(depth: np.ndarray, image: np.ndarray) -> np.ndarray:
    if depth.shape != image.shape[:2]:
        raise ObjrecError(
            "Depth of {}x{} does not fit an image of {}x{}; give depth that is aligned to the "
            "colour camera.".format(*depth.shape[::-1], *image.shape[1::-1])
        )
    return depth
