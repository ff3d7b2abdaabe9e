"""Straight edges in a picture: where they run, however faint, and where they meet."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.camera import Camera

_ALONG = 2.5  # pixels of smoothing along an edge, which lifts a faint one out of the noise
_FAINTEST = 1.0  # levels a pixel, by which an edge's slope exceeds that on its calmer side
_RINGING = 0.12  # JPEG and sharpening leave echoes beside an edge, up to this share of it
_BOUNDING = 1.6  # times the slope outside
_NOISE = 0.8  # levels a pixel: the slopes that a good camera's noise leaves on a plain surface
_BESIDE = 3  # pixels from an edge at which its slope has died away


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A part of a picture at a working size, with the lens's distortion taken out."""

    pixels: np.ndarray  # float32 BGR, with less contrast if that brings its noise down to _NOISE
    origin: np.ndarray  # the ideal pixel at the centre of its first one
    step: float  # ideal pixels for each of its own
    camera: Camera | None

    @classmethod
    def of(
        cls,
        picture: np.ndarray,
        camera: Camera | None,
        low: np.ndarray,
        high: np.ndarray,
        side: int,
    ) -> Excerpt:
        """The part between two ideal pixels, at most `side` pixels long."""
        low = np.floor(low)
        step = max(1.0, float((high - low).max()) / side)
        columns, rows = np.ceil((high - low) / step + 1).astype(int).tolist()
        places = np.mgrid[:columns, :rows].T * step + low
        if camera is not None and camera.distorts:
            places = camera.distort(places.reshape(-1, 2)).reshape(places.shape)
        small = shrunk(picture, math.ceil(max(picture.shape[:2]) / step))
        places = (places + 0.5) * np.divide(small.shape[1::-1], picture.shape[1::-1]) - 0.5
        x, y = cv2.split(places.astype(np.float32))
        pixels = cv2.remap(small, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return cls(pixels.astype(np.float32) / max(1.0, _noise(small) / _NOISE), low, step, camera)

    def from_picture(self, points: np.ndarray) -> np.ndarray:
        ideal = self.camera.undistort(points) if self.camera else points
        return (ideal - self.origin) / self.step

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        ideal = points * self.step + self.origin
        return self.camera.distort(ideal) if self.camera else ideal


def _noise(picture: np.ndarray) -> float:
    """The usual slope in the calmer parts of a picture."""
    calm = cv2.blur(slopes(shrunk(picture, 1280)), (15, 15))
    return float(np.quantile(calm[::4, ::4], 0.2))


def shrunk(picture: np.ndarray, side: int) -> np.ndarray:
    """The picture as BGR, at most `side` pixels long."""
    if (factor := side / max(picture.shape[:2])) < 1:
        size = [max(1, round(length * factor)) for length in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if picture.ndim == 2:
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    return np.ascontiguousarray(picture[..., :3])


def outward(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The unit normal of a side that points out of a clockwise outline."""
    x, y = (end - start) / math.dist(start, end)
    return np.array([y, -x])


def edges_beside(
    pixels: np.ndarray, start: np.ndarray, end: np.ndarray, reach: int, bounding: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Where edges run along a line: a mask, and their exact offsets from it, outwards.

    Both have a row for each offset from -reach to reach, and a column for each pixel of the line.
    A `bounding` edge also stands out from all just outside it, which texture seldom does.
    """
    length, margin = max(2, 1 + round(math.dist(start, end))), reach + 2 * _BESIDE
    normal = outward(start, end)
    mapping = np.column_stack([(end - start) / (length - 1), normal, start - margin * normal])
    flags, size = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, (length, 2 * margin + 1)
    strip = cv2.warpAffine(pixels, mapping, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    strip = cv2.GaussianBlur(strip, (0, 0), _ALONG, sigmaY=0.5)
    across, along = (np.linalg.norm(slope, axis=2) for slope in np.gradient(strip, axis=(0, 1)))

    def moved(rows: int) -> np.ndarray:
        return across[margin - reach + rows : margin + reach + 1 + rows]

    inner, here, outer = moved(-1), moved(0), moved(1)
    strongest = np.max([moved(rows) for rows in range(-_BESIDE - 2, _BESIDE + 3)], axis=0)
    found = (
        (here >= inner)
        & (here > outer)
        & (here - np.minimum(moved(-_BESIDE), moved(_BESIDE)) > _FAINTEST)
        & (here > _RINGING * strongest)
        & (here > along[margin - reach : margin + reach + 1])
    )
    if bounding:
        found &= here > _BOUNDING * np.mean(
            [moved(rows) for rows in range(3, 2 * _BESIDE + 1)], axis=0
        )
    peak = (outer - inner) / (2 * np.maximum(2 * here - inner - outer, 1e-6))
    return found, np.arange(-reach, reach + 1)[:, None] + peak.clip(-0.5, 0.5)


def meeting_points(sides: np.ndarray) -> np.ndarray:
    """The corners of an outline whose sides (N, 2, 2) each pass through two points."""
    ends = np.dstack([sides, np.ones(sides.shape[:2])])
    lines = np.cross(ends[:, 0], ends[:, 1])
    points = np.cross(np.roll(lines, 1, axis=0), lines)
    return points[:, :2] / points[:, 2:]


def slopes(pixels: np.ndarray, blur: float = 1.0) -> np.ndarray:
    """How steeply the colour changes at each pixel, in levels a pixel."""
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), blur)
    return np.sqrt(sum(np.square(slope).sum(axis=2) for slope in np.gradient(smooth, axis=(0, 1))))
