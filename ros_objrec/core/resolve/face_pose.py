"""A pose from the homographies of an object's faces, and from the plane that depth shows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..api.records import Pose, Size
from ..geometry.plane import Plane
from ..geometry.transforms import angle_between, cross_matrix, inverse, rigid, unit
from ..geometry.warp import Rigid
from ..model.box import FACE_AXES, object_from_face
from ..refine.optimiser import Term, optimise
from ..refine.planar import AnchorTerm, TiltTerm, planar_poses
from .anchors import Cover, anchor_term, anchors_of, is_straightened
from .placement import Placement
from .pose import PLAUSIBLE, TOLERATED, Solution, is_unsure, reported

# Differences of chi-square. Noise favours the wrong solution by DECISIVE at most once in 30,000.
DECISIVE = 16.0
SLIGHT = 6.0  # what history may overrule
MISFIT = 12.0  # beyond the degrees of freedom: the face has another shape, or the plane is stale
# History settles only solutions this far apart. Closer ones have just met, as the face passed
# head-on, and the track may have left on either.
DISTINCT = math.radians(25)
SIZE_SLACK = 0.05  # depth contradicts a size beyond this share and three standard deviations


class Estimate(NamedTuple):
    pose: Pose | None
    scale: float | None = None  # the size by depth over the size assumed
    scale_error: float = 0.0  # its standard deviation, as a share of it


def estimate_pose(
    faces: Sequence[Placement],
    size: Size,
    size_error: float,
    plane: Plane | None = None,
    prior: Pose | None = None,
) -> Estimate:
    """The pose of an object from its faces, the clearest first; `plane` is that face's.

    `size_error` is the standard deviation of the size, as a share of it. If it is infinite,
    `size` gives only the proportions, and there is no pose unless depth gives the scale.
    """
    anchors, solutions, torn = _by_pixels(faces, size)
    if not solutions:
        return Estimate(None)
    terms: list[Term] = [anchors]
    inward, scale, scale_error = FACE_AXES[faces[0].shape.face][:, 2], None, 0.0
    if plane is not None:
        tilt, starts = TiltTerm(inward, plane.tilt_weights), [each.warp for each in solutions]
        limit = solutions[0].cost + MISFIT + 2
        fused = _solved([anchors, tilt], starts, limit)
        if overruled := not fused:  # the picture's shape may be what is wrong
            rough = math.isinf(size_error) or is_straightened(faces[0])
            anchors = anchor_term(faces, size, Cover.MARKED if rough else Cover.CROPPED)
            fused = _solved([anchors, tilt], starts, limit)
        if fused:
            centre = object_from_face(size, faces[0].shape)[:, 2]
            scale, slope = _scale(fused[0], inward, centre, plane)
            scale_error = math.sqrt(slope @ fused[0].covariance @ slope + plane.range_error**2)
            if not contradicts(scale, math.hypot(scale_error, size_error)):
                torn = overruled and _are_torn(fused[0], solutions[0])
                solutions = [_with_range(each, inward, centre, plane, size_error) for each in fused]
                terms, size_error = [anchors, tilt], 0.0  # it is now a part of the covariance
    if math.isinf(size_error):
        return Estimate(None)
    solution, flips = _chosen(solutions, prior)
    seen, widest = anchors.rows[:8, :3].mean(axis=0), solution.widest_turn
    # Towards head-on the cost flattens out, which the covariance does not show.
    in_doubt = flips or torn or all(each.symmetric for each in faces)
    in_doubt = in_doubt or (is_unsure(23 * widest) and _could_lean(terms, solution, inward, seen))
    # An error t of the tilt changes apparent lengths by up to t² / 2, which moves the range and,
    # if that lies aside, the origin. A bend moves both too.
    curved, bend = widest**2 / 4, bend_of(faces) ** 2
    shift = curved * float(seen @ seen) + 0.09 * bend * size.width * size.height
    solution = solution.widened(curved + bend, shift, size_error**2 + curved + bend / 16)
    return Estimate(reported(solution, in_doubt), scale, scale_error)


def bend_of(faces: Sequence[Placement]) -> float:
    """What pixels or depth say that a bend adds to the tilt of the flattest face, in radians."""
    return min(max(each.bend, each.plane.bend if each.plane else 0.0) for each in faces)


def contradicts(scale: float, error: float) -> bool:
    """Whether a measured size over a stated one, with this relative error, is too far from 1."""
    return abs(math.log(scale)) > max(SIZE_SLACK, 3 * error)


def _solved(terms: list[Term], starts: Sequence[Rigid], limit: float = math.inf) -> list[Solution]:
    """The minimum near each start, best first; none if the best costs more than the limit."""
    solutions, bound = [], math.inf
    for start in starts:
        if found := optimise(start, terms, 25, bound):
            solutions.append(Solution(found.warp, found.covariance, found.cost))
            bound = min(bound, 100 + 10 * found.cost)  # beyond it, a start is hopeless
    solutions.sort(key=lambda each: each.cost)
    return solutions if solutions and solutions[0].cost < limit else []


def _starts(face: Placement, size: Size) -> list[Rigid]:
    mapping, camera = object_from_face(size, face.shape), face.warp.camera
    middle, (across, down) = anchors_of(face).mean(axis=0), np.linalg.norm(mapping[:, :2], axis=0)
    face_from_plane = [[1 / across, 0, middle[0]], [0, 1 / down, middle[1]], [0, 0, 1]]
    plane_from_object = inverse(rigid(FACE_AXES[face.shape.face], mapping @ (*middle[:2], 1)))
    poses = planar_poses(camera, face.warp.projection[:, [0, 1, 3]] @ face_from_plane)
    return [Rigid(camera, pose @ plane_from_object, np.zeros(3), 1.0) for pose in poses]


def _by_pixels(faces: Sequence[Placement], size: Size) -> tuple[AnchorTerm, list[Solution], bool]:
    """The solutions, and whether it matters that a misfit could be noise or a wrong shape."""
    starts, anchors, freedom = _starts(faces[0], size), anchor_term(faces, size), 8 * len(faces) - 6
    solutions, torn = _solved([anchors], starts), False
    exact = solutions[:1]
    for cover in (Cover.CROPPED, Cover.MARKED):
        if not solutions or solutions[0].cost < freedom + MISFIT:
            break
        if cover is Cover.MARKED or not any(map(is_straightened, faces)):
            anchors = anchor_term(faces, size, cover)
            solutions = _solved([anchors], starts)
            if solutions and exact[0].cost < freedom + MISFIT + DECISIVE:
                torn = _are_torn(exact[0], solutions[0])
    # An error that is larger than the alignments promised shows that they promised too much.
    if solutions and (excess := solutions[0].cost / (freedom + 2)) > 1:
        anchors = AnchorTerm(anchors.rows, anchors.whitening / math.sqrt(excess))
        solutions = [Solution(s.warp, s.covariance * excess, s.cost / excess) for s in solutions]
    return anchors, solutions, torn


def _are_torn(first: Solution, second: Solution) -> bool:
    """Whether two plausible explanations differ by most of what is tolerated."""
    return angle_between(first.rotation, second.rotation) > 0.7 * TOLERATED


def _scale(
    solution: Solution, inward: np.ndarray, centre: np.ndarray, plane: Plane
) -> tuple[float, np.ndarray]:
    """How much further away than the face the readings lie, and how a step lessens its log."""
    normal = solution.rotation @ inward
    distance = float(inward @ centre + normal @ solution.translation)
    scale = abs(float(normal @ plane.point) / distance)
    lever = solution.translation - plane.point / scale
    return scale, np.concatenate([cross_matrix(normal) @ lever, normal]) / distance


def _with_range(
    solution: Solution, inward: np.ndarray, centre: np.ndarray, plane: Plane, size_error: float
) -> Solution:
    """A Kalman update by the measured range, which sets the scale as far as the size is unsure."""
    scale, slope = _scale(solution, inward, centre, plane)
    spread = solution.covariance @ slope
    others = float(slope @ spread) + plane.range_error**2
    share = 1.0 if math.isinf(size_error) else size_error**2 / (size_error**2 + others)
    gain = spread * (1 - share) / others
    warp = solution.warp.updated(gain * math.log(scale))
    # The size's share moves the object along its line of sight, and scales it with its errors.
    sight = np.concatenate([np.zeros(3), warp.pose[:3, 3]])
    gain += share * sight
    covariance = solution.covariance - np.outer(gain, spread) - np.outer(spread, gain)
    covariance += others * np.outer(gain, gain)
    if 0 < share < 1:
        covariance += size_error**2 * np.outer(sight - gain, sight - gain)
    return Solution(warp, covariance, solution.cost).scaled(scale**share)


def _chosen(solutions: list[Solution], prior: Pose | None) -> tuple[Solution, bool]:
    """The solution to report, with the other's weight in its covariance, and whether it flips."""
    best, other = solutions[0], solutions[-1]
    lead = other.cost - best.cost
    if other is best or lead > DECISIVE:
        return best, False
    apart = angle_between(best.rotation, other.rotation)
    if prior is not None:
        optical = best.warp.camera.optical_from_lens
        before = prior.matrix if optical is None else inverse(optical) @ prior.matrix
        turns = angle_between(before, best.rotation), angle_between(before, other.rotation)
        if turns[1] < turns[0] and lead < SLIGHT:
            best, other, lead, turns = other, best, -lead, turns[::-1]
        if not prior.ambiguous and apart > DISTINCT and turns[0] < min(apart / 4, TOLERATED):
            return best, False
    return best.mixed([other], 1 / (1 + math.exp(lead / 2))), apart > TOLERATED


def _could_lean(
    terms: list[Term], solution: Solution, inward: np.ndarray, seen: np.ndarray
) -> bool:
    """Whether the face fits nearly as well when turned towards the camera, or past head-on."""
    sight = solution.translation + solution.rotation @ seen
    axis = unit(np.cross(solution.rotation @ inward, sight) + 1e-9)
    rotation = cv2.Rodrigues(axis * TOLERATED)[0] @ solution.rotation
    held = TiltTerm(inward, 1e3 * np.cross(axis, rotation @ inward)[None])
    start = solution.warp.at(rigid(rotation, sight - rotation @ seen))
    return bool(_solved([*terms, held], [start], solution.cost + PLAUSIBLE**2))
