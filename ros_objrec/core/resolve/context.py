"""A verdict that knows what lies in front, and what its track has seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..geometry.depth import in_front
from ..geometry.rigid_warp import RigidWarp
from ..geometry.warp import Warp
from ..imaging.scene import Scene
from ..verify.finding import Finding
from ..verify.verdict import CERTAIN, DOUBT, Verdict
from .measuring import depth_ratios, placed
from .records import History

HYSTERESIS = 1.5  # log odds by which a track holds on to its last verdict
IN_FRONT = 0.96  # of a surface's depth


def in_context(
    scene: Scene, finding: Finding, neighbours: Sequence[Finding], history: History | None
) -> Finding:
    """The finding, with a verdict that knows what lies in front and what was seen before."""
    own_history = history if history and history.finding.model is finding.model else None
    if own_history and len(finding.model.symmetries):
        finding = _turned_like(finding, own_history.predicted)
    verdict = finding.verdict
    if finding.contradicted:
        verdict = verdict.with_odds(_hidden(scene, finding, neighbours), -CERTAIN)
    if own_history and own_history.placement.differences:
        verdict = _remembering(verdict, own_history.finding.verdict)
    elif own_history and DOUBT < verdict.doubt < DOUBT + HYSTERESIS:
        verdict = replace(verdict, contradicting=verdict.contradicting - HYSTERESIS)
    return finding if verdict is finding.verdict else replace(finding, verdict=verdict)


def _turned_like(finding: Finding, predicted: Warp) -> Finding:
    """Of a symmetric object's equal placements, the one nearest to the prediction."""
    corners, turns = finding.model.shape.corners, finding.model.symmetries
    warps = [finding.warp, *map(finding.warp.after, turns)]
    nearest = np.argmin([np.abs(w.ideal(corners) - predicted.ideal(corners)).sum() for w in warps])
    return finding.turned(turns[nearest - 1]) if nearest else finding


def _hidden(scene: Scene, finding: Finding, neighbours: Sequence[Finding]) -> np.ndarray:
    """The cells that show another found object, or something that depth puts in front."""
    places = finding.verdict.places
    ideal = finding.warp.ideal(places).reshape(-1, 2)
    hidden = np.zeros(len(ideal), bool)
    for other in neighbours:
        hidden |= other.agrees_at(ideal)
    if scene.depth is not None and isinstance(finding.warp, RigidWarp):
        ratios = depth_ratios(scene, finding.warp, places.reshape(-1, 2))
        hidden |= (ratios > 0) & (ratios < IN_FRONT)
    elif scene.depth is not None and scene.camera and (plane := placed(scene, finding).plane):
        hidden |= in_front(scene.depth, scene.camera, plane, ideal)
    return cv2.dilate(
        hidden.reshape(places.shape[:2]).view(np.uint8), np.ones((3, 3), np.uint8)
    ).view(bool)


def _remembering(verdict: Verdict, last: Verdict) -> Verdict:
    """A contradiction stands until the frame shows the taught print there. A hand ends none."""
    worst = last.places[last.contradicting > last.contradicting.max() - HYSTERESIS]
    cells = verdict.cells_of(worst)
    refuted = (verdict.agreeing[cells] > HYSTERESIS).all() and verdict.doubt < DOUBT - HYSTERESIS
    return verdict if refuted or verdict.doubt > DOUBT else verdict.with_odds(cells, HYSTERESIS)
