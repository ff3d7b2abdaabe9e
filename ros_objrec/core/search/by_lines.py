"""Placements of plain objects, the most promising first, until the budget is spent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..geometry.warp import Homography
from ..imaging.scene import Scene
from ..model.model import Model
from ..propose.lines.proposals import alike, propose
from ..refine.coarse_to_fine import CLEAR
from ..refine.hypothesis import Hypothesis
from ..verify.finding import Finding, Rejection
from ..verify.verification import verify

FAILURES = 6
MIN_PROMISE = 0.3  # the screening score below which a hypothesis is not worth aligning
DISCOURAGEMENT = 0.04  # by which each failure raises that
RIVAL_PROMISE = 0.9  # of the best in a place, to contest it under another name
SLACK = 0.02  # object sizes by which crossing lines may misplace a face


def by_lines(
    scene: Scene, models: Sequence[Model], known: Sequence[Finding]
) -> Iterator[Finding | Rejection]:
    numbers, homographies, promise = propose(scene, models)
    waiting, floors, failures = np.ones(len(numbers), bool), np.zeros(len(numbers)), 0

    def claim(finding: Finding) -> None:
        here = finding.explains(homographies[:, :2, 2])
        own = np.array([model is finding.model for model in models])[numbers]
        floors[here] = np.maximum(floors[here], finding.floor)
        waiting[
            own
            & (here if finding.score > CLEAR else alike(homographies, finding.model, finding.warp))
        ] = False
        if not finding.contradicted:
            waiting[here & (own | (promise < RIVAL_PROMISE * promise[here].max(initial=0)))] = False

    for finding in known:
        claim(finding)
    while waiting.any() and failures < FAILURES:
        best = int(waiting.argmax())
        if promise[best] < MIN_PROMISE + failures * DISCOURAGEMENT:
            return
        model, warp = models[numbers[best]], Homography.of(scene.camera, homographies[best])
        waiting[alike(homographies, model, warp) & (numbers == numbers[best])] = False
        waiting[best], slack = (
            False,
            max(3.0, SLACK * model.surface.template(warp).stretch(warp).size),
        )
        result = verify(scene, model, Hypothesis(warp, None, slack, False, floors[best]))
        yield result
        if isinstance(result, Finding):
            claim(result)
        failures += isinstance(result, Rejection) or result.contradicted
