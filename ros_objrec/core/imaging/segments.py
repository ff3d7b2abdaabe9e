"""Straight pieces of edge in a picture, however cluttered."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry.camera import Camera
from .light import GREY, squared_distance
from .pyramid import peak_offset, resample

MIN_LENGTH = 9.0  # pixels; the direction of anything shorter is mostly noise
MAX_PIECES = 220  # the longest are kept, which bounds every pairwise table
MAX_SEGMENTS = 140  # of the joined pieces, the cleanest
MAX_GAP = 10.0  # pixels between pieces of one edge; Canny leaves such gaps at junctions
ALONG = np.linspace(-0.4, 0.4, 8, dtype=np.float32)  # where a piece is measured
ACROSS = np.arange(-3, 4, dtype=np.float32)
BESIDE = np.array([-6, 6], np.float32)  # where a plain object is flat
TO_ENDS = 1 / len(ALONG) + np.outer(ALONG, [-0.5, 0.5]) / (ALONG @ ALONG)  # a straight-line fit


@dataclass(frozen=True, eq=False)
class Segments:
    """Line segments, each directed so that its normal points to the brighter side."""

    middle: np.ndarray  # Nx2
    direction: np.ndarray  # Nx2 unit vectors
    half: np.ndarray  # N half lengths
    weight: np.ndarray  # N: how much each looks like part of a plain object

    @cached_property
    def normal(self) -> np.ndarray:
        return perpendicular(self.direction)

    @cached_property
    def lines(self) -> np.ndarray:
        """Nx3 homogeneous lines, scaled to give signed distances."""
        return np.column_stack([self.normal, -(self.normal * self.middle).sum(1)])

    @cached_property
    def ends(self) -> np.ndarray:
        reach = self.direction * self.half[:, None]
        return np.stack([self.middle - reach, self.middle + reach], 1)

    @staticmethod
    def between(ends: np.ndarray, clean: np.ndarray | float = 1.0) -> Segments:
        span = ends[:, 1] - ends[:, 0]
        length = np.hypot(span[:, 0], span[:, 1])
        return Segments(
            ends[:, 0] + span / 2, span / length[:, None], length / 2, clean * length**0.5
        )


def perpendicular(vectors: np.ndarray) -> np.ndarray:
    """Each vector turned by a quarter, from x towards y."""
    return vectors[..., ::-1] * np.array([-1, 1], np.float32)


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Interpolated values at an AxBx2 array of pixels."""
    return resample(image, points.astype(np.float32, copy=False)).astype(np.float32, copy=False)


def find_edges(image: np.ndarray) -> np.ndarray:
    """Canny's edges in the strongest colour channel, with thresholds that follow the exposure."""
    mean, deviation = cv2.meanStdDev(image[::8, ::8])
    high = float(np.clip(0.33 * (mean + 2 * deviation).max(), 24, 80))
    return cv2.Canny(cv2.GaussianBlur(image, (3, 3), 0), high / 2, high)


def find_segments(
    edges: np.ndarray, image: np.ndarray, shrink: int = 1, camera: Camera | None = None
) -> Segments:
    """Segments in ideal pixels over `shrink`, from the edges of a frame that was shrunk as much."""
    ends = _pieces(edges)
    if len(ends):
        ends, clean = _settle(Segments.between(ends), image, edges)
    if not len(ends):
        return Segments.between(ends)
    if camera is not None and camera.distorts:  # first, so that a bent edge joins up again
        ends = camera.undistort(ends.reshape(-1, 2) * shrink).reshape(-1, 2, 2) / shrink
    return _join(Segments.between(ends.astype(np.float32)), clean)


