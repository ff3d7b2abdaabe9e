"""Clusters of matches, the strongest first, until the budget is spent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..catalog import Catalog
from ..propose.jets.matching import Matches
from ..propose.jets.voting import Ballot
from ..verify.coarse_to_fine import CLEAR, PARTLY
from ..verify.finding import Finding, Rejection
from ..verify.hypothesis import Hypothesis
from ..verify.scene import Scene
from ..verify.verification import verify

STRONG = 3.5  # a cluster this strong is seldom chance
CROWD = 4  # finds
RIVAL_STRENGTH = 0.2  # of a find's strength, to contest its place under another name
REPEAT_STRENGTH = 0.5  # and under the same name, as another placement may fit better


@dataclass
class _Budget:
    """The failures that a frame has time for. A full frame has more that mislead."""

    finds: int
    weak: int = 4
    strong: int = 6

    def allows(self, strength: float) -> bool:
        return (self.strong if strength > STRONG else self.weak) > 0

    def record(self, strength: float, found: bool) -> None:
        if found:
            self.weak, self.strong = self.weak + 2 * bool(self.finds), self.strong + 2
            self.finds += 1
        elif strength > STRONG:
            self.strong -= 1
        else:
            self.weak -= 1


def by_jets(
    scene: Scene, catalog: Catalog, matches: Matches | None, known: Sequence[Finding]
) -> Iterator[Finding | Rejection]:
    if matches is None:
        return
    ballot, points = Ballot(matches), matches.points.view(np.float32).reshape(-1, 2)
    # The strength and the score that a cluster on each match must have.
    needed, floors = np.zeros((2, len(points)))

    def claim(finding: Finding, strength: float) -> None:
        explained = finding.explains(points)
        own = explained & (matches.owners == finding.model.owner)
        needed[explained] = np.maximum(needed[explained], RIVAL_STRENGTH * strength)
        needed[own] = REPEAT_STRENGTH * strength
        floors[explained] = np.maximum(floors[explained], finding.floor)
        if finding.score > (CLEAR if strength > STRONG else PARTLY):
            ballot.withdraw(own)

    for finding in known:
        claim(finding, STRONG)
    budget, strength, finds = _Budget(len(known)), STRONG, 0
    # Another round is for when strong clusters have kept others out of the last one.
    while strength > STRONG / 2 or CROWD <= budget.finds > finds:
        strength, finds = 0.0, budget.finds
        for cluster in ballot.draw():
            strength, rows, model = (
                cluster.strength,
                cluster.rows,
                catalog.models.get(cluster.owner),
            )
            if not budget.allows(strength):
                return
            if model is None or 2 * np.count_nonzero(needed[rows] > strength) > len(rows):
                continue
            floor = float(np.sort(floors[rows])[(len(rows) - 1) // 2])
            if floor and model.lines and strength < STRONG:  # any plain object has such corners
                continue
            ideal_from_face, focus = cluster.fit()
            strong = strength > STRONG and not (floor or model.lines)
            warp, slack = scene.warp(ideal_from_face), 2 * cluster.pixel_size
            result = verify(scene, model, Hypothesis(warp, focus, slack, strong, floor))
            yield result
            if isinstance(result, Finding):
                claim(result, strength)
            if not floor:  # a contest for a place that is taken costs the others nothing
                budget.record(strength, isinstance(result, Finding))
