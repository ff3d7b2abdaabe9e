"""Of the findings in one place: the name, and the pose."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..geometry.transforms import angle_between
from ..geometry.warp import Rigid
from ..verify.finding import OUTCLASSED, Finding
from ..verify.look_alikes import DECISIVE, lead, preference
from .pose import TOLERATED
from .records import History, Resolution
from .sizing import has_another_size, placed, size_ratio

AS_FULL = 0.8  # of what one finding explains, for another to be its equal


def named(
    place: list[Finding], history: History | None, wanted: Collection[str] | None
) -> Resolution:
    # A placement that leaves much covered cannot overrule a fuller one that is contradicted.
    least = place[0].score * (AS_FULL if place[0].contradicted else OUTCLASSED)
    sound = [each for each in place if not each.contradicted and each.score > least]
    closest = max(place, key=lambda each: each.score - each.verdict.odds / 100)
    placements = {}
    for tied in _undecided(sound) if sound else [closest]:
        finding, *others = _poses(tied, sound or place, history)
        placement = replace(placed(finding), other_poses=tuple(map(placed, others)))
        if history is not None and placement.measured is None:
            placement = replace(placement, measured=history.placement.measured)
        placements[finding] = placement
    fitting = [each for each, placement in placements.items() if not has_another_size(placement)]

    def rank(finding: Finding) -> tuple[bool, bool, float]:
        unwanted = wanted is not None and finding.name not in wanted
        new = history is None or finding.name != history.finding.name
        return unwanted, new, round(abs(math.log(size_ratio(placements[finding]) or 9)), 3)

    best, *rivals = sorted(fitting or placements, key=rank)
    placement = placements[best]
    if rivals and fitting:
        placement = replace(placement, rivals=tuple(placements[each] for each in rivals))
    if best.contradicted:
        placement = replace(placement, differences=best.differences())
    contenders: list[Finding] = []
    for each in sound:
        compared_apart = each.verdict.comparison is not best.verdict.comparison
        if compared_apart and not any(_alike(each, other) for other in (best, *contenders)):
            contenders.append(each)
    return Resolution(best, placement, tuple(contenders), history)


def _alike(first: Finding, second: Finding) -> bool:
    """Whether two findings of one place say the same."""
    one, other = first.warp, second.warp
    if first.name == second.name and isinstance(one, Rigid) and isinstance(other, Rigid):
        return angle_between(one.pose, other.pose) < TOLERATED
    return first.model is second.model


def _poses(finding: Finding, place: Sequence[Finding], history: History | None) -> list[Finding]:
    """Its object's pose that explains most, and then those that the frame does not rule out."""
    twins = [each for each in place if each.name == finding.name and isinstance(each.warp, Rigid)]
    best, *rest = sorted(twins, key=lambda each: -each.score * each.extent) or [finding]
    others: list[Finding] = []
    for twin in rest:
        if any(_alike(twin, each) for each in (best, *others)):
            continue
        margin = lead(best, twin)
        if margin < 0 and twin.extent > AS_FULL * best.extent:
            best, twin = twin, best
        if abs(margin) < DECISIVE:
            others.append(twin)
    if others and history and history.finding.model is best.model:  # a track does not jump about
        return sorted([best, *others], key=lambda each: each.apart(history.predicted))
    return [best, *others]


def _explains_more(first: Finding, second: Finding) -> int:
    """1 or -1 if one shows well beyond the other, which is then a part of it."""
    for sign, whole, part in ((1, first, second), (-1, second, first)):
        if whole.score > AS_FULL * part.score and AS_FULL * whole.extent > part.extent:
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
