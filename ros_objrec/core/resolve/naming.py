"""Of the findings in one place: the name, and a solid's pose."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..geometry.rigid_warp import RigidWarp
from ..geometry.sizing import has_another_size, size_ratio
from ..geometry.transforms import angle_between
from ..imaging.scene import Scene
from ..verify.finding import OUTCLASSED, Finding
from ..verify.look_alikes import DECISIVE, preference
from ..verify.solids import DISTINCT, RigidAlignment
from .measuring import placed
from .records import History, Resolution

AS_FULL = 0.8  # of a contradicted finding's score, for another to take its place


def named(
    scene: Scene, place: list[Finding], history: History | None, wanted: Collection[str] | None
) -> Resolution:
    # A placement that leaves much covered cannot overrule a fuller one that is contradicted.
    least = place[0].score * (AS_FULL if place[0].contradicted else OUTCLASSED)
    sound = [each for each in place if not each.contradicted and each.score > least]
    closest = max(place, key=lambda each: each.score - each.verdict.doubt / 100)
    tied = _undecided(sound) if sound else [closest]
    tied = [_best_pose(each, [f for f in place if not (sound and f.contradicted)]) for each in tied]
    placements = {each: placed(scene, each) for each in tied}
    if history is not None:
        before = history.placement.measured
        placements = {
            f: p if p.measured else replace(p, measured=before) for f, p in placements.items()
        }
    fitting = [each for each in tied if not has_another_size(placements[each])]

    def rank(finding: Finding) -> tuple[bool, bool, float]:
        unwanted = wanted is not None and finding.name not in wanted
        new = history is None or finding.name != history.finding.name
        return unwanted, new, round(abs(math.log(size_ratio(placements[finding]) or 9)), 3)

    best, *rivals = sorted(fitting or tied, key=rank)
    placement = placements[best]
    if rivals and fitting:
        placement = replace(placement, rivals=tuple(placements[each] for each in rivals))
    if best.contradicted:
        placement = replace(placement, differences=best.verdict.differences())
    contenders = {
        each.model: each
        for each in sound[::-1]
        if not _alike(each, best) and each.verdict.comparison is not best.verdict.comparison
    }
    return Resolution(best, placement, tuple(contenders.values()), history)


def _alike(first: Finding, second: Finding) -> bool:
    """Whether two findings of one place say the same."""
    one, other = first.warp, second.warp
    if first.name == second.name and isinstance(one, RigidWarp) and isinstance(other, RigidWarp):
        return angle_between(one.pose, other.pose) < DISTINCT
    return first.model is second.model


def _best_pose(finding: Finding, place: Sequence[Finding]) -> Finding:
    """Print that repeats on a solid gives it several poses. The one that explains most wins."""
    if finding.model.body is None:
        return finding
    twins = [each for each in place if each.name == finding.name]
    finding, others = max(twins, key=lambda each: each.extent), list[np.ndarray]()
    for twin in twins:
        if twin.extent > AS_FULL * finding.extent and not _alike(twin, finding):
            margin = preference(finding, twin) or 0.0
            if margin < -DECISIVE:
                finding, others = twin, []
            elif margin < DECISIVE and isinstance(twin.warp, RigidWarp):
                others.append(twin.warp.pose)
    if not others or not isinstance(seen := finding.alignment, RigidAlignment):
        return finding
    return replace(finding, alignment=replace(seen, others=(*seen.others, *others)))


def _explains_more(first: Finding, second: Finding) -> int:
    """1 or -1 if one is a solid that shows well beyond the other, which is then a part of it."""
    for sign, whole, part in ((1, first, second), (-1, second, first)):
        if (
            whole.model.body
            and whole.score > AS_FULL * part.score
            and AS_FULL * whole.extent > part.extent
        ):
            return sign
    return 0


def _undecided(findings: list[Finding]) -> list[Finding]:
    """The finding that the pixels prefer, then those of other names that they do not rule out."""
    best, undecided = findings[0], list[Finding]()
    for challenger in findings[1:]:
        if challenger.name in (each.name for each in (best, *undecided)):
            continue
        margin = _explains_more(best, challenger) or preference(best, challenger) or 0.0
        if margin < 0:
            best, challenger = challenger, best
            undecided = [each for each in undecided if (preference(best, each) or 0) < DECISIVE]
        if abs(margin) < DECISIVE:
            undecided.append(challenger)
    return [best, *undecided]
