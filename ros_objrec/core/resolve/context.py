"""A verdict that knows which other objects lie in front, and what its track has seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..refine.hypothesis import Hypothesis
from ..verify.finding import Finding
from ..verify.verdict import CERTAIN, NEAR_ODDS, Verdict
from ..verify.verification import verify
from .records import History

HYSTERESIS = 1.5  # log odds that a track's last verdict adds to the next


def in_context(finding: Finding, neighbours: Sequence[Finding], history: History | None) -> Finding:
    own = history if history and history.finding.model is finding.model else None
    if own and len(finding.model.symmetries):
        finding = _turned_like(finding, own)
    verdict = finding.verdict
    if finding.contradicted and neighbours:
        ideal = finding.warp.ideal(verdict.points).reshape(-1, 2)
        theirs = np.any([other.agrees_at(ideal) for other in neighbours], axis=0)
        theirs = cv2.dilate(theirs.reshape(verdict.hidden.shape).view(np.uint8), np.ones((3, 3)))
        verdict = verdict.with_odds(theirs > 0, -CERTAIN)
    if own and own.placement.differences:
        verdict = _remembering(finding, verdict, own.finding.verdict)
    elif own and NEAR_ODDS < verdict.odds < NEAR_ODDS + HYSTERESIS:
        verdict = replace(verdict, contradicting=verdict.contradicting - HYSTERESIS)
    return finding if verdict is finding.verdict else replace(finding, verdict=verdict)


def _turned_like(finding: Finding, history: History) -> Finding:
    """Of a symmetric object's equal placements, the one nearest to the track's."""
    corners, warp = finding.fit.template.corners, finding.warp
    expected = history.predicted.ideal(corners)
    warps = [warp, *map(warp.after, finding.model.symmetries)]
    nearest = min(warps, key=lambda each: np.abs(each.ideal(corners) - expected).sum())
    if nearest is warp:
        return finding
    hypothesis = Hypothesis(nearest, None, 1.0, strong=True)
    turned = verify(finding.fit.level.scene, finding.model, hypothesis, finding)
    return turned if isinstance(turned, Finding) else finding


def _remembering(finding: Finding, verdict: Verdict, last: Verdict) -> Verdict:
    """A contradiction stands until the frame shows the taught print there. A hand ends none."""
    worst = last.points[last.contradicting > last.contradicting.max() - HYSTERESIS]
    cells = verdict.cells_of(finding.fit.template.places(worst).view(float).reshape(-1, 2))
    refuted = (verdict.agreeing[cells] > HYSTERESIS).all() and verdict.odds < NEAR_ODDS - HYSTERESIS
    return verdict if refuted or verdict.odds > NEAR_ODDS else verdict.with_odds(cells, HYSTERESIS)
