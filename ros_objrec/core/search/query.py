"""What is asked of one frame."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..api.records import Detection
from ..api.settings import Settings
from ..imaging.scene import Scene
from .catalog import Catalog
from .frame import Scope


@dataclass(frozen=True, eq=False)
class Query:
    """A frame, and what the caller asks of it."""

    scene: Scene
    catalog: Catalog
    settings: Settings
    names: Collection[str] | None = None
    near: bool = False

    @property
    def scope(self) -> Scope:
        """All of the frame. Unwanted objects compete too, or one would pass for a wanted one."""
        plain = (model.info.name for model in self.catalog.plain_models)
        lines = self.names is None or any(name in self.names for name in plain)
        return Scope(lines=lines)

    def answer(self, detections: Sequence[Detection]) -> list[Detection]:
        """Those that the caller asked for: names before near matches, the best score first."""
        wanted = [
            each
            for each in detections
            if each.score >= self.settings.min_score
            and (self.near or not each.near)
            and (self.names is None or each.name in self.names)
        ]
        return sorted(wanted, key=lambda each: (each.near, -each.score))
