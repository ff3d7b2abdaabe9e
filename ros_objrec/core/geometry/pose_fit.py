"""The poses that explain a set of alignments: both planar solutions, by weighted least squares.

All is in the lens frame. A step is (turn about the lens's axes, shift of the object's origin).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import cv2
import numpy as np

from ..api.records import Size
from ..placement import Placement
from .box import FACE_AXES, face_extent, object_from_face
from .camera import Camera
from .homography import jacobians, transform

_ZERO = np.zeros(3)
_FINEST = 1e-8 * np.eye(8)  # px^2: keeps the covariance of a perfect alignment invertible
_STEPS = 25  # two or three are usual; a small face seen head-on lies in a curved valley
_CONVERGED = 0.05  # a step that promises less, in chi-square, moves a quarter of a deviation
# A solution whose next step would still leave this much more than the best's cost is given up.
_HOPELESS, _HOPELESS_FACTOR = 100.0, 10.0
# How far a corner that was cropped or marked by hand is from the face's, in face coordinates.
_CROP_ERROR = 0.015
_HELD = 1e-3  # radians: the play of a tilt that is held fixed


class Cover(Enum):
    """How a picture covers its face."""

    EXACT = "exactly"
    CROPPED = "shifted, stretched or sheared"
    MARKED = "with each corner off on its own"


@dataclass(frozen=True, eq=False)
class Evidence:
    """Points of an object, where they were seen, and how well."""

    camera: Camera
    points: np.ndarray  # Nx3, object frame
    pixels: np.ndarray  # 2N ideal pixels: x0, y0, x1, ...
    weights: np.ndarray  # 2Nx2N: turns errors of the pixels into independent standard deviations
    inward: np.ndarray  # the normal of the first face, object frame
    tilt_weights: np.ndarray | None = None  # Mx3: turns that normal into further errors

    @property
    def freedom(self) -> int:
        """The degrees of freedom left in the pixels once a pose is fitted."""
        return len(self.pixels) - 6


@dataclass(frozen=True, eq=False)
class Solution:
    """A local minimum of the weighted error."""

    rotation: np.ndarray
    translation: np.ndarray
    cost: float  # chi-square
    covariance: np.ndarray  # 6x6, of a step


def gather(
    placements: Sequence[Placement], size: Size, camera: Camera, cover: Cover = Cover.EXACT
) -> Evidence:
    """The anchors of all faces, with the errors of their alignments and of their pictures."""
    count = len(placements)
    points, pixels = np.empty((count, 4, 3)), np.empty((count, 4, 2))
    weights = np.zeros((8 * count, 8 * count))
    for index, placement in enumerate(placements):
        alignment, mapping = placement.alignment, object_from_face(size, placement.shape)
        points[index] = alignment.anchors @ mapping[:, :2].T + mapping[:, 2]
        pixels[index] = transform(alignment.ideal_from_face, alignment.anchors.astype(float))
        covariance = alignment.covariance + _FINEST + _doubt_in_pixels(placement)
        if cover is not Cover.EXACT:
            moves = jacobians(alignment.ideal_from_face, alignment.anchors).reshape(8, 2)
            shared = alignment.anchors @ alignment.anchors.T + 0.25
            if cover is Cover.MARKED:
                keystone = 2 * alignment.anchors.prod(axis=1)
                shared += np.outer(keystone, keystone)
            covariance += _CROP_ERROR**2 * (moves @ moves.T) * shared.repeat(2, 0).repeat(2, 1)
        block = slice(8 * index, 8 * index + 8)
        weights[block, block] = cv2.invert(np.linalg.cholesky(covariance))[1]
    inward = FACE_AXES[placements[0].shape.face][:, 2]
    return Evidence(camera, points.reshape(-1, 3), pixels.ravel(), weights, inward)


def _doubt_in_pixels(placement: Placement) -> np.ndarray | float:
    """8x8: the covariance of the anchors that the doubt about the taught picture leaves."""
    shape, alignment = placement.shape, placement.alignment
    if not (shape.doubt.outline or shape.doubt.aspect):
        return 0.0
    at_anchors = _by_parameters(alignment.anchors)
    by_corners = at_anchors @ np.linalg.inv(_by_parameters(shape.corners))
    # The width is the given one, so another aspect is another height.
    moves = np.column_stack(
        [by_corners * shape.doubt.outline, at_anchors[:, 4] * shape.doubt.aspect]
    )
    moves = (
        jacobians(alignment.ideal_from_face, alignment.anchors) @ moves.reshape(4, 2, 9)
    ).reshape(8, 9)
    return moves @ moves.T


def _by_parameters(points: np.ndarray) -> np.ndarray:
    """8x8: how four points move with the parameters of a homography near the identity."""
    return np.array(
        [
            row
            for x, y in points.tolist()
            for row in ([x, y, 1, 0, 0, 0, -x * x, -x * y], [0, 0, 0, x, y, 1, -x * y, -y * y])
        ]
    )


def planar_starts(
    placement: Placement, size: Size, camera: Camera
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The two poses that match a face's homography to first order at the middle of its anchors.

    They mirror each other about the line of sight (Collins and Bartoli's IPPE). The one that
    suits the homography's perspective comes first.
    """
    shape, root = placement.shape, math.sqrt(placement.shape.aspect)
    width, height = face_extent(size, shape.face)
    middle = (placement.alignment.anchors.sum(axis=0) / 4).tolist()
    centred = [[root / width, 0, middle[0]], [0, 1 / (root * height), middle[1]], [0, 0, 1]]
    homography = camera.inverse @ placement.alignment.ideal_from_face @ centred
    x, y, w = homography[:, 2].tolist()
    x, y = x / w, y / w
    length = math.sqrt(x * x + y * y + 1)
    u, v, k = x / length, y / length, length / (length + 1)
    lens_from_sight = np.array(
        [[1 - k * u * u, -k * u * v, u], [-k * u * v, 1 - k * v * v, v], [-u, -v, 1 / length]]
    )
    (a, b, _), (c, d, _), (e, f, _) = (lens_from_sight.T @ homography / (w * length)).tolist()
    nearness = (math.hypot(a + d, b - c) + math.hypot(a - d, b + c)) / 2  # larger singular value
    a, b, c, d = a / nearness, b / nearness, c / nearness, d / nearness
    p = math.sqrt(max(0.0, 1 - a * a - c * c))
    q = math.copysign(math.sqrt(max(0.0, 1 - b * b - d * d)), -(a * b + c * d))
    if p * e + q * f < 0:
        p, q = -p, -q
    pivot = object_from_face(size, shape) @ (*middle, 1)
    place = lens_from_sight[:, 2] / nearness
    starts = []
    for g, h in ((p, q), (-p, -q)):
        sight_from_face = [[a, b, c * h - g * d], [c, d, g * b - a * h], [g, h, a * d - b * c]]
        rotation = lens_from_sight @ sight_from_face @ FACE_AXES[shape.face].T
        starts.append((rotation, place - rotation @ pivot))
    return starts


