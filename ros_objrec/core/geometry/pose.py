"""One pose for one instance: which solution to report, how sure it is, and what depth adds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import cv2
import numpy as np

from ..api.records import Pose, Size
from ..placement import Placement
from .box import object_from_face
from .camera import Camera
from .depth import Plane
from .pose_fit import (
    Cover,
    Evidence,
    Solution,
    cost_of_leaning,
    gather,
    moved,
    planar_starts,
    solve,
)

_TOLERATED = math.radians(10)  # an orientation that may be further off is ambiguous
_TORN = math.radians(7)  # so is one on which two plausible explanations differ this much
_PLAUSIBLE = 3.5  # standard deviations
_FIRM = math.radians(0.6)  # a standard deviation that is too small to hide such an error
# Differences of chi-square. Noise favours the wrong solution by _DECISIVE at most once in 30,000.
_DECISIVE = 16.0
_SLIGHT = 6.0  # what history may overrule
_MISFIT = 12.0  # above the degrees of freedom: no rigid face of this shape looks like that
_DEPTH_MISFIT = 14.0  # added by a plane's tilt: it is another surface, or stale
# History settles only solutions this far apart. Closer ones have just met, as the face passed
# head-on, and the track may have left on either.
_DISTINCT = math.radians(25)
SIZE_SLACK = 0.05  # depth contradicts a size beyond this share and three standard deviations
_CURVED = 0.25  # the mean square of t^2 / 2 is 3/4 of the variance squared; about a third acts
# For each radian of a bend: the origin's shift as a share of the face, and that of its range.
_BEND_SHIFT, _BEND_RANGE = 0.3, 0.25
_ROS_ORDER = np.ix_([3, 4, 5, 0, 1, 2], [3, 4, 5, 0, 1, 2])


@dataclass(frozen=True, eq=False)
class Estimate:
    """A pose, and the size that depth saw."""

    pose: Pose | None
    scale: float | None = None  # the size by depth over the size assumed
    scale_error: float = 0.0  # its standard deviation, as a share of it


def estimate_pose(
    placements: Sequence[Placement],
    size: Size,
    size_error: float,
    camera: Camera,
    plane: Plane | None = None,
    prior: Pose | None = None,
) -> Estimate:
    """The pose of an object from its faces, the clearest first; `plane` is that face's.

    `size_error` is the standard deviation of the size, as a share of it. If it is infinite,
    `size` gives only the proportions, and there is no pose unless depth gives the scale.
    """
    evidence, solutions, torn = _by_pixels(placements, size, camera)
    if not solutions:
        return Estimate(None)

    scale, scale_error, conflict = None, 0.0, False
    if plane is not None:
        tilted, fused = _with_tilt(evidence, plane, solutions)
        overruled = not fused
        if overruled:  # the picture's shape may be what is wrong
            rough = math.isinf(size_error) or _straightened(placements[0])
            loose = gather(placements, size, camera, Cover.MARKED if rough else Cover.CROPPED)
            tilted, fused = _with_tilt(loose, plane, solutions)
        if fused:
            centre = object_from_face(size, placements[0].shape)[:, 2]
            scale, slope = _scale(fused[0], evidence.inward, centre, plane)
            scale_error = math.sqrt(slope @ fused[0].covariance @ slope + plane.range_error**2)
            conflict = contradicts(scale, math.hypot(scale_error, size_error))
        if fused and not conflict:
            torn = overruled and _angle(fused[0].rotation, solutions[0].rotation) > _TORN
            solutions = [_with_range(s, evidence.inward, centre, plane, size_error) for s in fused]
            evidence, size_error = tilted, 0.0  # that error is now part of the covariance
    if math.isinf(size_error):
        return Estimate(None)

    solution, doubt = _choose(solutions, prior, camera)
    widest = float(cv2.eigen(solution.covariance[:3, :3])[1][0, 0])
    lever = math.hypot(*map(fmean, evidence.points.T.tolist()))
    covariance = _widened(solution, size_error, widest, lever)
    if bend := bend_of(placements):
        covariance += _by_bend(solution, bend, math.sqrt(size.width * size.height))
    ambiguous = (
        doubt
        or torn
        or all(placement.symmetric for placement in placements)
        or _PLAUSIBLE**2 * (widest + bend**2) > _TOLERATED**2
        or (widest > _FIRM**2 and _could_lean(evidence, solution))
    )
    return Estimate(_in_optical_frame(solution, covariance, ambiguous, camera), scale, scale_error)


def bend_of(placements: Sequence[Placement]) -> float:
    """What pixels or depth say that a bend adds to the tilt of the flattest face, in radians."""
    return min(max(p.alignment.bend, p.plane.bend if p.plane else 0.0) for p in placements)


def is_bent(placements: Sequence[Placement]) -> bool:
    """Whether an instance is so curved that this alone makes its pose ambiguous."""
    return _PLAUSIBLE * bend_of(placements) > _TOLERATED


def contradicts(scale: float, error: float) -> bool:
    """Whether a measured size over a stated one, with this relative error, is too far from 1."""
    return abs(math.log(scale)) > max(SIZE_SLACK, 3 * error)


def _by_pixels(
    placements: Sequence[Placement], size: Size, camera: Camera
) -> tuple[Evidence, list[Solution], bool]:
    """The solutions, and whether it matters that a misfit could be noise or a wrong shape."""
    starts = planar_starts(placements[0], size, camera)
    evidence = gather(placements, size, camera)
    solutions, torn = solve(evidence, starts), False
    exact = solutions[:1]
    for cover in (Cover.CROPPED, Cover.MARKED):
        if not solutions or solutions[0].cost < evidence.freedom + _MISFIT:
            break
        if cover is Cover.MARKED or not any(_straightened(each) for each in placements):
            evidence = gather(placements, size, camera, cover)
            solutions = solve(evidence, starts)
            if solutions and exact[0].cost < evidence.freedom + _MISFIT + _DECISIVE:
                torn = _angle(exact[0].rotation, solutions[0].rotation) > _TORN
    # An error that is larger than the alignments promised shows that they promised too much.
    excess = solutions[0].cost / (evidence.freedom + 2) if solutions else 1.0
    if excess > 1:
        evidence = replace(evidence, weights=evidence.weights / math.sqrt(excess))
        solutions = [
            Solution(s.rotation, s.translation, s.cost / excess, s.covariance * excess)
            for s in solutions
        ]
    return evidence, solutions, torn


def _straightened(placement: Placement) -> bool:
    """Whether the face was taught by four corners, and not as an upright rectangle."""
    (_, b, _), (d, _, _), (g, h, _) = placement.shape.face_from_taught.tolist()
    return max(abs(b), abs(d), abs(g), abs(h)) > 1e-9


def _with_tilt(
    evidence: Evidence, plane: Plane, solutions: list[Solution]
) -> tuple[Evidence, list[Solution]]:
    """The solutions with the plane's tilt fused in; none if the pixels rule that tilt out."""
    evidence = replace(evidence, tilt_weights=plane.tilt_weights)
    fused = solve(evidence, [(solution.rotation, solution.translation) for solution in solutions])
    return evidence, fused if fused and fused[0].cost < solutions[0].cost + _DEPTH_MISFIT else []


