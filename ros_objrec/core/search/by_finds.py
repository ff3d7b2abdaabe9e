"""Hypotheses that a finding suggests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..imaging.scene import Scene
from ..propose import copies
from ..verify.coarse_to_fine import CLEAR
from ..verify.finding import CONVINCING, Finding, Rejection
from ..verify.hypothesis import Hypothesis
from ..verify.verification import verify

COPY_FAILURES = 3  # in a row


def by_turns(scene: Scene, findings: Sequence[Finding]) -> Iterator[Finding | Rejection]:
    """A playing card or a round sign agrees for the most part when it is found upside down."""
    for finding in findings:
        model, doubtful = finding.model, finding.contradicted or finding.score < CONVINCING
        turns = [*model.symmetries] or (model.shape.turns if model.edges else [])
        for turn in turns if doubtful else ():
            warp, floor = finding.warp.after(turn), CONVINCING * finding.score
            yield verify(scene, model, Hypothesis(warp, model.shape.corners, 4.0, False, floor))


def by_copies(
    scene: Scene, findings: Sequence[Finding], known: Sequence[Finding]
) -> Iterator[Finding | Rejection]:
    """A faint part has too few corners for every copy to be voted for, but copies lie alike."""
    taken, by_score = [*known, *findings], sorted(findings, key=lambda each: each.score)
    faint = {each.model: each for each in by_score if each.model.edges and each.score > CLEAR}
    for model, best in faint.items():
        failures = 0
        for hypothesis in copies.propose(scene, model, best.warp, best.alignment.support, 1.0):
            centre = hypothesis.warp.ideal_from_face[None, :2, 2]
            if failures < COPY_FAILURES and not any(each.encloses(centre)[0] for each in taken):
                result = verify(scene, model, hypothesis)
                yield result
                failures = 0 if isinstance(result, Finding) else failures + 1
                taken += [result] if isinstance(result, Finding) else []