def _pieces(edges: np.ndarray) -> np.ndarray:
    """The long sides of polygons around the edges. Each edge comes twice, once each way."""
    contours = cv2.findContours(edges, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    polygons = [cv2.approxPolyDP(c, 1.6, True) for c in contours if len(c) > 3 * MIN_LENGTH]
    if not polygons:
        return np.empty((0, 2, 2), np.float32)
    vertices = np.concatenate(polygons)[:, 0].astype(np.float32)
    counts = np.array([len(polygon) for polygon in polygons])
    stops = np.cumsum(counts)
    following = np.arange(1, len(vertices) + 1)
    following[stops - 1] = stops - counts
    lengths = np.hypot(*(vertices[following] - vertices).T)
    long = np.flatnonzero(lengths >= MIN_LENGTH)
    long = long[np.argsort(-lengths[long], kind="stable")[: 2 * MAX_PIECES]]
    return np.stack([vertices[long], vertices[following[long]]], 1)


def _settle(
    pieces: Segments, image: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pieces whose normals point to the light, fitted to the steepest change of colour.

    Also how clean each is: a plain object's edges are strong and have flat areas beside them.
    """
    stations = pieces.middle[:, None] + ALONG[:, None] * np.diff(pieces.ends, axis=1)
    comb = stations + ACROSS[:, None, None, None] * pieces.normal[:, None]
    profiles = sample(image, comb.reshape(len(ACROSS), -1, 2)).reshape(*comb.shape[:3], -1)
    rising = (profiles[-2] - profiles[1]).sum(1) @ GREY[: profiles.shape[3]] > 0
    beside = stations + BESIDE[:, None, None, None] * pieces.normal[:, None]
    busy = sample(cv2.dilate(edges, np.ones((7, 7), np.uint8)), beside.reshape(2, -1, 2)) / 255
    calm = 1.3 - busy.reshape(2, -1, len(ALONG)).mean(2)[:, rising]
    profiles = profiles[:, rising]
    steep = squared_distance(profiles[2:], profiles[:-2]).reshape(len(ACROSS) - 2, -1) ** 0.5
    best, station = steep[1:-1].argmax(0), np.arange(steep.shape[1])
    offsets = ACROSS[best + 2] + peak_offset(*(steep[best + k, station] for k in range(3)))
    at_ends = offsets.reshape(-1, len(ALONG)) @ TO_ENDS
    strength = steep[best + 1, station].reshape(-1, len(ALONG)).mean(1)
    ends = pieces.ends[rising] + at_ends[:, :, None] * pieces.normal[rising, None]
    return ends, calm.max(0) * (calm.prod(0) * (strength + 1)) ** 0.5


def _join(pieces: Segments, clean: np.ndarray) -> Segments:
    """Make one segment of pieces that continue each other. They come longest first."""
    count = len(pieces.half)
    aside = np.abs(pieces.lines[:, :2] @ pieces.middle.T + pieces.lines[:, 2:])
    cosine = np.abs(pieces.direction @ pieces.direction.T)
    first, second = np.nonzero((aside < 1.6) & (cosine > 0.995))
    apart = np.hypot(*(pieces.middle[first] - pieces.middle[second]).T)
    close = (first < second) & (apart < pieces.half[first] + pieces.half[second] + MAX_GAP)
    first, second, group = first[close], second[close], np.arange(count)
    for _ in range(3):
        np.minimum.at(group, second, group[first])
        np.minimum.at(group, first, group[second])
    leaders, group = np.unique(group[group], return_inverse=True)

    # A straight-line fit in the leader's own axes, with each piece as a uniform rod.
    origin, along, normal = (a[leaders] for a in (pieces.middle, pieces.direction, pieces.normal))
    relative = pieces.ends - origin[group, None]
    x, y = (np.einsum("nek,nk->en", relative, axis[group]) for axis in (along, normal))
    mid_x, mid_y, dx, dy = (x[0] + x[1]) / 2, (y[0] + y[1]) / 2, x[1] - x[0], y[1] - y[0]
    mass = np.bincount(group, pieces.half)
    mean_x, mean_y, xx, xy = (
        np.bincount(group, pieces.half * moment) / mass
        for moment in (mid_x, mid_y, mid_x**2 + dx**2 / 12, mid_x * mid_y + dx * dy / 12)
    )
    slope = (xy - mean_x * mean_y) / (xx - mean_x**2)
    low, high = np.zeros((2, len(leaders)), x.dtype)
    np.minimum.at(low, group, x.min(0))
    np.maximum.at(high, group, x.max(0))
    x = np.stack([low, high], 1)
    y = mean_y[:, None] + slope[:, None] * (x - mean_x[:, None])
    ends = origin[:, None] + x[..., None] * along[:, None] + y[..., None] * normal[:, None]
    clean = np.bincount(group, pieces.half * clean) / mass
    best = np.argsort(-(clean**2) * mass, kind="stable")[:MAX_SEGMENTS]
    return Segments.between(ends[best].astype(np.float32), clean[best])
