"""Is the object really there? The same answer for a fresh candidate and for a tracked one."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass

import numpy as np

from ..geometry.homography import jacobians as local_maps
from ..placement import Alignment
from .alignment import Comparison, align, nearest_first
from .scene import Scene
from .template import LEVELS, PATCH, Template, jacobians, level_size

P = lambda n, d: float(os.environ.get(n, d))
STEERING_PATCHES = int(P("SP", 40))
JUDGING_PATCHES = int(P("JP", 200))
FIRST_LEVELS = range(int(P("L0", 9)), int(P("L1", 13)))
TRACE = None


@dataclass(frozen=True, eq=False)
class Rejection:
    reason: str
    progress: float = 0.0  # orders rejections by how near they came


@dataclass(frozen=True, eq=False)
class Confirmation:
    alignment: Alignment
    evidence: float
    doubted: np.ndarray  # Nx2 face coordinates that were compared and did not agree


def verify(
    scene: Scene, template: Template, ideal_from_face: np.ndarray, focus: np.ndarray, slack: float
) -> Confirmation | Rejection:
    """Align from a guess that is about `slack` pixels off near the face points `focus`."""
    size = scene.magnification(ideal_from_face, focus.mean(axis=0))
    if not 16 < size < 1e5:
        return Rejection("its placement is too small or seen from behind")
    top = round(2 * math.log2(size))  # the level that matches the frame's own pixels
    octave = round(math.log2(slack))
    octave = min(max(octave, (top - FIRST_LEVELS[-1] + 1) // 2), (top - FIRST_LEVELS[0]) // 2)
    finest = max(0, (top - min(template.top_level, int(P("TL", 16))) + 1) // 2)
    octave = max(octave, finest)
    trace = []
    if TRACE is not None: TRACE.append(trace)
    best = None
    for stage, octave in enumerate(range(octave, finest - 1, -1)):
        size = scene.magnification(ideal_from_face, focus.mean(axis=0))
        if not size > 16 or abs(2 * math.log2(size) - top) > 2:
            break
        level = min(max(round(2 * math.log2(size)) - 2 * octave, LEVELS[0]), template.top_level)
        patches = template.patches(level)
        if len(patches) < 3:
            continue
        shown = scene.shows(ideal_from_face, patches.centres, 2**octave * PATCH / 2)
        if shown.sum() < 3:
            continue
        reach = 1.5 * PATCH / patches.size
        steering = nearest_first(patches, shown, focus, reach, STEERING_PATCHES)
        comparison = align(scene, steering, ideal_from_face, octave, int(P("IT0", 5)) if stage == 0 else int(P("IT1", 3)))
        ideal_from_face = comparison.ideal_from_face
        trace.append((stage, level, octave, comparison))
        if comparison.evidence < P("GATE", 0.8) * (1 + stage) or not comparison.agreeing.any():
            break
        focus = steering.centres[comparison.agreeing]
        if best is None or comparison.evidence > P("KEEP", 0.6) * best[0].evidence:
            best = comparison, patches, shown, octave
        else:
            break
    if best is None:
        return Rejection("the pixels there do not resemble it")
    comparison, patches, shown, octave = best
    judged = align(scene, patches[np.flatnonzero(shown)[:JUDGING_PATCHES]], comparison.ideal_from_face, octave, 1)
    trace.append((-1, round(2 * math.log2(patches.size)), octave, judged))
    return _judge(scene, template, judged, octave)


def _judge(scene: Scene, template: Template, judged: Comparison, octave: int) -> Confirmation | Rejection:
    agreeing, patches = judged.agreeing, judged.patches
    possible = float(patches.worth @ patches.share)
    if judged.evidence < P("E0", 3.0) + P("E1", 0.08) * possible or agreeing.sum() < 4:
        return Rejection("too few patches agree", judged.evidence)
    support = patches.centres[agreeing]
    low, high = support.min(axis=0) - PATCH / 2 / patches.size, support.max(axis=0) + PATCH / 2 / patches.size
    anchors = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
    homography = judged.ideal_from_face
    variance = (judged.weights * (judged.slopes**2).sum(axis=1))[agreeing].sum() / max(2 * agreeing.sum() - 8, 1)
    moves = (local_maps(homography, anchors) @ jacobians(anchors)).reshape(8, 8)
    covariance = moves @ np.linalg.solve(judged.normal, moves.T) * (P("CS", 3.0) * variance / patches.share[0])
    covariance += np.eye(8) * (P("CF", 0.03) * 2**octave) ** 2
    score = judged.evidence / possible
    return Confirmation(Alignment(homography, anchors, covariance, support, score), judged.evidence, patches.centres[~agreeing])
