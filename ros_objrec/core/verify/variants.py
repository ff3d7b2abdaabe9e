"""Which member of a family a finding is. One is aligned, and all are read where they differ."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..light import GREY, squared_distance
from ..model.family import Family
from ..model.model import Model
from .comparison import Comparison
from .finding import Finding
from .hypothesis import Hypothesis
from .look_alikes import DECISIVE, margins
from .scene import Scene
from .verification import verify

SWITCHES = 2  # the second member's comparison is fitted to truer colours, and so reads better
OUTLYING = 40.0  # grey levels; a cover is no further from one member than from another


def among_variants(scene: Scene, finding: Finding, family: Family | None) -> list[Finding]:
    """The member that the frame shows, and then those that it does not rule out."""
    if family is None or not (family.has_variants or finding.contradicted):
        return [finding]
    tried = [finding.model]
    while len(tried) <= SWITCHES:
        closest = _read(family, finding.model, finding.verdict.comparison)[0]
        if closest in tried:
            break
        tried.append(closest)
        hypothesis = Hypothesis(finding.warp, finding.alignment.support, 0.5, strong=True)
        other = verify(scene, closest, hypothesis)
        if not isinstance(other, Finding) or (other.contradicted and not finding.contradicted):
            break
        finding = other
    undecided = _read(family, finding.model, finding.verdict.comparison)[1]
    return [finding, *(replace(finding, model=model) for model in undecided)]


@lru_cache(maxsize=256)  # a track keeps its comparison for many frames
def _read(family: Family, model: Model, comparison: Comparison) -> tuple[Model, list[Model]]:
    """The member that is closest to the frame, and the others that are no worse than this one."""
    valid = (comparison.reference.core * comparison.shown).ravel() > 0.99
    residuals = (comparison.seen.colours - comparison.relit).reshape(-1, 3)
    noise = (
        float(np.median(np.sqrt(squared_distance(residuals[valid][::3], 0.0))))
        if valid.any()
        else 0.0
    )
    shown, number = valid[family.cells], family.members.index(model)
    colours, own = family.colours(comparison.breadth)[:, shown], residuals[family.cells[shown]]
    differences = colours - colours[number]
    if comparison.colourless:
        differences = (differences @ GREY)[..., None]
    others = own - differences
    costs = np.minimum(squared_distance(others, 0.0), OUTLYING**2).sum(axis=1)
    decided = margins(own, others, noise) >= DECISIVE
    closest = int(np.argmin(np.where(decided, np.inf, costs)))
    closest = closest if costs[closest] < 0.9 * costs[number] else number
    left = {each.info.name: each for each, out in zip(family.members, decided) if not out}
    return family.members[closest], [each for name, each in left.items() if name != model.info.name]
