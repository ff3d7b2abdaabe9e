"""Clusters of matches, the strongest first, until the budget is spent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..imaging.scene import Scene
from ..model.model import Model
from ..propose.jets.matching import Matches
from ..propose.jets.voting import Ballot, Cluster
from ..propose.poses import FIRM, warps_for
from ..refine.coarse_to_fine import CLEAR, PARTIAL
from ..refine.hypothesis import Hypothesis
from ..verify.finding import Finding, Rejection
from ..verify.variants import among_variants
from ..verify.verification import AGAIN, GOES_ON, verify
from .catalog import Catalog
from .claims import Claims

STRONG = 3.5  # a cluster this strong is seldom chance
NEARBY = 0.15  # of its size, within which a hypothesis only says again what is known
CROWD = 4  # finds
FLOOR_SIZES = 0.5  # the logarithm of the ratio within which squares are taken to be of one floor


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
    ballot, claims = Ballot(matches), Claims(matches, catalog.leaders)

    def claim(finding: Finding, strength: float) -> None:
        own = claims.add(finding, strength)
        if finding.score > (CLEAR if strength > STRONG else PARTIAL):
            ballot.withdraw(own)

    for finding in {each.warp: each for each in reversed(known)}.values():  # variants share one
        claim(finding, STRONG)
    budget, strength, finds = _Budget(len(known)), STRONG, 0
    # Another round is for when strong clusters have kept others out of the last one.
    while strength > STRONG / 2 or CROWD <= budget.finds > finds:
        strength, finds = 0.0, budget.finds
        for cluster in ballot.draw():
            strength, model = cluster.strength, catalog.owners.get(cluster.owner)
            if not budget.allows(strength):
                return
            if model is None or (floor := claims.floor(cluster)) is None:
                continue
            if floor and model.lines and strength < STRONG:  # any plain object has such corners
                continue
            if (result := _verified(scene, model, cluster, floor, claims)) is None:
                continue
            if isinstance(result, Finding):
                result, *undecided = among_variants(result, *catalog.relatives(model))
                claim(result, strength)
                yield from undecided
            elif result.reason == GOES_ON:  # the rest of the floor would say the same
                sizes = np.abs(matches.scales) / np.abs(matches.scales[cluster.rows]).mean()
                ballot.withdraw(
                    (matches.owners == model.owner) & (np.abs(np.log(sizes)) < FLOOR_SIZES)
                )
            yield result
            if not floor:  # a contest for a place that is taken costs the others nothing
                budget.record(strength, isinstance(result, Finding))
            elif isinstance(result, Rejection):
                claims.defended(cluster)


def _verified(
    scene: Scene, model: Model, cluster: Cluster, floor: float, claims: Claims
) -> Finding | Rejection | None:
    """None if the cluster only says again what is known."""
    strong, slack = cluster.strength > STRONG and not (floor or model.lines), 2 * cluster.pixel_size
    warps, focus = warps_for(scene, model, cluster)
    known = [each for each in claims.findings if each.model is model]
    if len(model.owners) > 1 and any(
        each.score > PARTIAL and each.apart(warp) < NEARBY for each in known for warp in warps
    ):
        return None
    result: Finding | Rejection = Rejection(model, "no pose of it fits its matches")
    for warp in warps:
        view = (
            None
            if strong and len(focus) > 2 * FIRM
            else model.surface.view(cluster.owner - model.owner)
        )
        result = verify(
            scene, model, Hypothesis(warp, focus, slack, strong, floor, template=view), known=known
        )
        if isinstance(result, Finding) or result.reason == AGAIN or not (strong or result.evidence):
            break
    return result
