"""The warp of a view of a solid: onto its surface, through a pose, into the frame."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .camera import Camera
from .homography import transform
from .surface import Surface
from .transforms import angle_between, inverse, rigid, stepped, turn_onto, unit
from .warp import CENTRE, DAMPING, Stretch, Warp

GRAZING = 0.2  # the cosine between a normal and the view, under which print cannot be read
DISTORTION = 3.6  # the most by which print may be squeezed or stretched against its picture
CAPTURE = math.radians(30)
_REACH = 0.025  # face units over which slopes are taken
_CROSS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * _REACH
_ZERO = np.zeros(3)
_RESTRAINT = np.eye(6) * DAMPING


@dataclass(frozen=True, eq=False, kw_only=True)
class RigidWarp(Warp):
    """Its homography is that of the surface's mean plane, and only a rough guide.

    A step is a turn about the surface's centre, then a shift in face units, along the lens's axes.
    """

    pose: np.ndarray  # 4x4 lens_from_object
    surface: Surface
    camera: Camera
    ideal_from_object: np.ndarray  # 3x4

    @classmethod
    def of(cls, pose: np.ndarray, surface: Surface, camera: Camera) -> RigidWarp:
        projection = camera.matrix @ pose[:3]
        homography = projection @ surface.object_from_plane
        return cls(
            homography / homography[2, 2],
            camera if camera.distorts else None,
            pose=pose,
            surface=surface,
            camera=camera,
            ideal_from_object=projection,
        )

    def at(self, pose: np.ndarray) -> RigidWarp:
        return RigidWarp.of(pose, self.surface, self.camera)

    def through(self, surface: Surface) -> RigidWarp:
        """The same pose, for another view of the object."""
        return RigidWarp.of(self.pose, surface, self.camera)

    @cached_property
    def eye(self) -> np.ndarray:
        """Where the camera is, in the object frame."""
        return -self.pose[:3, 3] @ self.pose[:3, :3]

    @cached_property
    def pivot(self) -> np.ndarray:
        """Where the surface's centre is, in the lens frame."""
        return self.pose[:3, :3] @ self.surface.centre + self.pose[:3, 3]

    @property
    def centre(self) -> complex:
        x, y, w = (self.camera.matrix @ self.pivot).tolist()
        return complex(x / w, y / w)

    @property
    def size(self) -> float:
        """The pixels in a face unit, as if the view faced the camera."""
        return float(self.camera.matrix[0, 0] * self.surface.span / self.pivot[2])

    def is_near(self, other: Warp) -> bool:
        """Whether alignment would take this pose to that of another view of the same object."""
        if not isinstance(other, RigidWarp) or angle_between(self.pose, other.pose) > CAPTURE:
            return False
        return self.apart(self.at(other.pose)) < 0.2 * self.size

    def ideal(self, places: np.ndarray) -> np.ndarray:
        return self._through(self.ideal_from_object, places)

    def project(self, places: np.ndarray, octave: int = 0) -> np.ndarray:
        shrink = 0.5**octave
        if self.lens is not None:
            return self.lens.distort(self.ideal(places)) * shrink
        return self._through(self.ideal_from_object * ((shrink,), (shrink,), (1.0,)), places)

    def _through(self, projection: np.ndarray, places: np.ndarray) -> np.ndarray:
        if not places.size:
            return places
        points = self.surface.points(places).reshape(-1, 1, 3)
        return cv2.perspectiveTransform(points, projection).reshape(places.shape)

    def on_face(self, ideal: np.ndarray) -> np.ndarray:
        """By the mean plane, and then corrected for the surface's relief."""
        places = aim = transform(self._face_from_ideal, ideal).clip(-9, 9)
        for _ in range(3):
            near = places.clip(-2, 2)
            places = near + aim - transform(self._face_from_ideal, self.ideal(near)).clip(-9, 9)
        return places

    def faces(self, places: np.ndarray) -> np.ndarray:
        """Which face points turn to the camera, and about as squarely as they were taught."""
        if not places.size or self.pivot[2] < 0.3 * self.surface.span:
            return np.zeros(places.shape[:-1], bool)
        planes, taught = (self.surface.lookup(each, places) for each in self.surface.planes())
        cosines = planes @ self._sight
        return (cosines > np.maximum(taught / DISTORTION, GRAZING)) & (
            cosines < taught * DISTORTION
        )

    @cached_property
    def _sight(self) -> np.ndarray:
        return np.array([*self.eye, 1], np.float32) / np.float32(math.hypot(*self.pivot))

    @cached_property
    def facing(self) -> np.ndarray:
        """The places (N, 2) of the surface's samples whose print can be read."""
        places = self.surface.samples.places
        return places[self.faces(places)]

    def _slopes(self, places: np.ndarray) -> np.ndarray:
        """(N, 2, 2): the ideal pixels by which a step to the right, and one down, move a point."""
        around = self.ideal(places[:, None] + _CROSS)
        return (around[:, :2] - around[:, 2:]) / (2 * _REACH)

    def stretch(self, places: np.ndarray = CENTRE) -> Stretch:
        places = self.facing if places is CENTRE else places
        if not len(places) or self.pivot[2] <= 0:
            return Stretch(0.0, 1.0, 0.0)
        around = self.project(places[:: len(places) // 24 + 1, None] + _CROSS)
        (a, b), (c, d), (e, f), (g, h) = (around.sum(axis=0) / len(around)).tolist()
        return Stretch.of(
            complex(a - e, b - f) / (2 * _REACH), complex(c - g, d - h) / (2 * _REACH)
        )

    def shifted(self, x: float, y: float) -> RigidWarp:
        """The camera turns, so that the object shows the same side in another place."""
        sight = self.pivot / self.pivot[2] + self.camera.inverse[:, :2] @ (x, y)
        return self.at(rigid(turn_onto(unit(self.pivot), unit(sight)), _ZERO) @ self.pose)

    def moved_like(self, before: Warp, after: Warp) -> RigidWarp:
        if isinstance(before, RigidWarp) and isinstance(after, RigidWarp):
            return self.at(after.pose @ inverse(before.pose) @ self.pose)
        shift = after.centre - before.centre
        return self.shifted(shift.real, shift.imag)

    def updated(self, step: np.ndarray) -> RigidWarp:
        return self.at(stepped(self.pose, self.pivot, step[:3], step[3:] * self.surface.span))

    def pixel_jacobian(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ideal pixels (N, 2) of object points, and how they move (N, 2, 6) with a step."""
        levers = (points - self.surface.centre) @ self.pose[:3, :3].T
        pixels, slopes = cv2.projectPoints(levers, _ZERO, self.pivot, self.camera.matrix, None)
        span = self.surface.span
        return pixels[:, 0], (slopes[:, :6] * (1, 1, 1, span, span, span)).reshape(-1, 2, 6)

    def steepest(self, flat: np.ndarray, places: np.ndarray) -> np.ndarray:
        if not len(places):
            return np.empty((0, 2, 6))
        a, b, c, d = self._slopes(places).reshape(-1, 4).T
        # Where the surface turns away, a pixel is much of it; such places must not take over.
        areas = a * d - b * c
        areas = np.maximum(areas, 0.1 * abs(areas.mean()) + 1e-6)
        face_from_ideal = (np.array([d, -c, -b, a]) / areas).T.reshape(-1, 2, 2)
        moves = self.pixel_jacobian(self.surface.points(places))[1]
        return flat[..., 2:6:3] @ face_from_ideal @ moves

    def restraint(self) -> tuple[np.ndarray, np.ndarray]:
        return _RESTRAINT, np.zeros(6)
