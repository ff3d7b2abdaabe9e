"""The thing that a user means: at a pixel, within a loose rectangle, or alone in the frame."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..errors import ObjrecError
from ..geometry.camera import Camera
from ..geometry.depth import fit_plane
from ..geometry.homography import outline, through
from .corners import is_convex, upright_order
from .edges import shrunk
from .quadrilaterals import quadrilateral_around
from .silhouettes import (
    cut_out,
    edge_pixels,
    filled,
    four_corners,
    grown,
    innermost,
    islands,
    part_under,
    polygon_mask,
    resized,
    seed_at,
    share_on_edges,
)
from .snapping import Snapped, snap
from .standing import Relief

_SIDE = 640  # pixels at which silhouettes are found
_MASK_ERROR = 1.5  # of those pixels: how well they are
_FILLS = 0.12  # a thing takes up this much of a rectangle that was drawn around it, at least
_OUTLINED = 0.6  # of a thing's boundary: what runs along edges, where colour alone cut it out
_SHARPLY_OUTLINED = 0.85  # the same, where no rectangle says how large the thing is
_WINDOWS = (0.14, 0.19, 0.25, 0.32, 0.4)  # half their sides, as shares of the picture's long one
_STEADY = 0.9  # the overlap of two windows' cuts
_SEVERED = 1.0  # times a rectangle's size: a thing's pixels that may lie along its sides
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
        found = self._standing(seed) or self._face(at) or self._island(seed) or self._blob(seed)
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
        size = math.sqrt(np.count_nonzero(inside))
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
        mask = self._cut_within(inside, middle)
        if (
            np.count_nonzero(mask) > _FILLS * size**2
            and share_on_edges(mask, self.pixels) > _OUTLINED
            and _spans(np.argwhere(mask)[:, ::-1] * self._step, rectangle)
            # A picture that is no scene may be artwork, whose print a crop cuts through.
            and (self.is_scene or _is_clear_within(mask, inside))
        ):
            return None if np.count_nonzero(mask) > 0.95 * size**2 else self._cut(mask)
        if self.is_scene:
            raise ObjrecError(
                "Nothing in this rectangle stands out from what lies around it. Give the object's "
                'four corners, or say margins="keep" (--margins keep) if all of it is the object.'
            )
        return None

    def evident_thing(self) -> Find:
        everywhere = np.ones(self.pixels.shape[:2], bool)
        standing = self._relief.things_under(everywhere) if self._relief else []
        things = standing or self._lone_islands()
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

    def _lone_islands(self) -> list[np.ndarray]:
        """The islands, if they hold most of what there is to see in the middle of the picture."""
        found, edges = islands(self.pixels), edge_pixels(self.pixels)
        rows, columns = edges.shape
        middle = np.s_[rows // 5 : -rows // 5, columns // 5 : -columns // 5]
        held = sum(np.count_nonzero((grown(each, 4) & edges)[middle]) for each in found)
        return found if held > np.count_nonzero(edges[middle]) / 2 else []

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

    def _cut_within(self, inside: np.ndarray, middle: np.ndarray) -> np.ndarray:
        """What colour cuts out of a rectangle; nothing if that goes on beyond it."""
        size = math.sqrt(np.count_nonzero(inside))
        sides = _sides_of(inside) & ~grown(edge_pixels(self.pixels), 1)
        possible = inside
        for _ in range(2):
            likely = grown(inside, -0.07 * size) & possible
            mask = filled(
                part_under(cut_out(self.pixels, likely & False, likely, possible), middle)
            )
            severed = mask & sides
            if np.count_nonzero(severed) <= _SEVERED * size:
                return mask
            # What the rectangle cuts through is a neighbour, whose colours are the background's.
            possible = inside & ~grown(severed, 0.15 * size)
        return mask & False

    def _face_within(self, rectangle: np.ndarray) -> Find | None:
        middle = rectangle.mean(axis=0)
        face = self._face(middle, middle + 1.08 * (rectangle - middle))
        return (
            face if face and face.corners is not None and _spans(face.corners, rectangle) else None
        )

    def _island(self, seed: np.ndarray) -> Find | None:
        for island in islands(self.pixels):
            if (island & seed).any():
                mask = cut_out(self.pixels, grown(island, -8), island, grown(island, 3))
                return self._cut(part_under(mask, island))
        return None

    def _blob(self, seed: np.ndarray) -> Find | None:
        """On a busy background: what colour cuts out alike from two windows around the seed."""
        before = None
        for share in _WINDOWS:
            window = _box_around(seed, round(share * max(seed.shape)))
            mask = filled(part_under(cut_out(self.pixels, grown(seed, 3), window, window), seed))
            if not _is_clear_within(mask, window):
                before = None
            elif before is not None and (mask & before).sum() > _STEADY * (mask | before).sum():
                is_thing = (
                    _is_compact(mask) and share_on_edges(mask, self.pixels) > _SHARPLY_OUTLINED
                )
                return self._cut(mask) if is_thing else None
            else:
                before = mask
        return None

    def _cut(self, mask: np.ndarray) -> Find | None:
        """What a mask of the working size stands for."""
        if not mask.any():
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
        plane = fit_plane(self.depth, self.camera, ideal_from_square, np.ones(2))
        return plane is None or (plane.share > 0.75 and not plane.bend)


def _box_around(seed: np.ndarray, reach: int) -> np.ndarray:
    """The square around a seed, as far as it leaves a strip of background at the picture's rim."""
    y, x = np.argwhere(seed).mean(axis=0).astype(int)
    box = np.zeros_like(seed)
    box[max(4, y - reach) : min(len(box) - 4, y + reach), max(4, x - reach) : x + reach] = True
    box[:, -4:] = False
    return box


def _sides_of(window: np.ndarray) -> np.ndarray:
    return window & ~grown(np.pad(window, 1), -6)[1:-1, 1:-1]


def _is_clear_within(mask: np.ndarray, window: np.ndarray) -> bool:
    """Whether a mask hardly touches the sides of the window that it was cut from."""
    sides = _sides_of(window)
    return bool(np.count_nonzero(mask & sides) < 0.015 * np.count_nonzero(sides))


def _is_compact(mask: np.ndarray) -> bool:
    """Whether a mask is large and plump, as a patch of print or of clutter seldom is."""
    hull = cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))))
    return bool(np.count_nonzero(mask) > max(0.92 * hull, 0.02 * mask.size))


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
