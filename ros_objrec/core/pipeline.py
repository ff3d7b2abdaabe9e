"""A frame's way, for `Recognizer.detect` and the tracker alike."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .api.records import Detection
from .api.settings import Settings
from .imaging.scene import Scene
from .locate import Instance, locate
from .resolve import History, Resolution, resolve
from .search import Outcome, Scope, search
from .search.catalog import Catalog
from .verify.finding import Finding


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


class Recognition(NamedTuple):
    instances: list[Instance]
    resolutions: list[Resolution]  # of each face, as the instances number them
    searched: Outcome


def recognise(
    query: Query,
    scope: Scope | None,
    followed: Sequence[Finding] = (),
    histories: Sequence[History] = (),
) -> Recognition:
    """Propose and verify within `scope`, name each place, and find its pose.

    A tracker adds what its own hypotheses have found, and what it remembers.
    """
    scene = query.scene
    searched = search(scene, query.catalog, scope, followed) if scope else Outcome([], [])
    resolutions = resolve(scene, [*followed, *searched.findings], histories, query.names)
    priors = [each.history.prior if each.history else None for each in resolutions]
    instances = locate([each.placement for each in resolutions], scene.camera, priors)
    return Recognition(instances, resolutions, searched)