def solve(evidence: Evidence, starts: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[Solution]:
    """The minimum near each start, best first, without those that are out of the question."""
    solutions: list[Solution] = []
    bound = math.inf
    for rotation, translation in starts:
        solution = _descend(evidence, rotation, translation, bound)
        if solution is not None:
            solutions.append(solution)
            bound = min(bound, _HOPELESS + _HOPELESS_FACTOR * solution.cost)
    return sorted(solutions, key=lambda solution: solution.cost)


def cost_of_leaning(evidence: Evidence, solution: Solution, angle: float) -> float:
    """The least cost with the face turned by this angle towards the camera, and past head-on."""
    normal, middle = solution.rotation @ evidence.inward, evidence.points[:4].mean(axis=0)
    sight = solution.translation + solution.rotation @ middle
    axis = np.cross(normal, sight) + 1e-12
    axis /= np.linalg.norm(axis)
    rotation = cv2.Rodrigues(axis * angle)[0] @ solution.rotation
    held = np.cross(axis, rotation @ evidence.inward)[None] / _HELD
    if evidence.tilt_weights is not None:
        held = np.vstack([held, evidence.tilt_weights])
    leaning = solve(replace(evidence, tilt_weights=held), [(rotation, sight - rotation @ middle)])
    return leaning[0].cost if leaning else math.inf


def _descend(
    evidence: Evidence, rotation: np.ndarray, translation: np.ndarray, bound: float
) -> Solution | None:
    """Gauss-Newton, with a step halved for as long as it makes things worse."""
    best, step = None, _ZERO
    for _ in range(_STEPS):
        system = _linearise(evidence, rotation, translation)
        normal = system.T @ system
        cost = float(normal[6, 6])
        if best is not None and not cost < best.cost:
            step = step / 2
        else:
            regular, covariance = cv2.invert(normal[:6, :6], flags=cv2.DECOMP_CHOLESKY)
            step = covariance @ normal[6, :6]
            gain = float(step @ normal[6, :6])
            if not (regular and cost - gain < bound):
                return best
            best = Solution(rotation, translation, cost, covariance)
            if gain < _CONVERGED * max(1.0, cost / 10):
                return moved(best, step, cost - gain)
        rotation = cv2.Rodrigues(step[:3])[0] @ best.rotation
        translation = best.translation + step[3:]
    return best


def moved(solution: Solution, step: np.ndarray, cost: float) -> Solution:
    rotation = cv2.Rodrigues(step[:3])[0] @ solution.rotation
    return replace(
        solution, rotation=rotation, translation=solution.translation + step[3:], cost=cost
    )


def _linearise(evidence: Evidence, rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """Weighted rows of six derivatives by the step, and the error that the step should remove."""
    matrix = evidence.camera.matrix
    pixels, system = cv2.projectPoints(
        evidence.points @ rotation.T, _ZERO, translation, matrix, None
    )
    system[:, 6] = evidence.pixels - pixels.ravel()
    system = evidence.weights @ system[:, :7]
    if evidence.tilt_weights is None:
        return system
    x, y, z = (rotation @ evidence.inward).tolist()
    tilt = [[0, z, -y, 0, 0, 0, -x], [-z, 0, x, 0, 0, 0, -y], [y, -x, 0, 0, 0, 0, -z]]
    return np.vstack([system, evidence.tilt_weights @ tilt])
