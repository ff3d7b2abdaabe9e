"""Resampling a picture into a view."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from ..api.errors import ObjrecError
from ..geometry.camera import Camera
from ..geometry.homography import through, transform
from ..model.view import FaceShape, View

LONGEST_SIDE = 1024  # pixels; recognition uses less, and the library keeps this much for later


def register_view(
    picture: np.ndarray, pixels_from_face: np.ndarray, shape: FaceShape, camera: Camera | None
) -> View:
    """The face as this picture shows it, transparent where the picture does not cover it.

    `pixels_from_face` leads to ideal pixels. The view has the face, aspect and doubt of `shape`;
    its `face_from_taught` starts from this picture.
    """
    bend = camera.distort if camera else np.asarray
    corners = bend(transform(pixels_from_face, shape.corners))
    edges = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
    # The resolution of the best-resolved edge, so that a slanted picture loses nothing.
    wide = max(edges[0], edges[2], edges[1] * shape.aspect, edges[3] * shape.aspect)
    columns, rows = _limited(wide, wide / shape.aspect)
    grid = np.stack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in (columns, rows))), -1)
    places = bend(transform(pixels_from_face @ shape.face_from_pixels(columns, rows), grid))

    size = np.array(picture.shape[1::-1])
    low = np.array([places[..., 0].min(), places[..., 1].min()])
    high = np.array([places[..., 0].max(), places[..., 1].max()])
    start, stop = (np.clip(ends, 0, size).astype(int) for ends in (low - 2, high + 4))
    if (stop <= start).any():
        raise ObjrecError("The face lies outside the picture. Give a picture that shows it.")
    shrunk = np.maximum(1, np.rint((stop - start) * min(1.0, columns / wide))).astype(int)
    source = _shrink(picture[start[1] : stop[1], start[0] : stop[0]], *shrunk.tolist())
    covered = cv2.inRange(places, np.array([-1.0, -1.0]), size.astype(float))
    (x, y), (left, top) = shrunk / (stop - start), start - 0.5
    places = cv2.transform(places, np.array([[x, 0, -x * left - 0.5], [0, y, -y * top - 0.5]]))
    pixels = cv2.remap(source, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    if not covered.all():
        pixels = pixels if pixels.shape[2] == 4 else cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)
        pixels[covered == 0] = 0
    return View(replace(shape, face_from_taught=through(corners, shape.corners)), _finish(pixels))


def crop_view(picture: np.ndarray, corners: np.ndarray, face: str) -> View:
    """The view within an upright rectangle whose sides lie between pixels."""
    (left, top), (right, bottom) = np.rint(corners[::2] + 0.5).astype(int).tolist()
    columns, rows = right - left, bottom - top
    pixels = _shrink(picture[top:bottom, left:right], *_limited(columns, rows))
    shape = FaceShape(face, columns / rows, np.eye(3))
    face_from_taught = shape.face_from_pixels(columns, rows) @ [
        [1, 0, -left],
        [0, 1, -top],
        [0, 0, 1],
    ]
    return View(FaceShape(face, shape.aspect, face_from_taught), _finish(pixels))


def _limited(columns: float, rows: float) -> tuple[int, int]:
    factor = min(1.0, LONGEST_SIDE / max(columns, rows))
    return max(1, round(columns * factor)), max(1, round(rows * factor))


def _shrink(picture: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """A copy as BGR, or as BGRA weighted by alpha, so that hidden colours cannot bleed in."""
    if picture.ndim == 3 and picture.shape[2] == 4:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGBA2mRGBA)
    picture = cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture


def _finish(pixels: np.ndarray) -> np.ndarray:
    """Undo the weighting by alpha, and drop an alpha that masks nothing."""
    if pixels.shape[2] == 3:
        return pixels
    pixels = cv2.cvtColor(pixels, cv2.COLOR_mRGBA2RGBA)
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR) if pixels[..., 3].min() >= 250 else pixels
