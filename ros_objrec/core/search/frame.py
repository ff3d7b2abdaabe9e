"""The proposers in turn. Each is told what has been found so far."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..imaging.scene import Scene
from ..propose.jets.features import Region
from ..propose.jets.matching import Matcher
from ..verify.finding import Finding, Rejection
from .by_finds import by_copies, by_mirrors, by_turns, by_twins
from .by_jets import CROWD, by_jets
from .by_lines import by_lines
from .catalog import Catalog

CROWD_EFFORT = 3.0  # a crowd has used up the corners, so the rest gets more


@dataclass(frozen=True)
class Scope:
    """How much of a frame is searched."""

    region: Region | None = None  # for corners; None is everywhere
    effort: float = 1.0  # times the usual corners
    lines: bool = True


class Outcome(NamedTuple):
    findings: list[Finding]  # there may be several of one place
    rejections: list[Rejection]
    matches: int | None = None  # None without corners

    def plus(self, results: Iterable[Finding | Rejection]) -> Outcome:
        results = [*self.findings, *self.rejections, *results]
        findings = [each for each in results if isinstance(each, Finding)]
        return Outcome(findings, [r for r in results if isinstance(r, Rejection)], self.matches)


def search(scene: Scene, catalog: Catalog, scope: Scope, known: Sequence[Finding] = ()) -> Outcome:
    """What the frame shows besides the `known` findings."""
    matcher = Matcher(
        catalog.index, catalog.leaders, scene.pyramid, scene.camera, scope.region, catalog.patterns
    )
    matches = matcher.look(scope.effort)
    new = Outcome([], [], None if matches is None else len(matches.owners))
    if scope.lines and catalog.plain_models:
        new = new.plus(by_lines(scene, catalog.plain_models, known))
    new = new.plus(by_jets(scene, catalog, matches, [*known, *new.findings]))
    if _count_places(new.findings) >= CROWD:
        new = new.plus(by_jets(scene, catalog, matcher.look(CROWD_EFFORT), [*known, *new.findings]))
    new = new.plus(by_turns(scene, new.findings)).plus(by_mirrors(scene, new.findings))
    new = new.plus(by_twins(scene, new.findings))
    return new.plus(by_copies(scene, new.findings, known))


def _count_places(findings: Sequence[Finding]) -> int:
    """Roughly, as look-alikes share their centre."""
    return len({(each.warp.centre.real // 32, each.warp.centre.imag // 32) for each in findings})
