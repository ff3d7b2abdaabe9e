"""A taught picture as small normalised patches, at sizes √2 apart."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ..pyramid import to_grey
from ..view import FaceShape, View

PATCH = 8
MAX_PATCHES = 320
MIN_CONTRAST = 2.5  # grey levels, root mean square, below which a patch holds only noise

_y, _x = np.mgrid[:PATCH, :PATCH].reshape(2, -1) - (PATCH - 1) / 2
_ramps = np.linalg.qr(np.stack([np.ones_like(_x), _x, _y], axis=1))[0]
# Removes brightness and its slope, which light and glare change and which any two patches share.
FLATTEN = (np.eye(PATCH**2) - _ramps @ _ramps.T).astype(np.float32)


def level_size(level: int) -> float:
    """The square root of a face's area, in the pixels of this level."""
    return 2 ** (level / 2)


def jacobians(points: np.ndarray) -> np.ndarray:
    """How points (N, 2) move, (N, 2, 8), with the entries of a homography near the identity."""
    x, y = points.T
    result = np.zeros((len(points), 2, 8))
    result[:, 0, :2] = result[:, 1, 3:5] = points
    result[:, 0, 2] = result[:, 1, 5] = 1
    result[:, 0, 6:], result[:, 1, 6:] = -points * x[:, None], -points * y[:, None]
    return result


@dataclass(frozen=True, eq=False)
class Patches:
    """Patches of one level, the best first. Displacements are in face coordinates."""

    size: float
    centres: np.ndarray  # (N, 2)
    points: np.ndarray  # (N, PATCH², 2) float32: where each patch is sampled
    filters: np.ndarray  # (N, 3, PATCH²): the unit patch, then its orthonormal slopes
    steepest: np.ndarray  # (N, 2, 8): the slopes' responses to a change of the homography
    worth: np.ndarray  # (N,) how much an agreeing patch proves
    share: np.ndarray  # (N,) the part of the patch that no neighbour covers too

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, rows: np.ndarray) -> Patches:
        arrays = (self.centres, self.points, self.filters, self.steepest, self.worth, self.share)
        return Patches(self.size, *(array.take(rows, axis=0) for array in arrays))


def resize(picture: np.ndarray, shape: FaceShape, size: float) -> np.ndarray:
    columns, rows = np.maximum(np.round(2 * shape.half_extent * size), 1).astype(int).tolist()
    while picture.shape[1] >= 3 * columns and picture.shape[0] > 1:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA)


def render(picture: np.ndarray, shape: FaceShape, size: float) -> np.ndarray:
    """The picture at this size, as soft as an octave of a frame."""
    resized = resize(picture, shape, size).astype(np.float32)
    return cv2.GaussianBlur(resized, (5, 5), float(os.environ.get("TB", 0.65)), borderType=cv2.BORDER_REPLICATE)


