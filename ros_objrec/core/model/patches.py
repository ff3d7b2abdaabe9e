"""A drawing as small normalised patches, at levels whose sizes are √2 apart."""

from __future__ import annotations

import cmath
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..imaging.pyramid import to_grey
from ..kernels.patches import cut
from .drawing import Drawing

PATCH = 8  # as the kernels have it
MAX_PATCHES = 256
MIN_SHARE = 0.6  # of a patch, that must lie on known print
SOFTNESS = 0.65  # the blur, in its own pixels, of a sample from an octave of a frame


@dataclass(frozen=True, eq=False)
class Patches:
    """Patches of one level, the best first. `kernels.patches` describes the arrays."""

    size: float  # the square root of the drawing's area, in the level's pixels
    spacing: float  # between neighbours, in patch widths; under 1 they overlap
    places: np.ndarray  # (N,) complex face coordinates
    filters: np.ndarray
    points: np.ndarray
    frames: np.ndarray
    worth: np.ndarray  # (N,) how much an agreeing patch proves

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def centres(self) -> np.ndarray:
        """(N, 3) model points."""
        return self.frames[:, 0].astype(float)

    def around(self, among: np.ndarray, focus: np.ndarray, least: int, most: int) -> np.ndarray:
        """Of these patch numbers, the best that touch the `focus` places, or else the nearest."""
        if len(among) <= least:
            return among
        apart = np.abs(self.places[among] - focus[:: len(focus) // 32 + 1, None]).min(axis=0)
        reach = 1.5 * PATCH / self.size
        count = min(most, max(least, int(np.count_nonzero(apart < reach))))
        return among[np.argsort(np.maximum(apart, reach), kind="stable")[:count]]


def level_size(level: int) -> float:
    return 2 ** (level / 2)


def smear_for(squeeze: float, angle: float) -> complex:
    """The blur that foreshortening adds, as a vector in a level's pixels. Coarse, to be cached."""
    if squeeze < 1.9:
        return 0
    direction = cmath.exp(1j * cmath.pi / 6 * (round(angle * 6 / cmath.pi) % 6))
    return direction * (1.0 if squeeze < 2.9 else 1.7)


def softened(picture: np.ndarray) -> np.ndarray:
    """As float32, and as soft as an octave of a frame."""
    values = picture.astype(np.float32)
    return cv2.GaussianBlur(values, (5, 5), SOFTNESS, borderType=cv2.BORDER_REPLICATE)


def cut_patches(drawing: Drawing, size: float, smear: complex, faintest: float) -> Patches:
    image = _smeared(softened(to_grey(drawing.picture)), smear)
    # The rim mixes with whatever lies behind the object.
    mask = (softened(drawing.printed) > 215).view(np.uint8)
    stride = 4 if size < 40 else 6 if size < 80 else PATCH
    lefts = _spaced(image.shape[1], 1 + int(abs(smear.real) + 0.3), stride)
    tops = _spaced(image.shape[0], 1 + int(abs(smear.imag) + 0.3), stride)
    shares = cv2.boxFilter(mask, cv2.CV_32F, (PATCH, PATCH), anchor=(0, 0))
    y, x = np.nonzero(shares[tops][:, lefts] > MIN_SHARE)
    origins, count = np.column_stack([lefts[x], tops[y]]).astype(np.int32), len(x)
    filters, points = (np.empty((count, rows, PATCH**2), np.float32) for rows in (6, 3))
    frames = np.empty((count, 5, 3), np.float32)
    cut(image, mask, drawing.points, origins, filters, points, frames)
    (across, skew, down), (contrast, share, _) = frames[:, 3].T, frames[:, 4].T
    # A straight edge fits any other straight edge, so it proves little.
    worth = np.clip(2.6 * across * down / (across**2 + skew**2 + down**2), 0.1, 1) * share
    # Chance keeps the order spread over the surface; contrast tilts it towards the reliable.
    merit = np.minimum(contrast, 25) * (0.4 + np.arange(count) * 0.618034 % 1)
    best = np.flatnonzero(contrast > faintest)
    best = best[np.argsort(-merit[best])[:MAX_PATCHES]]
    best = best[np.argsort(-merit[best] * worth[best])]
    mapping = drawing.face_from_pixels[0] + 1j * drawing.face_from_pixels[1]
    places = (origins[best] + (PATCH - 1) / 2) @ mapping[:2] + mapping[2]
    arrays = (filters, points, frames, worth)
    return Patches(size, stride / PATCH, places, *(each[best] for each in arrays))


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
