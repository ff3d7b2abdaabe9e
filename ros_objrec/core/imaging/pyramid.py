"""An image at successive halvings, shared by corner search, description and verification."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

Window = tuple[int, int, int, int]  # left, top, right and bottom


def to_grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def resample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The image at a grid of float32 points (rows, columns, 2). Its edge goes on outside."""
    return cv2.remap(image, points, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def resized(picture: np.ndarray, columns: int, rows: int) -> np.ndarray:
    while picture.shape[1] >= 3 * columns and picture.shape[0] >= 3 * rows:  # much quicker
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    method = cv2.INTER_AREA if columns <= picture.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(picture, (columns, rows), interpolation=method)


def nearest_within(mask: np.ndarray) -> np.ndarray:
    """For each pixel, the flat index of the nearest one in a mask, which must not be empty."""
    outside, kind = (mask == 0).view(np.uint8), cv2.DIST_LABEL_PIXEL
    labels = cv2.distanceTransformWithLabels(outside, cv2.DIST_L1, 3, labelType=kind)[1]
    return np.flatnonzero(mask).take(labels - 1)


class Pyramid:
    """Octave k holds every 2**k-th pixel of the smoothed grey image, and is built on demand.

    With a `window`, only that part is built and the rest is black.
    """

    def __init__(self, image: np.ndarray, window: Window | None = None) -> None:
        self.rows, self.columns = image.shape[:2]
        self._image, self._window = image, window
        self._octaves: dict[int, np.ndarray] = {}

    def _reduced(self, octave: int) -> np.ndarray:
        source, reduce = (self[octave - 1], cv2.pyrDown) if octave else (self._image, to_grey)
        if self._window is None:
            return np.require(reduce(source), requirements=["C", "W"])  # as the kernels take it
        left, top, right, bottom = (max(edge, 0) >> octave for edge in self._window)
        step = 2 if octave else 1
        reduced = np.zeros([-(-extent // step) for extent in source.shape[:2]], np.uint8)
        part = source[top * step : (bottom + 1) * step, left * step : (right + 1) * step]
        if part.size:
            reduced[top : bottom + 1, left : right + 1] = reduce(part)
        return reduced

    def __getitem__(self, octave: int) -> np.ndarray:
        if octave not in self._octaves:
            if octave >= 0:
                self._octaves[octave] = self._reduced(octave)
            else:
                finer = np.array([[2.0, 0, 0], [0, 2.0, 0]])
                rows, columns = self[octave + 1].shape
                size = (2 * columns - 1, 2 * rows - 1)
                self._octaves[octave] = cv2.warpAffine(
                    self[octave + 1], finer, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
                )
        return self._octaves[octave]

    def sample(self, octave: int, points: np.ndarray) -> np.ndarray:
        """Grey values (N, S) at float32 points (N, S, 2), given in the octave's own pixels."""
        count, each = points.shape[:2]
        if count <= each:
            return resample(self[octave], points)
        # Long rows are a third faster, and any order of the same list will do.
        return resample(self[octave], points.reshape(each, count, 2)).reshape(count, each)


class Layers(NamedTuple):
    """A pyramid as a list of corners sees it: they come in runs, each found for one octave."""

    pyramid: Pyramid
    runs: Mapping[int, int]  # the number of corners by octave, in their order

    def sample(self, coarser: int, points: np.ndarray) -> np.ndarray:
        """Grey values (N, S) at points (N, S, 2), so many octaves above each corner's own."""
        values, start = np.empty(points.shape[:2], np.uint8), 0
        for octave, count in self.runs.items():
            run = slice(start, start := start + count)
            if count:
                values[run] = self.pyramid.sample(octave + coarser, points[run])
        return values


def peak_offset(before: np.ndarray, peak: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where the parabola through three values has its top, from the middle one."""
    return np.clip((after - before) / np.maximum(4 * peak - 2 * (before + after), 1e-6), -0.6, 0.6)
