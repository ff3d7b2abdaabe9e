"""What resolving gives, and what a track brings to it."""

from __future__ import annotations

from dataclasses import dataclass

from ..api.records import Pose
from ..geometry.warp import Warp
from ..verify.finding import Finding
from .placement import Placement


@dataclass(frozen=True, eq=False)
class Resolution:
    """What one place is."""

    finding: Finding
    placement: Placement
    contenders: tuple[Finding, ...]  # others here that the verdict alone does not rule out
    history: History | None  # the track that it continues


@dataclass(frozen=True, eq=False)
class History:
    """What a track knows of a place."""

    finding: Finding
    placement: Placement
    contenders: tuple[Finding, ...]
    pose: Pose | None
    predicted: Warp
    prior: Pose | None  # the pose that settles a mirror ambiguity
