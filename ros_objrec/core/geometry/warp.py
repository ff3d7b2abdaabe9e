"""The map from a model's points into a frame: a pose, or for a plane a homography.

Both are a 3x4 projection into ideal pixels, and then the lens. Refinement and verification know no
more of them than this module's `Warp`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import cv2
import numpy as np

from ..kernels.projection import linearise
from .camera import Camera
from .transforms import cross_matrix, inverse, rigid, stepped, turn_onto, unit

_TURNS = np.array([cross_matrix(axis) for axis in np.eye(3)])
_PLANE_FROM_MODEL = np.eye(4)[[0, 1, 3]]
_PLANE_STEPS = np.eye(9)[:8].reshape(8, 3, 3) @ _PLANE_FROM_MODEL


_Same = TypeVar("_Same", bound="Warp")


@dataclass(frozen=True, eq=False)
class Warp(ABC):
    """A step's parameters are radians and object sizes."""

    camera: Camera

    @property
    @abstractmethod
    def projection(self) -> np.ndarray:
        """3x4, from the model to ideal pixels."""

    @property
    @abstractmethod
    def generators(self) -> np.ndarray:
        """(P, 3, 4): the projection's derivatives by a step's parameters."""

    @property
    @abstractmethod
    def centre(self) -> complex:
        """The model's middle in ideal pixels, as x + iy."""

    @property
    @abstractmethod
    def perspective(self) -> np.ndarray:
        """(P,): the values of the parameters that are zero unless the frame says otherwise."""

    @abstractmethod
    def updated(self: _Same, step: np.ndarray) -> _Same: ...

    @abstractmethod
    def after(self, move: np.ndarray) -> Warp:
        """The warp once the model has been moved onto itself, as by a symmetry."""

    @abstractmethod
    def shifted(self, shift: complex) -> Warp:
        """The same view of the model, so many ideal pixels away."""

    @abstractmethod
    def change_from(self, before: Warp) -> np.ndarray:
        """A vector that grows in proportion to a steady motion."""

    @abstractmethod
    def advanced(self, change: np.ndarray) -> Warp:
        """The inverse of `change_from`."""

    @abstractmethod
    def moved_like(self, before: Warp, after: Warp) -> Warp:
        """The warp once it has moved as another one in the same place has."""

    @abstractmethod
    def carried(self, motion: np.ndarray, distance: float | None) -> Warp:
        """After a 4x4 motion of the lens frame. `distance` is that of the model's middle."""

    def ideal(self, points: np.ndarray) -> np.ndarray:
        """Model points (..., 3) in ideal pixels."""
        if not points.size:
            return points[..., :2]
        pixels = cv2.perspectiveTransform(points.reshape(-1, 1, 3), self.projection)
        return pixels.reshape(*points.shape[:-1], 2)

    def faces(self, points: np.ndarray) -> np.ndarray:
        """Which model points (..., 3) lie before the camera."""
        return points @ self.projection[2, :3].astype(points.dtype) > -self.projection[2, 3]

    def jacobian(self, points: np.ndarray) -> np.ndarray:
        """(N, 2, P): how the ideal pixels of model points (N, 3) move with a step."""
        rows = np.zeros((len(points), 2, 6))
        rows[..., :3], rows[..., 3:5] = points[:, None], np.eye(2)
        return self.linearise(rows.reshape(-1, 6))[:, :-1].reshape(len(points), 2, -1)

    def linearise(self, rows: np.ndarray) -> np.ndarray:
        """As `kernels.projection.linearise`, for float64 rows."""
        system = np.empty((len(rows), len(self.generators) + 1))
        linearise(rows, self.projection, self.generators, system)
        return system

    def project(self, points: np.ndarray) -> np.ndarray:
        """And in the frame's own."""
        return self.camera.distort(self.ideal(points))


