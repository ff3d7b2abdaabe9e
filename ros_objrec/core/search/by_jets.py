"""Clusters of matches, the strongest first, until the budget is spent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..catalog import Catalog
from ..geometry.rigid_warp import RigidWarp
from ..model.model import Model
from ..propose.jets.matching import Matches
from ..propose.jets.voting import Ballot, Cluster
from ..propose.poses import poses
from ..verify.coarse_to_fine import CLEAR, PARTLY
from ..verify.finding import Finding, Rejection
from ..verify.hypothesis import Hypothesis
from ..verify.scene import Scene
from ..verify.variants import among_variants
from ..verify.verification import GOES_ON, verify

STRONG = 3.5  # a cluster this strong is seldom chance
CROWD = 4  # finds
RIVAL_STRENGTH = 0.2  # of a find's strength, to contest its place under another name
REPEAT_STRENGTH = 0.5  # and under the same name, as another placement may fit better
FLOOR_SIZES = 0.5  # the logarithm of the ratio within which squares are taken to be of one floor
NEARBY = 0.12  # of a solid's length, between a match and where the find puts it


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

    claimed: list[Finding] = []

    def claim(finding: Finding, strength: float) -> None:
        claimed.append(finding)
        explained = finding.explains(points)
        own = consistent = explained & (matches.families == catalog.leaders[finding.model.owner])
        if (body := finding.model.body) is not None:
            own = finding.encloses(points) & np.isin(matches.owners, body.owners)
            consistent = _consistent(matches, own, finding)
        needed[explained] = np.maximum(needed[explained], RIVAL_STRENGTH * strength)
        needed[own] = REPEAT_STRENGTH * strength
        floors[explained] = np.maximum(floors[explained], finding.floor)
        if body is not None:  # a fuller view of the same solid may well score less
            floors[own] = min(finding.floor, PARTLY / 2)
        if finding.score > (CLEAR if strength > STRONG else PARTLY):
            ballot.withdraw(consistent)

    for finding in {each.warp: each for each in reversed(known)}.values():  # variants share one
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
            result = _verified(scene, model, cluster, floor, claimed)
            if result is None:
                continue
            if isinstance(result, Finding):
                result, *undecided = among_variants(
                    scene, result, catalog.families.get(model.owner)
                )
                claim(result, strength)
                yield from undecided
            elif result.reason == GOES_ON:  # the rest of the floor would say the same
                sizes = np.abs(matches.scales) / np.abs(matches.scales[rows]).mean()
                ballot.withdraw(
                    (matches.owners == model.owner) & (np.abs(np.log(sizes)) < FLOOR_SIZES)
                )
            yield result
            if not floor:  # a contest for a place that is taken costs the others nothing
                budget.record(strength, isinstance(result, Finding))


def _verified(
    scene: Scene, model: Model, cluster: Cluster, floor: float, known: Sequence[Finding]
) -> Finding | Rejection | None:
    """None if the cluster only says again, by another view, what is known."""
    strong, slack = cluster.strength > STRONG and not (floor or model.lines), 2 * cluster.pixel_size
    if model.shape.surface is None:
        ideal_from_face, focus = cluster.fit()
        return verify(
            scene, model, Hypothesis(scene.warp(ideal_from_face), focus, slack, strong, floor)
        )
    warps, focus = poses(cluster, model.shape.surface, scene.pinhole)
    found = [each.warp for each in known if each.score > PARTLY and _speaks_for(each, model.owner)]
    if any(warp.is_near(other) for warp in warps for other in found):
        return None
    result: Finding | Rejection = Rejection(model, "no pose of it fits its matches")
    for warp in warps:
        result = verify(scene, model, Hypothesis(warp, focus, slack, strong, floor))
        if isinstance(result, Finding) or not (strong or result.evidence):
            break
    return result


def _consistent(matches: Matches, own: np.ndarray, finding: Finding) -> np.ndarray:
    """Which of a solid's own matches say what was found. The rest may be of print that repeats."""
    warp, body, consistent = finding.warp, finding.model.body, np.zeros(len(own), bool)
    assert isinstance(warp, RigidWarp) and body is not None
    for owner, surface in zip(body.owners.tolist(), body.surfaces):
        if (
            _speaks_for(finding, owner)
            and len(rows := np.flatnonzero(own & (matches.owners == owner))) > 1
        ):
            points = surface.points(matches.places[rows].view(np.float32).reshape(-1, 2))
            pixels = cv2.perspectiveTransform(points[None], warp.ideal_from_object)
            apart = np.abs(pixels.view(np.complex64).ravel() - matches.points[rows])
            consistent[rows] = apart < NEARBY * max(finding.bounds[2:])
    return consistent


def _speaks_for(finding: Finding, owner: int) -> bool:
    """Whether a solid's find leaves nothing for this view of it to add."""
    if (body := finding.model.body) is None:
        return False
    return owner in (
        body.owners[body.siblings(finding.model)] if finding.contradicted else body.owners
    )
