"""The thing that a user means: at a pixel, within a loose rectangle, or alone in the frame."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...api.errors import ObjrecError
from ...geometry.camera import Camera
from ...geometry.homography import outline, through
from ...geometry.plane import plane_of_face
from .corners import is_convex, upright_order
from .cutting import cut_at, cut_within, is_clear_within, lone_islands
from .edges import shrunk
from .quadrilaterals import quadrilateral_around
from .silhouettes import (
    edge_pixels,
    filled,
    four_corners,
    grown,
    innermost,
    polygon_mask,
    resized,
    seed_at,
)
from .snapping import Snapped, snap
from .standing import Relief

_SIDE = 640  # pixels at which silhouettes are found
_MASK_ERROR = 1.5  # of those pixels: how well they are
_SMALLEST = 0.04  # of a frame: a smaller face in its middle is a tile or a brick, not the object
_CALM = 0.3  # of the density of edges within a face
_EVIDENT = 3.0  # the one object of a frame is this many times as prominent as the next
_HOW = (
    "Point at it with at=(x, y) (--at X,Y), give its corners, or click it in `objrec ui`. "
    'If it fills the picture, say margins="keep" (--margins keep).'
)


@dataclass(frozen=True, eq=False)
class Find:
    """A face's four corners, a mask of the picture's size, or both."""

    corners: np.ndarray | None
    mask: np.ndarray | None
    error: float  # pixels
    size_error: float = 0.0  # as a share

    @classmethod
    def of(cls, snapped: Snapped, mask: np.ndarray | None = None) -> Find:
        return cls(snapped.corners, mask, snapped.error, snapped.size_error)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A picture in which an object is looked for. Depth decides where it can, and colour else."""

    picture: np.ndarray
    camera: Camera | None
    depth: np.ndarray | None
    from_camera: bool

    @property
    def is_scene(self) -> bool:
        return self.from_camera or self.camera is not None or self.depth is not None

    @cached_property
    def pixels(self) -> np.ndarray:
        """The picture at the working size."""
        return shrunk(self.picture, _SIDE)

    def thing_at(self, at: np.ndarray) -> Find:
        seed = seed_at(at, self.picture.shape, self.pixels.shape)
        found = self._standing(seed) or self._face(at) or self._cut(cut_at(self.pixels, seed))
        if found is None:
            raise ObjrecError(
                f"No whole outline shows around the pixel ({at[0]:.0f}, {at[1]:.0f}). Give the "
                "object's corners or a rectangle around it, or put it on a plain background of "
                "another colour, clear of the picture's rim."
            )
        return found

    def thing_of(self, mask: np.ndarray) -> Find:
        """A given mask, which is a face if it has four straight edges."""
        corners = four_corners(mask) if self.is_scene else None
        if corners is not None and self._is_flat(corners):
            snapped = snap(self.picture, corners, self.camera, 2 * _MASK_ERROR * self._step, True)
            return Find.of(snapped, mask)
        return Find(None, mask, 0.0)

    def thing_within(self, rectangle: np.ndarray) -> Find | None:
        """The thing in a rectangle, or None if it is all object."""
        inside = polygon_mask((rectangle + 0.5) / self._step - 0.5, self.pixels.shape)
        middle = grown(np.pad(inside, 1), -0.25 * np.ptp(rectangle, axis=0).min() / self._step)
        middle = middle[1:-1, 1:-1]
        bodies = self._relief.things_under(middle) if self._relief else []
        if self._relief and bodies:
            body = max(bodies, key=lambda each: _fit(each, inside))
            # Where things merge in depth, the rectangle cuts through them, and colour may not.
            if (body & inside).sum() < 0.8 * body.sum() and (face := self._face_within(rectangle)):
                return face
            if found := self._outlined(self._relief, body & inside):
                return found
        fitted = snap(self.picture, rectangle, self.camera)
        if fitted.seen == 4 and fitted.careful:
            return None
        if face := self._face_within(rectangle):
            return face
        mask = cut_within(self.pixels, inside, middle)
        if (
            mask is not None
            and _spans(np.argwhere(mask)[:, ::-1] * self._step, rectangle)
            # A picture that is no scene may be artwork, whose print a crop cuts through.
            and (self.is_scene or is_clear_within(mask, inside))
        ):
            return None if mask.sum() > 0.95 * inside.sum() else self._cut(mask)
        if self.is_scene:
            raise ObjrecError(
                "Nothing in this rectangle stands out from what lies around it. Give the object's "
                'four corners, or say margins="keep" (--margins keep) if all of it is the object.'
            )
        return None

    def evident_thing(self) -> Find:
        everywhere = np.ones(self.pixels.shape[:2], bool)
        standing = self._relief.things_under(everywhere) if self._relief else []
        things = standing or lone_islands(self.pixels)
        ranked = sorted(things, key=_prominence, reverse=True)
        rivals = [each for each in ranked if _EVIDENT * _prominence(each) > _prominence(ranked[0])]
        places = [(innermost(each) + 0.5) * self._step - 0.5 for each in rivals]
        if len(places) > 1:
            listed = ", ".join(f"({x:.0f}, {y:.0f})" for x, y in places[:5])
            raise ObjrecError(f"This frame shows several things, at {listed}. Which is it? {_HOW}")
        if places:
            return self.thing_at(places[0])
        face = self._face(np.array(self.picture.shape[1::-1]) / 2)
        if face is None or face.corners is None or not self._stands_out(face.corners):
            raise ObjrecError(f"No object stands out in this frame from the camera. {_HOW}")
        return face

    @property
    def _step(self) -> float:
        return max(self.picture.shape[:2]) / max(self.pixels.shape[:2])

    @cached_property
    def _relief(self) -> Relief | None:
        if self.depth is None or self.camera is None:
            return None
        return Relief.of(self.pixels, self.depth, self.camera)

    def _stands_out(self, corners: np.ndarray) -> bool:
        """Whether a face is print on calm ground. Rooms are full of other quadrilaterals."""
        inside = polygon_mask((corners + 0.5) / self._step - 0.5, self.pixels.shape)
        around = grown(inside, 0.25 * math.sqrt(inside.sum())) & ~grown(inside, 5)
        edges = edge_pixels(self.pixels)
        is_large = inside.mean() > _SMALLEST and around.any()
        return bool(is_large and edges[around].mean() < _CALM * edges[grown(inside, -5)].mean())

    def _standing(self, seed: np.ndarray) -> Find | None:
        if self._relief is None or (body := self._relief.thing_under(seed)) is None:
            return None
        return self._outlined(self._relief, body)

    def _outlined(self, relief: Relief, body: np.ndarray) -> Find | None:
        """What a thing in the depth image stands for."""
        if self.camera and (rectangle := relief.rectangle_of(body)) is not None:
            ideal = (rectangle / rectangle[:, 2:]) @ self.camera.matrix[:2].T
            corners = upright_order(self.camera.distort(ideal))
            if face := self._as_face(corners, resized(grown(body, 1), self.picture.shape), 0.7):
                return face
        return self._cut(relief.outlined(body))

    def _face(self, at: np.ndarray, within: np.ndarray | None = None) -> Find | None:
        corners = quadrilateral_around(self.picture, at, self.camera, within)
        if corners is None:
            return None
        snapped = snap(self.picture, corners, self.camera)
        return Find.of(snapped) if snapped.seen == 4 else None

    def _face_within(self, rectangle: np.ndarray) -> Find | None:
        middle = rectangle.mean(axis=0)
        face = self._face(middle, middle + 1.08 * (rectangle - middle))
        return (
            face if face and face.corners is not None and _spans(face.corners, rectangle) else None
        )

    def _cut(self, mask: np.ndarray | None) -> Find | None:
        """What a mask of the working size stands for."""
        if mask is None or not mask.any():
            return None
        mask = resized(mask, self.picture.shape)
        corners = four_corners(mask)
        face = None if corners is None else self._as_face(corners, mask, 0.975)
        return face or Find(None, mask, _MASK_ERROR * self._step)

    def _as_face(self, corners: np.ndarray, mask: np.ndarray, least: float) -> Find | None:
        """The face that a mask fills by this share at least, if the picture has its edges too."""
        if not is_convex(corners) or not self._is_flat(corners):
            return None
        slack = 3 * _MASK_ERROR * self._step
        snapped = snap(self.picture, corners, self.camera, slack, measured=True)
        inside = polygon_mask(snapped.corners, mask.shape)
        if snapped.seen < 3 or (mask & inside).sum() < least * (mask | inside).sum():
            return None
        shown = grown(filled(mask), slack) & inside
        return Find.of(snapped, None if shown.sum() > 0.99 * inside.sum() else shown)

    def _is_flat(self, corners: np.ndarray) -> bool:
        """A can from the side has four corners too, but depth shows no plane within them."""
        if self.depth is None or self.camera is None:
            return True
        ideal_from_square = through(2 * outline(1, 1), self.camera.undistort(corners))
        plane = plane_of_face(self.depth, self.camera, ideal_from_square, np.ones(2))
        return plane is None or (plane.share > 0.75 and not plane.bend)


def _spans(points: np.ndarray, rectangle: np.ndarray) -> bool:
    """Whether a rectangle could have been drawn around these points."""
    return bool((np.ptp(points, axis=0) > 0.6 * np.ptp(rectangle, axis=0) - 20).all())


def _fit(mask: np.ndarray, rectangle: np.ndarray) -> float:
    """The overlap of a mask's bounding box with a rectangle's pixels."""
    left, top, columns, rows = cv2.boundingRect(mask.astype(np.uint8))
    common = np.count_nonzero(rectangle[top : top + rows, left : left + columns])
    return float(common / (columns * rows + np.count_nonzero(rectangle) - common))


def _prominence(mask: np.ndarray) -> float:
    """A mask's area, which counts less towards the rim: people aim at what they mean."""
    y, x = np.nonzero(mask)
    off_centre = math.hypot(x.mean() / mask.shape[1] - 0.5, y.mean() / mask.shape[0] - 0.5)
    return len(x) * math.exp(-((off_centre / 0.6) ** 2))
