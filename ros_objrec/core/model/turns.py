"""The turns that leave a solid's shape in place. Only its print can tell such poses apart."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.mesh import Mesh, sphere
from ..geometry.transforms import apply, rigid, stepped, unit
from .projector import Projector

POINTS = 800
TOLERANCE = 0.15  # of the radius, by which a turned shape may reach beyond itself
ALIKE = 0.45  # the correlation of colours from which a turned pose has to be ruled out


class Turns(NamedTuple):
    moves: np.ndarray  # Kx4x4
    points: np.ndarray  # Nx3, all over the surface
    normals: np.ndarray
    colours: np.ndarray  # Nx3, blurred
    turned: np.ndarray  # KxNx3: the colours that each move puts there; NaN where none is known

    @classmethod
    def of(cls, mesh: Mesh, projector: Projector) -> Turns:
        points, normals = mesh.scattered(POINTS)
        colours, known = projector.painted(points, normals, None, mesh.radius / 10)
        moves = np.array(_moves(mesh, normals)).reshape(-1, 4, 4)
        points, normals, colours = points[known], normals[known], colours[known].astype(float)
        turned = np.full((len(moves), *colours.shape), np.nan)
        for move, there in zip(moves, turned) if len(points) else ():
            moved = apply(move, points).astype(np.float32)
            distances, nearest = (
                e[:, 0] for e in cv2.batchDistance(moved, points, cv2.CV_32F, K=1)
            )
            near = distances < TOLERANCE * mesh.radius
            there[near] = colours[nearest[near]]
        return cls(moves, points, normals, colours, turned)

    def hiding(self, shown: np.ndarray) -> list[np.ndarray]:
        """The moves that would put much the same print on these of its points."""
        moves = []
        for move, turned in zip(self.moves, self.turned):
            if np.count_nonzero(both := shown & np.isfinite(turned[:, 0])) > shown.sum() / 2:
                own, other = (e[both] - e[both].mean(axis=0) for e in (self.colours, turned))
                bare = 50.0 * len(own)  # two blank sides are alike too
                product = (np.vdot(own, own) + bare) * (np.vdot(other, other) + bare)
                moves += [move] * bool(np.vdot(own, other) + bare > ALIKE * product**0.5)
        return moves


def _moves(mesh: Mesh, normals: np.ndarray) -> list[np.ndarray]:
    """Quarter and half turns about the axes of its flattest sides, or of its length."""
    points, moves, ways = mesh.extremes, list[np.ndarray](), sphere(60).T
    lengthwise = np.linalg.eigh(np.cov(mesh.vertices.T))[1].T
    for axes in (_flattest(normals), lengthwise):
        reach = points @ axes.T
        centre = (reach.min(axis=0) + reach.max(axis=0)) / 2 @ axes
        for turn in np.pi / 2 * np.vstack([2 * axes, axes, -axes]):
            move = stepped(rigid(np.eye(3), (0, 0, 0)), centre, turn, np.zeros(3))
            gaps = (apply(move, points) @ ways).max(axis=0) - (points @ ways).max(axis=0)
            if np.abs(gaps).max() < TOLERANCE * mesh.radius:
                moves.append(move)
        if moves:
            break
    return moves


def _flattest(normals: np.ndarray) -> np.ndarray:
    """Three axes at right angles, the first two along the commonest normals."""
    axes = list[np.ndarray]()
    for _ in range(2):
        cosines = normals[::4] @ normals.T
        cosines = cosines[np.square(np.square(cosines[:, ::2]) > 0.97).sum(axis=1).argmax()]
        axis = np.sign(cosines) * (np.abs(cosines) > 0.98) @ normals
        axes.append(unit(axis - sum((axis @ each) * each for each in axes)))
        across = np.abs(normals @ axes[0]) < 0.3
        normals = normals[across] if across.any() else np.linalg.svd(axes[0][None])[2][1:]
    return np.array([*axes, np.cross(*axes)], float)