def _scale(
    solution: Solution, inward: np.ndarray, centre: np.ndarray, plane: Plane
) -> tuple[float, np.ndarray]:
    """How much further away than the face the readings lie, and how a step lessens its log."""
    normal = solution.rotation @ inward
    distance = float(inward @ centre + normal @ solution.translation)
    scale = abs(float(normal @ plane.point) / distance)
    lever = solution.translation - plane.point / scale
    return scale, np.concatenate([np.cross(normal, lever), normal]) / distance


def _with_range(
    solution: Solution, inward: np.ndarray, centre: np.ndarray, plane: Plane, size_error: float
) -> Solution:
    """A Kalman update by the measured range, which sets the scale as far as the size is unsure."""
    scale, slope = _scale(solution, inward, centre, plane)
    spread = solution.covariance @ slope
    others = float(slope @ spread) + plane.range_error**2
    share = 1.0 if math.isinf(size_error) else size_error**2 / (size_error**2 + others)
    gain = spread * (1 - share) / others
    solution = moved(solution, gain * math.log(scale), solution.cost)
    # The size's share moves the object along its line of sight, and scales it with its errors.
    gain[3:] += share * solution.translation
    covariance = solution.covariance - np.outer(gain, spread) - np.outer(spread, gain)
    covariance += others * np.outer(gain, gain)
    sight = np.concatenate([np.zeros(3), solution.translation])
    if 0 < share < 1:
        left = sight - gain
        covariance += size_error**2 * np.outer(left, left)
    growth = np.repeat([1.0, scale**share], 3)
    return Solution(
        solution.rotation,
        solution.translation * growth[3],
        solution.cost,
        covariance * np.outer(growth, growth),
    )


