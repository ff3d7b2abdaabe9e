"""The core's records as text for people and as plain values for JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..core.api.records import Detection, ObjectInfo, Size
from ..core.io.plain_values import detection_record, size_record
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
    return {**fields, "size": size_record(info.size), "centre": list(info.centre)}


def detection_fields(found: Detection) -> dict[str, Any]:
    return shortened(detection_record(found))


def shortened(value: Any) -> Any:
    """With seven digits to each number, which is more than any has that are true."""
    if isinstance(value, dict):
        return {key: shortened(each) for key, each in value.items()}
    if isinstance(value, list):
        return [shortened(each) for each in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value