@dataclass(frozen=True, eq=False)
class Homography(Warp):
    """Of a face, whose points have z = 0. It needs neither a size nor a true focal length."""

    ideal_from_face: np.ndarray  # 3x3, ending in 1

    @classmethod
    def of(cls, camera: Camera, ideal_from_face: np.ndarray) -> Homography:
        return cls(camera, ideal_from_face / ideal_from_face[2, 2])

    @cached_property
    def projection(self) -> np.ndarray:
        return self.ideal_from_face @ _PLANE_FROM_MODEL

    @cached_property
    def generators(self) -> np.ndarray:
        return self.ideal_from_face @ _PLANE_STEPS

    @property
    def centre(self) -> complex:
        return complex(*self.ideal_from_face[:2, 2].tolist())

    @property
    def perspective(self) -> np.ndarray:
        return np.array([0, 0, 0, 0, 0, 0, *self.ideal_from_face[2, :2].tolist()])

    def updated(self, step: np.ndarray) -> Homography:
        a, b, c, d, e, f, g, h = step.tolist()
        return self.after(np.array([[1 + a, b, c], [d, 1 + e, f], [g, h, 1]]))

    def after(self, move: np.ndarray) -> Homography:
        return Homography.of(self.camera, self.ideal_from_face @ move)

    def shifted(self, shift: complex) -> Homography:
        moved = [[1, 0, shift.real], [0, 1, shift.imag], [0, 0, 1]] @ self.ideal_from_face
        return Homography(self.camera, moved)

    def change_from(self, before: Warp) -> np.ndarray:
        return (self.projection - before.projection)[:, [0, 1, 3]]

    def advanced(self, change: np.ndarray) -> Homography:
        return Homography(self.camera, self.ideal_from_face + change)

    def moved_like(self, before: Warp, after: Warp) -> Homography:
        if not (isinstance(before, Homography) and isinstance(after, Homography)):
            return self.shifted(after.centre - before.centre)
        motion = after.ideal_from_face @ cv2.invert(before.ideal_from_face)[1]
        return Homography.of(self.camera, motion @ self.ideal_from_face)

    def carried(self, motion: np.ndarray, distance: float | None) -> Homography:
        rays = self.camera.inverse @ self.ideal_from_face
        moved = motion[:3, :3] @ rays
        if distance is not None:  # without one, only the turn can be followed
            moved[:, 2] += motion[:3, 3] * np.linalg.norm(rays[:, 2]) / distance
        return Homography.of(self.camera, self.camera.matrix @ moved)


@dataclass(frozen=True, eq=False)
class Rigid(Warp):
    """A step is a turn about the model's middle, then a shift, both along the lens's axes."""

    pose: np.ndarray  # 4x4 lens_from_object
    middle: np.ndarray  # in the object frame
    span: float  # the metres in an object size

    @cached_property
    def pivot(self) -> np.ndarray:
        """The middle, in the lens frame."""
        return self.pose[:3, :3] @ self.middle + self.pose[:3, 3]

    @property
    def eye(self) -> np.ndarray:
        """Where the camera is, in the object frame."""
        return -self.pose[:3, 3] @ self.pose[:3, :3]

    @cached_property
    def projection(self) -> np.ndarray:
        return self.camera.matrix @ self.pose[:3]

    @cached_property
    def generators(self) -> np.ndarray:
        levers, moves = self.pose[:3].copy(), np.zeros((6, 3, 4))
        levers[:, 3] -= self.pivot
        moves[:3] = _TURNS @ levers
        moves[3, 0, 3] = moves[4, 1, 3] = moves[5, 2, 3] = self.span
        return self.camera.matrix @ moves

    @property
    def centre(self) -> complex:
        x, y, w = (self.camera.matrix @ self.pivot).tolist()
        return complex(x / w, y / w)

    @property
    def perspective(self) -> np.ndarray:
        return np.zeros(6)

    def at(self, pose: np.ndarray) -> Rigid:
        return Rigid(self.camera, pose, self.middle, self.span)

    def updated(self, step: np.ndarray) -> Rigid:
        return self.at(stepped(self.pose, self.pivot, step[:3], step[3:] * self.span))

    def after(self, move: np.ndarray) -> Rigid:
        return self.at(self.pose @ move)

    def shifted(self, shift: complex) -> Rigid:
        sight = self.pivot / self.pivot[2] + self.camera.inverse[:, :2] @ (shift.real, shift.imag)
        return self.at(rigid(turn_onto(unit(self.pivot), unit(sight)), (0, 0, 0)) @ self.pose)

    def change_from(self, before: Warp) -> np.ndarray:
        assert isinstance(before, Rigid)
        turn = cv2.Rodrigues(self.pose[:3, :3] @ before.pose[:3, :3].T)[0][:, 0]
        return np.concatenate([turn, (self.pivot - before.pivot) / self.span])

    def advanced(self, change: np.ndarray) -> Rigid:
        return self.updated(change)

    def moved_like(self, before: Warp, after: Warp) -> Rigid:
        if not (isinstance(before, Rigid) and isinstance(after, Rigid)):
            return self.shifted(after.centre - before.centre)
        return self.at(after.pose @ inverse(before.pose) @ self.pose)

    def carried(self, motion: np.ndarray, distance: float | None) -> Rigid:
        return self.at(motion @ self.pose)
