"""Is the object really there, and how well is its place known?"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry.homography import jacobians
from ..placement import Alignment
from .alignment import Comparison
from .framing import is_hollow, is_sliver, outgrows_outline
from .guess import Past
from .patches import PATCH, level_size, motions
from .scene import Scene
from .template import Template

# The unrepeated evidence that an object needs, less this much for each unit of its score, and less
# half of what a coarser level proved.
# docs/recognition.md has what chance reaches.
PROOF, PROOF_BY_SCORE = 10.3, 5.0
# A track is one guess, not the best of thousands, so chance reaches far less.
TRACK_PROOF, TRACK_SCORE = 4.0, 0.3
KEPT = 0.5  # of its last score; a steeper fall may mean another object
HOLDING = ((0.5, PROOF), (0.65, PROOF / 2))  # scores, and the evidence of any kind that then does
# The standard error of the corners, in units of the face's size. A track may pass through views so
# steep that this is a pixel or two, and its covariance then says so.
MAX_DOUBT, TRACK_DOUBT = 0.04, 0.08

# Patches err together, most of all where they correlate poorly or few agree. Set on rendered
# frames, so that a pose's 95 % region holds the truth that often.
INFLATION = 1.25  # of the variance that the residuals suggest
SHARED_ERROR, MISMATCH_ERROR = 0.012, 1.0  # pixels: always, and for each unit of lost correlation
BLURRED = 1.8  # times as much, where blur has cost a level
# The lost correlation that shows blur: on the finest level, and on others.
SOFT, SOFT_COARSE = 0.06, 0.018


@dataclass(frozen=True, eq=False)
class Rejection:
    reason: str
    progress: float = 0.0  # orders rejections by how near they came
    unproven: Comparison | None = None  # a fit that only lacked evidence


@dataclass(frozen=True, eq=False)
class Confirmation:
    alignment: Alignment
    doubted: np.ndarray  # Nx2 face points that were compared and did not agree


def judge(
    scene: Scene,
    template: Template,
    judged: Comparison,
    past: Past | None,
    coarser_proof: float = 0.0,
) -> Confirmation | Rejection:
    agreeing, patches, homography = judged.agreeing, judged.patches, judged.ideal_from_face
    support = patches.centres[agreeing]
    if len(support) < 5 or not _is_proven(judged, past, coarser_proof):
        reason = f"too few of its patches agree ({judged.score:.0%})"
        return Rejection(reason, judged.evidence, judged)

    residuals = judged.weights[agreeing] @ np.square(judged.slopes[agreeing]).sum(axis=1)
    variance = INFLATION * residuals / (2 * len(support) - 8) / patches.spacing**2
    spread = cv2.invert(judged.normal, flags=cv2.DECOMP_CHOLESKY)[1] * variance
    reach = PATCH / 2 / patches.size
    xs, ys = support.T.tolist()
    left, top, right, bottom = min(xs) - reach, min(ys) - reach, max(xs) + reach, max(ys) + reach
    anchors = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    moves = motions(np.concatenate([anchors, template.shape.corners]))
    corner_variance = np.vdot(moves[4:] @ spread, moves[4:]) / 4
    if corner_variance > (TRACK_DOUBT if past else MAX_DOUBT) ** 2 or is_sliver(
        scene, template.shape, homography
    ):
        return Rejection("too little of it shows to place its outline", judged.evidence)
    if outgrows_outline(scene, template, homography, support, judged.score):
        return Rejection("the part that agrees is printed on something else", judged.evidence)
    doubted = patches.centres[~agreeing]
    if is_hollow(template.shape, support, doubted, judged.score):
        return Rejection("only its border agrees", judged.evidence)

    moves = (jacobians(homography, anchors) @ moves[:4]).reshape(8, 8)
    mismatch = 1 - float(judged.correlations @ agreeing) / len(support)
    shared = (SHARED_ERROR + MISMATCH_ERROR * mismatch) * 2**judged.octave / judged.score**0.75
    if coarse := judged.octave > 0 and patches.size < level_size(template.top_level - 1):
        shared *= BLURRED
    covariance = moves @ spread @ moves.T + np.eye(8) * shared**2
    soft = mismatch > (SOFT_COARSE if coarse else SOFT)
    alignment = Alignment(homography, anchors, covariance, support, judged.score, soft)
    return Confirmation(alignment, doubted)


def _is_proven(judged: Comparison, past: Past | None, coarser_proof: float) -> bool:
    tracked = past is not None and judged.score > max(TRACK_SCORE, KEPT * past.alignment.score)
    # Steep views smear the patches into a few like stripes, which must not end a track they fit.
    if tracked and any(judged.score > s and judged.evidence > e for s, e in HOLDING):
        return True
    # A pattern's corners are all alike, but nearly all of many agree only with the pattern itself.
    corners = judged.credit[judged.patches.worth > 0.5]
    if judged.score > 0.9 and corners.sum() * judged.patches.spacing > 2.5 * PROOF:
        return True
    needed = max(PROOF - PROOF_BY_SCORE * judged.score - coarser_proof / 2, TRACK_PROOF)
    if tracked:
        needed = TRACK_PROOF
    return judged.evidence >= needed and judged.proves(needed)
