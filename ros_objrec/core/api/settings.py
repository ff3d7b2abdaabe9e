"""The recognizer's settings, each declared once with its default, range and description."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from .errors import ObjrecError


def setting(default: Any, description: str, limits: tuple[float, float] | None = None) -> Any:
    """A dataclass field from which ROS parameters and command-line options are derived."""
    return field(default=default, metadata={"description": description, "limits": limits})


@dataclass(frozen=True)
class Settings:
    """What a user may want to turn."""

    min_score: float = setting(0.0, "Drop verified detections that score less.", (0.0, 1.0))
    threads: int = setting(1, "Threads that the node and the command allow OpenCV.", (1, 8))

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, (low, high) = getattr(self, declared.name), declared.metadata["limits"]
            if not (isinstance(value, (int, float)) and low <= value <= high):
                raise ObjrecError(
                    f"{declared.name} is {value!r}; give a number from {low} to {high}."
                )
