"""The core's records as text for people and as plain values for JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..core.api.records import Alternative, Detection, ObjectInfo, Pose, Size
from .console import plural


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def object_table(objects: Sequence[ObjectInfo]) -> str:
    def row(info: ObjectInfo) -> tuple[str, ...]:
        faces = " ".join(info.faces) if info.shape == "flat" else plural(len(info.faces), "view")
        return (
            info.name,
            f"{info.quality:.2f}",
            size_text(info.size),
            info.shape,
            info.method,
            faces,
        )

    return table([("name", "quality", "size", "shape", "method", "faces"), *map(row, objects)])


def size_text(size: Size | None) -> str:
    return " x ".join(f"{side:.3f}" for side in size if side) + " m" if size else "none"


def detection_text(found: Detection) -> str:
    x, y = found.outline.mean(axis=0)
    parts = [found.name + (f" #{found.track_id}" if found.track_id else "")]
    parts += [f"score {found.score:.2f}", f"pixel ({x:.0f}, {y:.0f})"]
    if found.pose is not None:
        parts.append("position ({:.3f}, {:.3f}, {:.3f}) m".format(*found.pose.matrix[:3, 3]))
        parts += ["ambiguous orientation"] * found.pose.ambiguous
    if found.size_conflict is not None:
        parts.append(f"depth measures a width of {found.size_conflict:.3f} m")
    parts += [f"or {other.name} ({other.score:.2f})" for other in found.alternatives]
    if found.differences:
        parts.append("its print differs")
    return "near match: " * found.near + ", ".join(parts)


def object_fields(info: ObjectInfo) -> dict[str, Any]:
    fields = {name: value for name, value in asdict(info).items() if name != "middle"}
    return {**fields, "size": _size_fields(info.size), "centre": list(info.centre)}


def detection_fields(found: Detection) -> dict[str, Any]:
    return {
        "name": found.name,
        "track_id": int(found.track_id),
        "score": round(float(found.score), 4),
        "alternatives": alternative_fields(found.alternatives),
        "face": found.face,
        "corners": found.corners.astype(float).round(2).tolist(),
        "homography": found.homography.tolist(),
        "outline": found.outline.astype(float).round(2).tolist(),
        "size": _size_fields(found.size),
        "centre": [round(float(each), 6) for each in found.centre],
        "size_conflict": found.size_conflict and float(found.size_conflict),
        "differences": [each.astype(float).round(1).tolist() for each in found.differences],
        "pose": found.pose and pose_fields(found.pose),
    }


def alternative_fields(alternatives: Sequence[Alternative]) -> list[dict[str, Any]]:
    return [{"name": name, "score": round(float(score), 4)} for name, score in alternatives]


def pose_fields(pose: Pose) -> dict[str, Any]:
    return {
        "position": pose.matrix[:3, 3].round(6).tolist(),
        "orientation": [round(term, 7) for term in pose.quaternion],
        "covariance": pose.covariance.tolist(),
        "ambiguous": bool(pose.ambiguous),
    }


def _size_fields(size: Size | None) -> dict[str, float] | None:
    return None if size is None else dict(zip(size._fields, map(float, size)))
