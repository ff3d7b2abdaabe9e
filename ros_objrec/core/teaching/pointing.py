"""The thing that a user means: at a pixel, within a loose rectangle, or alone in the frame."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import ObjrecError
from ..geometry.camera import Camera
from ..geometry.depth import fit_plane
from ..geometry.homography import outline, through
from .edges import shrunk
from .quadrilaterals import quadrilateral_around
from .silhouettes import (
    cut_out,
    filled,
    four_corners,
    grown,
    innermost,
    islands,
    part_under,
    polygon_mask,
    resized,
    share_on_edges,
)
from .snapping import snap
from .standing import Relief

_SIDE = 640  # pixels at which silhouettes are found
_MASK_ERROR = 1.5  # of those pixels: how well they are
_FILLS = 0.2  # a thing takes up this much of a rectangle that was drawn around it, at least
_OUTLINED = 0.6  # of a thing's boundary: what runs along edges, where colour alone cut it out
_EVIDENT = 3.0  # the one object of a frame is this many times as prominent as the next
_HOW = (
    "Point at it with at=(x, y) (--at X,Y), give its corners, or click it in `objrec ui`. "
    'If it fills the picture, say margins="keep" (--margins keep).'
)


@dataclass(frozen=True, eq=False)
class Find:
    """A face's four corners, or else a mask of the picture's size."""

    corners: np.ndarray | None
    mask: np.ndarray | None
    error: float  # pixels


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
        seed = np.zeros(self.pixels.shape[:2], bool)
        x, y = ((at + 0.5) / self._step).astype(int)
        seed[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3] = True
        found = self._standing(seed) or self._face(at) or self._island(seed)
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
            snapped = snap(self.picture, corners, self.camera, 2 * _MASK_ERROR * self._step)
            return Find(snapped.corners, None, snapped.error)
        return Find(None, mask, 0.0)

    def thing_within(self, rectangle: np.ndarray) -> Find | None:
        """The thing in a rectangle, or None if it is all object."""
        inside = polygon_mask((rectangle + 0.5) / self._step - 0.5, self.pixels.shape)
        size = math.sqrt(np.count_nonzero(inside))
        middle = grown(np.pad(inside, 1), -0.25 * np.ptp(rectangle, axis=0).min() / self._step)
        middle = middle[1:-1, 1:-1]
        if self._relief is not None:
            bodies = [body & inside for body in self._relief.things()]
            seed = max(bodies, key=lambda body: np.count_nonzero(body & middle), default=middle)
            if found := self._standing(seed & middle if (seed & middle).any() else middle, inside):
                return found
        fitted = snap(self.picture, rectangle, self.camera)
        if fitted.seen == 4 and fitted.careful:
            return None
        margin = 0.03 * size * self._step * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        face = self._face(rectangle.mean(axis=0), rectangle + margin)
        if face and face.corners is not None and _spans(face.corners, rectangle):
            return face
        mask = filled(
            part_under(cut_out(self.pixels, np.zeros_like(inside), inside, inside), middle)
        )
        if (
            np.count_nonzero(mask) > _FILLS * size**2
            and share_on_edges(mask, self.pixels) > _OUTLINED
            and _spans(np.argwhere(mask)[:, ::-1] * self._step, rectangle)
        ):
            return None if np.count_nonzero(mask) > 0.95 * size**2 else self._cut(mask)
        if self.is_scene:
            raise ObjrecError(
                "Nothing in this rectangle stands out from what lies around it. Give the object's "
                'four corners, or say margins="keep" (--margins keep) if all of it is the object.'
            )
        return None

    def evident_thing(self) -> Find:
        things = (self._relief.things() if self._relief else []) or islands(self.pixels)
        ranked = sorted(things, key=_prominence, reverse=True)
        rivals = [each for each in ranked if _EVIDENT * _prominence(each) > _prominence(ranked[0])]
        places = [(innermost(each) + 0.5) * self._step - 0.5 for each in rivals]
        if len(places) > 1:
            listed = ", ".join(f"({x:.0f}, {y:.0f})" for x, y in places[:5])
            raise ObjrecError(f"This frame shows several things, at {listed}. Which is it? {_HOW}")
        centre = np.array(self.picture.shape[1::-1]) / 2
        found = self.thing_at(places[0]) if places else self._face(centre)
        if found is None:
            raise ObjrecError(f"No object stands out in this frame from the camera. {_HOW}")
        return found

    @property
    def _step(self) -> float:
        return max(self.picture.shape[:2]) / max(self.pixels.shape[:2])

    @cached_property
    def _relief(self) -> Relief | None:
        if self.depth is None or self.camera is None:
            return None
        return Relief.of(self.pixels, self.depth, self.camera)

    def _standing(self, seed: np.ndarray, inside: np.ndarray | None = None) -> Find | None:
        body = self._relief.thing_under(seed) if self._relief else None
        if self._relief is None or body is None:
            return None
        if inside is None:
            return self._cut(self._relief.outlined(body))
        mask = self._relief.outlined(part_under(body & inside, seed)) & inside
        # A rectangle that lies all on one thing marks a part of it.
        return self._cut(mask) if np.count_nonzero(mask) > 64 else None

    def _face(self, at: np.ndarray, within: np.ndarray | None = None) -> Find | None:
        corners = quadrilateral_around(self.picture, at, self.camera, within)
        if corners is None:
            return None
        snapped = snap(self.picture, corners, self.camera)
        return Find(snapped.corners, None, snapped.error)

    def _island(self, seed: np.ndarray) -> Find | None:
        for island in islands(self.pixels):
            if (island & seed).any():
                mask = cut_out(self.pixels, grown(island, -8), island, grown(island, 3))
                return self._cut(part_under(mask, island))
        return None

    def _cut(self, mask: np.ndarray) -> Find | None:
        """What a mask of the working size stands for."""
        if not mask.any():
            return None
        mask = resized(mask, self.picture.shape)
        if (corners := four_corners(mask)) is not None and self._is_flat(corners):
            snapped = snap(self.picture, corners, self.camera)
            if snapped.seen > 2:
                return Find(snapped.corners, None, snapped.error)
        return Find(None, mask, _MASK_ERROR * self._step)

    def _is_flat(self, corners: np.ndarray) -> bool:
        """A can from the side has four corners too, but depth shows no plane within them."""
        if self.depth is None or self.camera is None:
            return True
        ideal_from_square = through(2 * outline(1, 1), self.camera.undistort(corners))
        plane = fit_plane(self.depth, self.camera, ideal_from_square, np.ones(2))
        return plane is None or plane.share > 0.9


def _spans(points: np.ndarray, rectangle: np.ndarray) -> bool:
    """Whether a rectangle could have been drawn around these points."""
    return bool((np.ptp(points, axis=0) > 0.4 * np.ptp(rectangle, axis=0)).all())


def _prominence(mask: np.ndarray) -> float:
    """A mask's area, which counts less towards the rim: people aim at what they mean."""
    y, x = np.nonzero(mask)
    off_centre = math.hypot(x.mean() / mask.shape[1] - 0.5, y.mean() / mask.shape[0] - 0.5)
    return len(x) * math.exp(-((off_centre / 0.35) ** 2))