def _choose(solutions: list[Solution], prior: Pose | None, camera: Camera) -> tuple[Solution, bool]:
    """The solution to report, with the other's weight in its covariance, and whether in doubt."""
    best, other = solutions[0], solutions[-1]
    lead = other.cost - best.cost
    if other is best or lead > _DECISIVE:
        return best, False
    apart = _angle(best.rotation, other.rotation)
    if prior is not None:
        before = prior.matrix[:3, :3]
        if camera.optical_from_lens is not None:
            before = camera.optical_from_lens[:3, :3].T @ before
        turns = _angle(before, best.rotation), _angle(before, other.rotation)
        if turns[1] < turns[0] and lead < _SLIGHT:
            best, other, lead, turns = other, best, -lead, turns[::-1]
        if not prior.ambiguous and apart > _DISTINCT and turns[0] < min(apart / 4, _TOLERATED):
            return best, False
    turn = cv2.Rodrigues(other.rotation @ best.rotation.T)[0].ravel()
    step = np.concatenate([turn, other.translation - best.translation])
    weight = 1 / (1 + math.exp(lead / 2))
    covariance = (1 - weight) * best.covariance + weight * (other.covariance + np.outer(step, step))
    return replace(best, covariance=covariance), apart > _TOLERATED


def _could_lean(evidence: Evidence, solution: Solution) -> bool:
    """Towards head-on the cost flattens out, which the covariance does not show."""
    return cost_of_leaning(evidence, solution, _TOLERATED) < solution.cost + _PLAUSIBLE**2


def _angle(first: np.ndarray, second: np.ndarray) -> float:
    return math.acos(max(-1.0, min(1.0, (float(np.vdot(first, second)) - 1) / 2)))


def _widened(
    solution: Solution, size_error: float, tilt_variance: float, lever: float
) -> np.ndarray:
    """The covariance with the size's error, and with what its linearisation leaves out.

    An error t of the tilt changes apparent lengths by up to t^2 / 2. That moves the range, and the
    origin if that lies at `lever` metres from the part that was seen.
    """
    curved = _CURVED * tilt_variance**2
    covariance = solution.covariance + np.diag([curved] * 3 + [curved * lever**2] * 3)
    along = solution.translation * math.sqrt(size_error**2 + curved)
    covariance[3:, 3:] += along[:, None] * along
    return covariance


def _by_bend(solution: Solution, bend: float, side: float) -> np.ndarray:
    """The covariance of a plane's pose as that of a curved face, which is `side` metres across."""
    covariance = np.diag([bend**2] * 3 + [(_BEND_SHIFT * bend * side) ** 2] * 3)
    along = solution.translation * _BEND_RANGE * bend
    covariance[3:, 3:] += along[:, None] * along
    return covariance


def _in_optical_frame(
    solution: Solution, covariance: np.ndarray, ambiguous: bool, camera: Camera
) -> Pose:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = solution.rotation, solution.translation
    covariance = covariance[_ROS_ORDER]
    if camera.optical_from_lens is not None:
        matrix = camera.optical_from_lens @ matrix
        turn = np.kron(np.eye(2), camera.optical_from_lens[:3, :3])
        covariance = turn @ covariance @ turn.T
    return Pose(matrix, (covariance + covariance.T) / 2, ambiguous)
