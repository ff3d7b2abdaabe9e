"""What the page needs of whatever does the recognising: this process, or a running node."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any, Protocol

import numpy as np

from ..core import Alternative, Camera, Detection, LearnReport, ObjectInfo, ObjrecError
from ..core.api.records import Progress


@dataclass(frozen=True, eq=False)
class Shot:
    """A camera's frame or a user's picture, with all that belongs to it."""

    image: np.ndarray
    camera: Camera | None = None
    depth: np.ndarray | None = None
    stamp: float = 0.0  # seconds
    file: bytes | None = None  # of a user's picture, as it came

    @property
    def from_camera(self) -> bool:
        return self.file is None


@dataclass(frozen=True, eq=False)
class Sight:
    """A frame and what was found in it, near matches included."""

    number: int  # differs from frame to frame
    shot: Shot
    found: Sequence[Detection]


@dataclass(frozen=True)
class Status:
    level: str  # "ok", "warn" or "error", as in diagnostics; or "absent" while no node answers
    message: str
    library_version: str = ""  # changes with the objects; empty while they are unknown
    rate: float = 0.0  # frames processed in a second


@dataclass(frozen=True, eq=False)
class WalkOrder:
    """A walk-around to make, and the means to end it."""

    name: str
    at: tuple[float, float]
    replace: bool
    progress: Callable[[Progress], None]
    finished: Event  # keep what was seen
    abandoned: Event  # keep nothing


class Backend(Protocol):
    """`latest` and `status` return at once. The rest may block, and is called from many threads."""

    title: str

    def latest(self) -> Sight | None: ...

    def status(self) -> Status: ...

    def explain(self) -> str:
        """Why the camera's picture gives what it gives."""

    def objects(self) -> list[ObjectInfo]: ...

    def thumbnail(self, name: str) -> bytes: ...

    def look_alikes(self, name: str) -> Sequence[Alternative]: ...

    def forget(self, name: str) -> None: ...

    def learn(self, name: str, shot: Shot, **options: Any) -> LearnReport:
        """As `Recognizer.learn`."""

    def learn_mesh(self, name: str, path: Path, unit: str, replace: bool) -> LearnReport: ...

    def learn_around(self, order: WalkOrder) -> LearnReport: ...

    def close(self) -> None: ...


def in_words(error: Exception) -> str:
    """What the page says of a failure. An unexpected one's trace goes to stderr."""
    if isinstance(error, (ObjrecError, OSError)):
        return str(error)
    traceback.print_exception(error)
    return f"Unexpected error, please report: {error!r}"
