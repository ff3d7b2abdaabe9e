"""Which member of a family a finding is. One is aligned, and all are read where they differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..imaging.light import GREY, squared_distance
from ..model.family import Family
from ..model.model import Model
from ..refine.hypothesis import Hypothesis
from .comparison import Comparison
from .finding import Finding
from .look_alikes import DECISIVE, margins, preference
from .verification import verify

SWITCHES = 2  # the second member's comparison is fitted to truer colours, and so reads better
OUTLYING = 20.0  # grey levels, beyond which a cover counts little more against one than another


def among_variants(
    finding: Finding, family: Family | None, prints: Sequence[Model]
) -> list[Finding]:
    """The member that the frame shows, and then those that it does not rule out.

    Where it has no family, the other `prints` of its object are tried one by one.
    """
    scene = finding.fit.level.scene
    hypothesis = Hypothesis(finding.warp, finding.fit.support, 0.5, strong=True)
    for model in prints:
        if finding.contradicted and model is not finding.model:
            other = verify(scene, model, hypothesis)
            finding = other if isinstance(other, Finding) and not other.contradicted else finding
    if family is None or not (family.has_variants or finding.contradicted):
        return [finding]
    tried = [finding.model]
    while (
        len(tried) <= SWITCHES and finding.verdict.reading.age == 0
    ):  # an older one has had its turn
        closest = _read(family, finding.model, finding.verdict.comparison, finding.contradicted)[0]
        if closest in tried:
            break
        tried.append(closest)
        other = verify(scene, closest, hypothesis)
        if not isinstance(other, Finding):
            break
        as_sound = other.contradicted == finding.contradicted
        if finding.contradicted > other.contradicted or (
            as_sound and (preference(finding, other) or 0) < 0
        ):
            finding = other
    undecided = _read(family, finding.model, finding.verdict.comparison, finding.contradicted)[1]
    return [finding, *(replace(finding, model=model) for model in undecided)]


@lru_cache(maxsize=256)  # a track keeps its comparison for many frames
def _read(
    family: Family, model: Model, comparison: Comparison, contradicted: bool
) -> tuple[Model, list[Model]]:
    """The member that is closest to the frame, and the others that are no worse than this one."""
    valid = (comparison.reference.core * comparison.shown).ravel() > 0.99
    # Light that was fitted to the wrong colours may have explained the difference away.
    expected = comparison.taught.colours if contradicted else comparison.relit
    residuals = (comparison.seen.colours - expected).reshape(-1, 3)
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
    costs = np.log(squared_distance(others, 0.0) + OUTLYING**2).sum(axis=1)
    leads = margins(own, others, noise)
    closest, decided = int(costs.argmin()), leads >= DECISIVE
    if np.isnan(leads[closest]) and not contradicted:  # it may be closer by noise alone
        closest = number
    left = {each.info.name: each for each, out in zip(family.members, decided) if not out}
    return family.members[closest], [each for name, each in left.items() if name != model.info.name]
