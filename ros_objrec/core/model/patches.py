"""A taught picture as small normalised patches, at levels whose sizes are √2 apart."""

from __future__ import annotations

import cmath
from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry.warp import Warp
from .view import FaceShape

PATCH = 8
MAX_PATCHES = 256
MIN_CONTRAST = 2.5  # grey levels, root mean square, below which a patch holds only noise
SOFTNESS = 0.65  # the blur, in its own pixels, of a sample from an octave of a frame

_Y, _X = np.mgrid[:PATCH, :PATCH].reshape(2, -1)
_OFFSETS = np.stack([_X, _Y], axis=1) - (PATCH - 1) / 2
_RAMPS = np.linalg.qr(np.c_[np.ones(PATCH**2), _OFFSETS])[0]
# Removes brightness and its slope, which light and glare change and which any two patches share.
FLATTEN = (np.eye(PATCH**2) - _RAMPS @ _RAMPS.T).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Patches:
    """Patches of one level, the best first. Places are in face coordinates."""

    size: float  # the square root of the face's area, in the level's pixels
    spacing: float  # between neighbours, in patch widths; under 1 they overlap
    centres: np.ndarray  # (N, 2)
    points: np.ndarray  # (N, PATCH², 2) float32: where each patch is sampled
    filters: np.ndarray  # (N, 3, PATCH²): the unit patch, then its orthonormal slopes
    steepest: np.ndarray  # (N, 2, 8): the slopes' responses to a step of the warp
    worth: np.ndarray  # (N,) how much an agreeing patch proves

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, rows: np.ndarray | slice) -> Patches:
        arrays = (self.centres, self.points, self.filters, self.steepest, self.worth)
        return Patches(self.size, self.spacing, *(array[rows] for array in arrays))

    def around(self, focus: np.ndarray, least: int, most: int) -> Patches:
        """The best patches that touch the `focus` points, or else the nearest."""
        if len(self) <= least:
            return self
        apart = np.abs(_as_complex(self.centres).T - _as_complex(focus)).min(axis=0)
        reach = 1.5 * PATCH / self.size
        count = min(most, max(least, int(np.count_nonzero(apart < reach))))
        return self[np.argsort(np.maximum(apart, reach), kind="stable")[:count]]


def level_size(level: int) -> float:
    return 2 ** (level / 2)


def smear_for(squeeze: float, angle: float) -> complex:
    """The blur that foreshortening adds, as a vector in a level's pixels. Coarse, to be cached."""
    if squeeze < 1.9:
        return 0
    direction = cmath.exp(1j * cmath.pi / 6 * (round(angle * 6 / cmath.pi) % 6))
    return direction * (1.0 if squeeze < 2.9 else 1.7)


def render(picture: np.ndarray, shape: FaceShape, size: float) -> np.ndarray:
    """The picture at this size, as soft as an octave of a frame."""
    resized = shape.resize(picture, size).astype(np.float32)
    return cv2.GaussianBlur(resized, (5, 5), SOFTNESS, borderType=cv2.BORDER_REPLICATE)


def cut_patches(
    grey: np.ndarray, alpha: np.ndarray | None, shape: FaceShape, level: int, smear: complex
) -> Patches:
    size = level_size(level)
    image = _smeared(render(grey, shape, size), smear)
    rows, columns = image.shape
    stride = 4 if size < 40 else 6 if size < 80 else PATCH
    # The rim mixes with whatever lies behind the object.
    tops = _spaced(rows, 1 + int(abs(smear.imag) + 0.3), stride)
    lefts = _spaced(columns, 1 + int(abs(smear.real) + 0.3), stride)
    pixels = (tops[:, None] * columns + lefts).reshape(-1, 1) + (_Y * columns + _X)
    if alpha is not None:
        pixels = pixels[render(alpha, shape, size).take(pixels).min(axis=1) > 215]
    values = image.take(pixels) @ FLATTEN
    contrast = np.sqrt(np.einsum("ij,ij->i", values, values))
    # Chance keeps the order spread over the face; contrast tilts it towards the reliable.
    merit = np.minimum(contrast, 25 * PATCH) * (0.4 + np.arange(len(pixels)) * 0.618034 % 1)
    best = np.flatnonzero(contrast > MIN_CONTRAST * PATCH)
    best = best[np.argsort(-merit[best])[:MAX_PATCHES]]

    pixels, filters = pixels[best], np.empty((len(best), 3, PATCH**2), np.float32)
    filters[:, 0] = values[best]
    for axis in (0, 1):
        slope = cv2.Sobel(image, -1, 1 - axis, axis, ksize=1, scale=0.5)
        filters[:, 1 + axis] = slope.take(pixels) @ FLATTEN
    filters /= contrast[best, None, None]
    root = _orthonormalise(filters)
    # A straight edge fits any other straight edge, so it proves little.
    worth = np.clip(
        2.6 * root[:, 0, 0] * root[:, 1, 1] / np.einsum("ijk,ijk->i", root, root), 0.1, 1
    )

    face_from_pixels = shape.face_from_pixels(columns, rows)
    step, (y, x) = face_from_pixels.diagonal()[:2], np.divmod(pixels[:, 0], columns)
    centres = (np.stack([x, y], axis=1) + (PATCH - 1) / 2) * step + face_from_pixels[:2, 2]
    points = _as_complex(centres) + _as_complex(_OFFSETS * step).T
    points = points.view(np.float32).reshape(len(best), PATCH**2, 2)
    steepest = root @ Warp.jacobian(centres) * size
    patches = Patches(size, stride / PATCH, centres, points, filters, steepest, worth)
    return patches[np.argsort(-merit[best] * worth)]


def _as_complex(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)


def _spaced(extent: int, margin: int, stride: int) -> np.ndarray:
    """Where patches begin along one axis, so that they span it evenly."""
    room = extent - PATCH - 2 * margin
    steps = round(room / stride)
    return margin + np.arange(steps + 1 if room >= 0 else 0) * room // max(steps, 1)


def _smeared(image: np.ndarray, smear: complex) -> np.ndarray:
    if not smear:
        return image
    offsets = (np.arange(-4, 5) + 1j * np.arange(-4, 5)[:, None]) / smear
    kernel = np.exp(-(offsets.real**2 + (offsets.imag * abs(smear) / 0.45) ** 2) / 2)
    return cv2.filter2D(image, -1, kernel / kernel.sum(), borderType=cv2.BORDER_REPLICATE)


def _orthonormalise(filters: np.ndarray) -> np.ndarray:
    """Gram-Schmidt in place. Returns (N, 2, 2): each new slope's response to a shift in x and y."""
    unit, across, down = filters.transpose(1, 0, 2)
    root = np.zeros((len(filters), 2, 2), np.float32)
    filters[:, 1:] -= (filters[:, 1:] @ unit[:, :, None]) * unit[:, None]
    root[:, 0, 0] = np.sqrt(np.einsum("ij,ij->i", across, across) + 1e-3)
    across /= root[:, 0, :1]
    root[:, 0, 1] = np.einsum("ij,ij->i", across, down)
    down -= root[:, 0, 1:] * across
    root[:, 1, 1] = np.sqrt(np.einsum("ij,ij->i", down, down) + 1e-3)
    down /= root[:, 1, 1:]
    return root
