"""Rigid transforms as 4x4 matrices."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np

from ..api.errors import ObjrecError


def rigid(rotation: np.ndarray, translation: np.ndarray | tuple[float, ...]) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


def checked_pose(pose: Any) -> np.ndarray:
    """A user's 4x4 pose, with its rotation made exact."""
    try:
        matrix = np.array(pose, float).reshape(4, 4)
    except (TypeError, ValueError):
        matrix = np.zeros((4, 4))
    rotation = matrix[:3, :3]
    sound = np.isfinite(matrix).all() and np.allclose(matrix[3], (0, 0, 0, 1))
    if not (
        sound
        and np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01)
        and np.linalg.det(rotation) > 0
    ):
        raise ObjrecError("A pose must be a 4x4 matrix of a rotation and a translation in metres.")
    left, _, right = np.linalg.svd(rotation)
    return rigid(left @ right, matrix[:3, 3])


def inverse(transform: np.ndarray) -> np.ndarray:
    return rigid(transform[:3, :3].T, -transform[:3, 3] @ transform[:3, :3])


def apply(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move points (..., 3)."""
    return points @ transform[:3, :3].T + transform[:3, 3]


def stepped(pose: np.ndarray, pivot: np.ndarray, turn: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The pose after a turn about a pivot, and a shift; all three in its outer frame."""
    rotation = cv2.Rodrigues(turn)[0]
    return rigid(rotation, pivot + shift - rotation @ pivot) @ pose


def angle_between(first: np.ndarray, second: np.ndarray) -> float:
    """Of two poses' or rotations' orientations, in radians."""
    return math.acos(max(-1.0, min(1.0, (float(np.vdot(first[:3, :3], second[:3, :3])) - 1) / 2)))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True)) + 1e-12)


def cross_matrix(vector: np.ndarray) -> np.ndarray:
    """The matrix that multiplies as `vector` does from the left in a cross product."""
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def turn_onto(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The least rotation that takes one unit vector to another, which must not be its opposite."""
    skew = cross_matrix(cross_matrix(source) @ target)
    return np.eye(3) + skew + skew @ skew / (1 + source @ target + 1e-12)


def framing(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How to turn a camera so that it frames points (N, 3) tightly; and their least and most x, y.

    The points are in its frame, and the bounds on the plane z = 1 of the turned one.
    """
    sights = unit(points[:: len(points) // 500 + 1])
    turn = turn_onto(unit(sights.min(axis=0) + sights.max(axis=0)), np.array([0.0, 0.0, 1.0]))
    rays = cv2.convertPointsFromHomogeneous(points @ turn.T)[:, 0]
    rays = cv2.convexHull((1000 * rays).astype(np.float32))[:, 0] / 1000
    _, sides, degrees = cv2.minAreaRect(1000 * rays)
    if math.prod(sides) < 0.8e6 * np.ptp(rays, axis=0).prod():  # else it stays upright
        roll = cv2.Rodrigues(np.array([0, 0, -math.radians((degrees + 45) % 90 - 45)]))[0]
        turn, rays = roll @ turn, rays @ roll[:2, :2].T
    return turn, rays.min(axis=0).astype(float), rays.max(axis=0) + 1e-6


def looking_at(target: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """The camera_from_object of an upright camera at `eye`; the object's y is up."""
    ahead = unit(target - eye)
    right = unit(np.cross(ahead, (0, 1, -1e-6)))
    rotation = np.array([right, np.cross(ahead, right), ahead])
    return rigid(rotation, -rotation @ eye)
