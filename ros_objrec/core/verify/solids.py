"""What a solid adds to verification: its other views, its mirror pose, and a pose's covariance."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..geometry.rigid_warp import RigidWarp
from ..geometry.transforms import angle_between, apply, stepped, unit
from ..imaging.scene import Scene
from ..model.body import Body
from ..model.model import Model
from ..placement import Alignment
from .aligner import Fit, align
from .coarse_to_fine import CLEAR, CLEAR_PATCHES, PARTLY, STEERING, grown
from .depth_term import PATCH_VARIANCE
from .patch_term import patches_for

DISTINCT = math.radians(10)  # two poses that differ less are one
# Pixels of the fit's octave within which a mirror pose must put the support, to be worth aligning:
# when all agrees, and when the rest may have been lost to the wrong one.
MIRROR_CLEAR, MIRROR_PARTLY = 0.5, 1.5
AS_GOOD = 0.93  # of a fit's score
# Set on rendered frames, so that a pose's 95 % region holds the truth that often.
INFLATION = 1.6  # of the variance that the residuals suggest
SHARED_ERROR, MISMATCH_ERROR = 0.03, 0.7  # pixels: always, and for each unit of lost correlation
HELD_ERROR, HELD_SCORE = 0.04, 0.15  # radians and face units; and less than print would score
SILHOUETTE_ERROR = 0.07  # without depth, as poses far apart can cast much the same one
RELIEF = 0.28  # the share of a surface's error that does not average out


@dataclass(frozen=True, eq=False, kw_only=True)
class RigidAlignment(Alignment):
    """Its covariance is 6x6, of a step of the warp."""

    warp: RigidWarp
    body: Body
    others: tuple[np.ndarray, ...] = ()  # poses that explain the pixels about as well


def in_best_view(scene: Scene, model: Model, fit: Fit) -> tuple[Model, Fit]:
    """The fit again, by the view that suits where the camera turns out to be."""
    warp = fit.warp
    if model.body is None or not isinstance(warp, RigidWarp):
        return model, fit
    other = model.body.best_view(warp.eye, model)
    if other.owner == model.owner or other.shape.surface is None:
        return model, fit
    again = _refit(scene, other, warp.through(other.shape.surface), fit.octave)
    return (other, again) if again and again.score > 0.5 * fit.score else (model, fit)


def unmirrored(scene: Scene, model: Model, fit: Fit) -> tuple[Fit, tuple[np.ndarray, ...]]:
    """Flat print looks much the same when it leans the other way. The better fit, and any doubt."""
    warp = fit.warp
    if not isinstance(warp, RigidWarp) or len(fit.support) < 5:
        return fit, ()
    if fit.depth and fit.depth.agreeing.mean() > 0.5:
        return fit, ()
    mirror, misfit = _mirror(warp, fit.support)
    limit = MIRROR_CLEAR if fit.score > CLEAR else MIRROR_PARTLY
    if angle_between(mirror.pose, warp.pose) < DISTINCT or not misfit < limit * 2**fit.octave:
        return fit, ()
    other = _refit(scene, model, mirror, fit.octave, fit.support)
    if other is None or not isinstance(other.warp, RigidWarp):
        return fit, ()
    if angle_between(other.warp.pose, warp.pose) < DISTINCT:
        return max(fit, other, key=lambda each: each.score), ()
    if other.score > fit.score:
        return other, (warp.pose,) * (fit.score > AS_GOOD * other.score)
    return fit, (other.warp.pose,) * (other.score > AS_GOOD * fit.score)


def _refit(
    scene: Scene, model: Model, warp: RigidWarp, octave: int, focus: np.ndarray | None = None
) -> Fit | None:
    """On one level, from a start that is right around the focus, or else all over."""
    stretch = warp.stretch() if focus is None else warp.stretch(focus)
    if not stretch.plausible:
        return None
    patches = patches_for(scene, model.template, warp, stretch, octave)
    steering = patches[:CLEAR_PATCHES] if focus is None else patches.around(focus, *STEERING)
    fit = align(scene, steering, None, warp, octave, 3)
    if len(fit.support) < 5 or (focus is not None and fit.score < PARTLY):
        return None
    return fit if focus is None and fit.score > CLEAR else grown(scene, model, fit, patches)


def _mirror(warp: RigidWarp, places: np.ndarray) -> tuple[RigidWarp, float]:
    """The pose in which these points lean the other way, and the pixels by which it moves them."""
    points = warp.surface.points(places[:: len(places) // 24 + 1]).astype(float)
    seen = apply(warp.pose, points)
    middle = seen.mean(axis=0)
    normal, sight = cv2.eigen((seen - middle).T @ (seen - middle))[2][2], unit(middle)
    rotation = (np.eye(3) - 2 * np.outer(sight, sight)) @ (np.eye(3) - 2 * np.outer(normal, normal))
    turn = cv2.Rodrigues(rotation)[0].ravel()
    mirror, pixels = (
        warp.at(stepped(warp.pose, middle, turn, 0 * turn)),
        warp.pixel_jacobian(points)[0],
    )
    for _ in range(2):
        now, slopes = mirror.pixel_jacobian(points)
        slopes, misfits = slopes.reshape(-1, 6), (pixels - now).reshape(-1, 1)
        step = cv2.solve(slopes, misfits, flags=cv2.DECOMP_QR)[1]
        mirror = mirror.updated(step[:, 0].clip(-0.3, 0.3))
    return mirror, float(np.linalg.norm(misfits - slopes @ step)) / len(points) ** 0.5


def rigid_alignment(
    fit: Fit, body: Body, others: tuple[np.ndarray, ...]
) -> tuple[RigidAlignment, float]:
    """The fit with its covariance, and the standard error of its outline in face sizes."""
    warp, reading, support = fit.warp, fit.patches, fit.support
    assert isinstance(warp, RigidWarp)
    agreeing, surface = reading.agreeing, warp.surface
    support = support if len(support) >= 5 else surface.samples.places[::4]
    count = int(np.count_nonzero(agreeing))
    misfit = reading.weights[agreeing] @ np.square(reading.slopes[agreeing]).sum(axis=1)
    variance = (misfit / reading.patches.spacing**2 + 6 * PATCH_VARIANCE) / max(2 * count, 6)
    covariance = cv2.invert(fit.normal, flags=cv2.DECOMP_CHOLESKY)[1] * (INFLATION * variance)

    size = warp.size
    moves = warp.pixel_jacobian(surface.samples.points[:24])[1] / size
    error = float(np.vdot(moves @ covariance, moves) / 24) ** 0.5

    # What neighbours share is like an error of the whole part that was seen.
    lost = 1 - float(reading.correlations[agreeing].mean()) if count else 0.4
    shared = (SHARED_ERROR + MISMATCH_ERROR * lost) * 2**fit.octave / size
    shared /= max(fit.score, PARTLY / 2) ** 0.75
    shared = math.hypot(shared, RELIEF * surface.error / surface.span)
    reach = max(float(np.sqrt(np.linalg.det(np.cov(support.T))) ** 0.5), 0.03) * 3.5
    sight = unit(warp.pivot)
    covariance[:3, :3] += np.eye(3) * (2 * shared / reach) ** 2
    covariance[3:, 3:] += np.eye(3) * shared**2
    covariance[3:, 3:] += (
        np.outer(sight, sight) * (shared / reach * warp.pivot[2] / surface.span) ** 2
    )
    (left, top), (right, bottom) = support.min(axis=0).tolist(), support.max(axis=0).tolist()
    anchors = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    alignment = RigidAlignment(
        warp.ideal_from_face,
        anchors,
        covariance,
        support,
        fit.score,
        warp=warp,
        body=body,
        others=others,
    )
    return alignment, error


def held_alignment(fit: Fit, body: Body, others: tuple[np.ndarray, ...]) -> RigidAlignment:
    """Of a track that its shape holds. The known part of that is seen from aside."""
    seen = rigid_alignment(fit, body, others)[0]
    covariance = seen.covariance + np.eye(6) * (HELD_ERROR if fit.depth else SILHOUETTE_ERROR) ** 2
    support = seen.warp.surface.samples.places[::4]
    return replace(seen, covariance=covariance, support=support, score=max(fit.score, HELD_SCORE))
