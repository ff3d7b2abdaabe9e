"""Which part of a picture is the object, by what the user gave: the one way in for all marks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ...api.errors import ObjrecError
from ...geometry.camera import Camera
from ...geometry.homography import outline
from .corners import check_extent, describe, read_corners
from .depth_checks import check_alignment, check_unit
from .margins import opaque_outline, within_margins
from .pointing import Find, Snapshot
from .shadows import without_translucent_shadow
from .silhouettes import grown, polygon_mask
from .snapping import snap

_CLICK_ERROR = 0.0015  # of the picture's long side: how well a corner is marked with care


@dataclass(frozen=True, eq=False)
class Marks:
    """The object in a picture."""

    shape: tuple[int, ...]  # the picture's rows and columns
    outline: np.ndarray  # 4x2: a face's own corners, or else the upright rectangle around it
    is_face: bool = False  # which of the two
    silhouette: np.ndarray | None = None  # uint8 opacity, unless the object fills its outline
    error: float = 0.0  # pixels: the standard deviation of the outline's corners
    size_error: float = 0.0  # as a share: the doubt about which edges a given width lies between
    slant_unknown: bool = False  # it was cut out of a scene, and need not have faced the camera
    unmarked: bool = False  # nothing said where the object is, so it is the whole picture
    notes: tuple[str, ...] = ()  # sentences for the user

    @property
    def corners(self) -> np.ndarray | None:
        """4x2, clockwise from the top left, if the object is a face with four straight edges."""
        return self.outline if self.is_face else None

    @cached_property
    def mask(self) -> np.ndarray:
        """Which of the picture's pixels are the object's."""
        if self.silhouette is None:
            return polygon_mask(self.outline, self.shape)
        return self.silhouette >= 128


def mark(
    picture: np.ndarray,
    *,
    at: Any = None,
    corners: Any = None,
    mask: Any = None,
    margins: str | None = None,
    camera: Camera | None = None,
    depth: np.ndarray | None = None,
    from_camera: bool = False,
) -> Marks:
    """Find the object in a uint8 grey, BGR or BGRA picture. Nothing is learned.

    A picture with `camera`, `depth` or `from_camera` shows a scene, so it is never taken whole,
    unless `margins` is "keep". That also keeps `corners` exactly where they are.
    """
    if margins not in (None, "trim", "keep"):
        raise ObjrecError(f'margins is {margins!r}. Give "trim" or "keep", or leave it out.')
    given = [k for k, v in {"at": at, "corners": corners, "mask": mask}.items() if v is not None]
    if len(given) > 1:
        raise ObjrecError(f"{' and '.join(given)} each mark the object; give one of them.")
    check_extent(outline(*picture.shape[1::-1]))
    if camera is not None:
        camera.check_image_size(*picture.shape[1::-1])
    if depth is not None:
        if depth.shape != picture.shape[:2]:
            raise ObjrecError(
                f"depth has the shape {depth.shape} and the image {picture.shape[:2]}; "
                "align them first."
            )
        check_unit(depth)
    snapshot = Snapshot(picture, camera, depth, from_camera)
    if at is not None:
        marks = _found(snapshot, snapshot.thing_at(_read_pixel(at, picture)))
    elif mask is not None:
        marks = _found(snapshot, snapshot.thing_of(_fitting(read_mask(mask), picture)))
    else:
        marks = _by_outline(snapshot, corners, margins)
    check_extent(marks.outline)
    if depth is not None and camera is not None:
        check_alignment(snapshot.pixels, depth, marks.mask)
    return marks


def _by_outline(snapshot: Snapshot, corners: Any, margins: str | None) -> Marks:
    picture, shape = snapshot.picture, snapshot.picture.shape[:2]
    cleared, notes = without_translucent_shadow(picture), []
    if cleared is not picture:
        notes.append("Its translucent surroundings were taken for a shadow, and left out.")
    opaque = opaque_outline(cleared)
    alpha = None if opaque is None else cv2.extractChannel(cleared, 3)
    if corners is None:
        if opaque is not None:
            return Marks(shape, opaque, silhouette=alpha, notes=tuple(notes))
        if margins == "trim":
            return Marks(shape, within_margins(picture)[0])
        if margins is None and snapshot.is_scene:
            return _found(snapshot, snapshot.evident_thing())
        return Marks(shape, outline(*shape[::-1]), unmarked=margins is None)
    marked, upright = read_corners(corners, *shape[::-1])
    check_extent(marked)
    across, down = marked[1] - marked[0]
    if abs(down) > across:
        notes.append(
            f"The corners run clockwise, so the first is the object's top left and its width "
            f"lies along {describe(marked[:2])}."
        )
    if alpha is not None:
        alpha = alpha * grown(polygon_mask(marked, shape), 0 if upright else 2)
    error = 0.0 if upright else max(0.5, _CLICK_ERROR * max(shape))
    marks = Marks(shape, marked, not upright, alpha, error, notes=tuple(notes))
    if margins == "keep" or alpha is not None:
        return marks
    if upright:
        found = snapshot.thing_within(marked)
        return marks if found is None else _found(snapshot, found)
    snapped = snap(picture, marked, snapshot.camera)
    return replace(
        marks, outline=snapped.corners, error=snapped.error, size_error=snapped.size_error
    )


def _found(snapshot: Snapshot, found: Find) -> Marks:
    shape = snapshot.picture.shape[:2]
    opacity = None if found.mask is None else found.mask.astype(np.uint8) * 255
    if found.corners is not None:
        return Marks(shape, found.corners, True, opacity, found.error, found.size_error)
    assert opacity is not None
    left, top, columns, rows = cv2.boundingRect(opacity)
    around = outline(columns, rows) + np.array([left, top])
    return Marks(shape, around, False, opacity, found.error, slant_unknown=snapshot.is_scene)


def _read_pixel(at: Any, picture: np.ndarray) -> np.ndarray:
    try:
        pixel = np.array(at, float).reshape(2)
    except (TypeError, ValueError):
        raise ObjrecError(f"at is {at!r}. Give one pixel of the object, as (x, y).") from None
    rows, columns = picture.shape[:2]
    if not ((pixel >= -0.5) & (pixel < (columns - 0.5, rows - 0.5))).all():
        raise ObjrecError(
            f"The pixel ({pixel[0]:g}, {pixel[1]:g}) lies outside the picture of {columns}x{rows}. "
            "Give it as (x, y) in pixels of this picture."
        )
    return pixel


def _fitting(mask: np.ndarray, picture: np.ndarray) -> np.ndarray:
    if mask.shape != picture.shape[:2]:
        raise ObjrecError(
            f"The mask is {mask.shape[1]}x{mask.shape[0]} and the picture "
            f"{picture.shape[1]}x{picture.shape[0]}. Give the mask that was made for this picture."
        )
    return mask


def read_mask(mask: Any) -> np.ndarray:
    """A mask as people keep them: boolean, 0 and 1, a grey or colour picture, or its alpha."""
    values = np.asarray(mask)
    if values.dtype.kind not in "buif" or values.ndim not in (2, 3) or not values.size:
        raise ObjrecError("mask must be an array of the picture's size, nonzero on the object.")
    if values.ndim == 3:
        has_alpha = values.shape[2] == 4 and values[..., 3].min() < values[..., 3].max()
        values = values[..., 3] if has_alpha else values[..., :3].max(axis=2)
    values = np.nan_to_num(values)
    if not values.max() > 0:
        raise ObjrecError("The mask is empty. Make it nonzero, or white, on the object's pixels.")
    return values > values.max() / 2
