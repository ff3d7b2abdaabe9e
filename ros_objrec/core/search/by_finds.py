"""Hypotheses that a finding suggests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..geometry.transforms import apply, inverse, unit
from ..geometry.warp import Rigid
from ..imaging.scene import Scene
from ..model.solid import Solid
from ..propose import copies
from ..propose.poses import mirrored
from ..refine.coarse_to_fine import CLEAR
from ..refine.hypothesis import Hypothesis
from ..verify.finding import CONVINCING, SAME_PLACEMENT, Finding, Rejection
from ..verify.verification import verify

COPY_FAILURES = 3  # in a row


def by_turns(scene: Scene, findings: Sequence[Finding]) -> Iterator[Finding | Rejection]:
    """A playing card or a round sign agrees for the most part when it is found upside down."""
    for finding in findings:
        model, doubtful = finding.model, finding.contradicted or finding.score < CONVINCING
        turns = [*model.symmetries] or (model.shape.turns if model.edges else [])
        for turn in turns if doubtful else ():
            warp, floor = finding.warp.after(turn), CONVINCING * finding.score
            yield verify(scene, model, Hypothesis(warp, None, 4.0, False, floor))


def by_twins(scene: Scene, findings: Sequence[Finding]) -> Iterator[Finding | Rejection]:
    """A box's back may have the print of its front, and a can may have its label twice."""
    for finding in findings:
        solid, warp = finding.model.surface, finding.warp
        if not (isinstance(solid, Solid) and isinstance(warp, Rigid) and len(solid.turns.moves)):
            continue
        points, normals = solid.turns.points, solid.turns.normals
        shown = (unit(warp.eye - points) * normals).sum(axis=1) > 0.3
        shown[shown] = finding.agrees_at(warp.ideal(points[shown]))
        for move in solid.turns.hiding(shown):
            twin, slack = warp.after(inverse(move)), 0.04 * finding.fit.stretch.size
            if any(
                e.model is finding.model and e.apart(twin) < 2 * SAME_PLACEMENT for e in findings
            ):
                continue
            focus, view = apply(move, finding.fit.support), solid.nearest_view(twin)
            hypothesis = Hypothesis(twin, focus, slack, False, finding.floor / 2, template=view)
            yield verify(scene, finding.model, hypothesis, known=findings)


def by_mirrors(scene: Scene, findings: Sequence[Finding]) -> Iterator[Finding | Rejection]:
    """Flat print on a solid looks much the same when it leans the other way."""
    for finding in findings:
        fit, warp = finding.fit, finding.warp
        printed = fit.support[: np.count_nonzero(fit.patches.agreeing)]
        by_shape = fit.depth.agreement if fit.depth else fit.edges and fit.edges.agreeing.mean()
        if not isinstance(warp, Rigid) or len(printed) < 5 or (by_shape or 0) > CONVINCING:
            continue
        mirror, misfit = mirrored(warp, printed)
        if misfit < 2**fit.level.octave / 2 and finding.apart(mirror) > SAME_PLACEMENT:
            hypothesis = Hypothesis(mirror, printed, 2**fit.level.octave, False, finding.floor)
            yield verify(scene, finding.model, hypothesis, known=findings)


def by_copies(
    scene: Scene, findings: Sequence[Finding], known: Sequence[Finding]
) -> Iterator[Finding | Rejection]:
    """A faint part has too few corners for every copy to be voted for, but copies lie alike."""
    taken, by_score = [*known, *findings], sorted(findings, key=lambda each: each.score)
    faint = {each.model: each for each in by_score if each.model.edges and each.score > CLEAR}
    for model, best in faint.items():
        failures = 0
        for hypothesis in copies.propose(scene, model, best.warp, best.fit.support, 1.0):
            centre = np.array([hypothesis.warp.centre]).view(float)[None]
            if failures < COPY_FAILURES and not any(each.encloses(centre)[0] for each in taken):
                result = verify(scene, model, hypothesis)
                yield result
                failures = 0 if isinstance(result, Finding) else failures + 1
                taken += [result] if isinstance(result, Finding) else []
