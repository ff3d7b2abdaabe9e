"""Poses as people write them: a position and a quaternion."""

from __future__ import annotations

import math
import re
from pathlib import Path

import numpy as np

from ..core.api.errors import ObjrecError
from ..core.geometry.transforms import rigid

_LARGEST_FILE = 16 << 20  # bytes: an hour of poses at 30 a second


def parse_pose(text: str, stamped: bool = False) -> np.ndarray:
    """The 4x4 of "x y z qx qy qz qw". If `stamped`, a time may come first."""
    from scipy.spatial.transform import Rotation  # here, as it is slow to load

    try:
        numbers = [float(part) for part in re.findall(r"[^\s,;()\[\]]+", text)]
    except ValueError:
        numbers = []
    numbers = numbers[1:] if stamped and len(numbers) == 8 else numbers
    if len(numbers) != 7 or not np.isfinite(numbers).all():
        raise ObjrecError('give seven numbers, "X Y Z QX QY QZ QW": metres and a quaternion.')
    if abs(math.hypot(*numbers[3:]) - 1) > 0.01:
        raise ObjrecError('the last four of "X Y Z QX QY QZ QW" must be a unit quaternion.')
    return rigid(Rotation.from_quat(numbers[3:]).as_matrix(), tuple(numbers[:3]))


def read_poses(path: Path) -> list[np.ndarray]:
    """One pose for each line that is neither empty nor a comment, as in a TUM trajectory."""
    if path.stat().st_size > _LARGEST_FILE:
        raise ObjrecError(f"{path} is over {_LARGEST_FILE >> 20} MB; give one line for each frame.")
    poses = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if text := line.partition("#")[0].strip():
            try:
                poses.append(parse_pose(text, stamped=True))
            except ObjrecError as error:
                raise ObjrecError(f"{path}, line {number}: {error}") from None
    return poses
