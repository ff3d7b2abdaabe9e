"""A detection as plain values, from which the messages, the command and the page are all filled."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..api.records import Alternative, Detection, Pose, Size

Record = dict[str, Any]


def detection_record(found: Detection) -> Record:
    return {
        "name": found.name,
        "track_id": int(found.track_id),
        "score": float(found.score),
        "alternatives": alternative_records(found.alternatives),
        "near": found.near,
        "visible": float(found.visible),
        "face": found.face,
        "corners": found.corners.tolist(),
        "homography": found.homography.tolist(),
        "outline": finite_points(found.outline),
        "size": size_record(found.size),
        "centre": [float(each) for each in found.centre],
        "size_conflict": found.size_conflict and float(found.size_conflict),
        "differences": [finite_points(each) for each in found.differences],
        "pose": found.pose and pose_record(found.pose),
    }


def pose_record(pose: Pose) -> Record:
    return {
        "position": pose.matrix[:3, 3].tolist(),
        "orientation": list(pose.quaternion),
        "covariance": pose.covariance.tolist(),
        "ambiguous": bool(pose.ambiguous),
    }


def alternative_records(alternatives: Iterable[Alternative]) -> list[Record]:
    return [{"name": name, "score": float(score)} for name, score in alternatives]


def size_record(size: Size | None) -> dict[str, float] | None:
    return size and dict(zip(size._fields, map(float, size)))


def finite_points(pixels: Any) -> list[list[float]]:
    """Without those that a lens or the horizon sends to infinity, which JSON cannot hold."""
    pixels = np.asarray(pixels, float).reshape(-1, 2)
    return pixels[np.isfinite(pixels).all(axis=1)].tolist()