def cut_patches(grey: np.ndarray, alpha: np.ndarray | None, shape: FaceShape, level: int) -> Patches:
    size = level_size(level)
    image = render(grey, shape, size)
    rows, columns = image.shape
    stride = 4 if size < 40 else 6 if size < 80 else PATCH
    # The outermost pixel mixes with whatever lies behind the object.
    tops, lefts = (
        np.linspace(1, extent - PATCH - 1, max(0, (extent - PATCH - 2 + stride // 2) // stride + 1) if extent > PATCH + 1 else 0).round().astype(int)
        for extent in (rows, columns)
    )
    origins = (tops[:, None] * columns + lefts).ravel()
    offsets = (np.arange(PATCH)[:, None] * columns + np.arange(PATCH)).ravel()
    pixels = origins[:, None] + offsets
    if alpha is not None:
        pixels = pixels[render(alpha, shape, size).take(pixels).min(axis=1) > 215]
    slopes = (cv2.Sobel(image, -1, 1 - axis, axis, ksize=1, scale=0.5) for axis in (0, 1))
    filters = np.stack([plane.take(pixels) @ FLATTEN for plane in (image, *slopes)], axis=1)
    contrast = np.sqrt(np.einsum("ij,ij->i", filters[:, 0], filters[:, 0]))
    filters /= contrast[:, None, None] + 1e-6
    filters[:, 1:] -= (filters[:, 1:] @ filters[:, 0, :, None]) * filters[:, :1]
    tensor = filters[:, 1:] @ filters[:, 1:].transpose(0, 2, 1) + np.float32(1e-3) * np.eye(2, dtype=np.float32)
    xx, xy, yy = tensor[:, 0, 0], tensor[:, 0, 1], tensor[:, 1, 1]
    determinant = np.maximum(xx * yy - xy**2, 1e-9)
    # A straight edge fits any other straight edge, so it proves little.
    worth = np.clip(2.6 * np.sqrt(determinant) / (xx + yy), 0.1, 1)

    # Chance keeps the order spread over the face; contrast tilts it towards the reliable.
    merit = worth * np.minimum(contrast, 25 * PATCH) * (0.4 + (np.arange(len(pixels)) * 0.618034) % 1)
    best = np.flatnonzero(contrast > MIN_CONTRAST * PATCH)
    best = best[np.argsort(-merit[best])[:MAX_PATCHES]]

    root = np.zeros((len(best), 2, 2), np.float32)  # Cholesky factor of the slopes' tensor
    root[:, 0, 0] = np.sqrt(xx[best])
    root[:, 1, 0] = xy[best] / root[:, 0, 0]
    root[:, 1, 1] = np.sqrt(determinant[best] / xx[best])
    filters = filters[best]
    filters[:, 1] /= root[:, 0, :1]
    filters[:, 2] = (filters[:, 2] - root[:, 1, :1] * filters[:, 1]) / root[:, 1, 1:]

    face_from_pixels = shape.face_from_pixels(columns, rows)
    y, x = np.divmod(pixels[best, 0], columns)
    step = face_from_pixels.diagonal()[:2]
    centres = (np.stack([x, y], axis=1) + (PATCH - 1) / 2) * step + face_from_pixels[:2, 2]
    spread = (np.stack([_x, _y], axis=1) * step).astype(np.float32).view(np.complex64)
    points = (centres.astype(np.float32).view(np.complex64) + spread.T).view(np.float32)
    return Patches(
        size,
        centres,
        points.reshape(len(best), PATCH**2, 2),
        filters,
        root.transpose(0, 2, 1) @ jacobians(centres) * size,
        worth[best],
        np.full(len(best), (stride / PATCH) ** 2),
    )


THUMBNAIL_SIZE = 91  # kept decoded, because most candidates fail at sizes up to this one
FULL_SIZE = 362
LEVELS = range(8, 18)  # sizes from 16 to FULL_SIZE


@dataclass(frozen=True, eq=False)
class Template:
    """What verification keeps of a view: some 50 kB. Patches are cut when they are first needed."""

    shape: FaceShape
    thumbnail: np.ndarray  # grey
    jpeg: np.ndarray
    alpha: np.ndarray | None  # at the thumbnail's size; None if the object fills the picture
    top_level: int  # the finest that the picture has detail for

    @classmethod
    def of(cls, view: View) -> Template:
        native = float(np.sqrt(view.picture.shape[0] * view.picture.shape[1]))
        picture = resize(view.picture, view.shape, min(native, FULL_SIZE))
        small = resize(picture, view.shape, min(native, THUMBNAIL_SIZE))
        jpeg = cv2.imencode(".jpg", picture[..., :3], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].ravel()
        alpha = small[..., 3].copy() if small.shape[2] == 4 else None
        return cls(view.shape, to_grey(small), jpeg, alpha, min(LEVELS[-1], int(2 * np.log2(native))))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"thumbnail": self.thumbnail, "jpeg": self.jpeg, "top_level": np.array([self.top_level])}
        return arrays if self.alpha is None else {**arrays, "alpha": self.alpha}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shape: FaceShape) -> Template:
        return cls(shape, arrays["thumbnail"], arrays["jpeg"], arrays.get("alpha"), int(arrays["top_level"][0]))

    @lru_cache(maxsize=32)  # noqa: B019  (bounded, and shared by all objects on purpose)
    def colour(self) -> np.ndarray:
        return cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR)

    @lru_cache(maxsize=256)  # noqa: B019
    def patches(self, level: int) -> Patches:
        grey = self.thumbnail if level_size(level) <= THUMBNAIL_SIZE / 1.4 else to_grey(self.colour())
        return cut_patches(grey, self.alpha, self.shape, level)

    def texture(self) -> float:
        """About how many separate, distinctive patches the picture has at a middle size."""
        patches = self.patches(min(12, self.top_level))
        return float((patches.worth * (patches.worth > 0.5)) @ patches.share)

    def symmetries(self) -> np.ndarray:
        """The quarter and half turns (S, 3, 3) after which no part of the picture looks different."""
        square = cv2.resize(self.thumbnail, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
        square = cv2.GaussianBlur(square, (0, 0), 1.0)
        square -= cv2.GaussianBlur(square, (0, 0), 4.0)  # light is seldom even
        quarter = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
        turns = [
            np.linalg.matrix_power(quarter, count)
            for count in ((1, 2, 3) if abs(self.shape.aspect - 1) < 0.05 else (2,))
            if np.percentile(np.abs(np.rot90(square, count) - square), 99) < 1.5 * square.std()
        ]
        return np.reshape(turns, (-1, 3, 3))
