"""How one picture of a shelf lies on another. All is in the pixels of small copies."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry.homography import transform
from ..imaging.odometry import followed, similarity

SIDE = 320  # pixels along a copy's longer side
_CELL = 8  # pixels at half that size, over which two pictures are compared
_TEXTURE = 3.0  # grey levels of detail, below which a cell is blank
_LEAST_CELLS = 8
_LEAST_POINTS = 8
_LEAST_OVERLAP = 0.15  # of a picture's detail
_SHIFTS = 6
_FROM_HALF = np.diag([2.0, 2.0, 1.0])


def shift_matrix(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def resizing(source: tuple[int, ...], target: tuple[int, ...]) -> np.ndarray:
    """3x3 from the pixels of a picture of the one shape to those of the other."""
    x, y = target[1] / source[1], target[0] / source[0]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def shrunk(image: np.ndarray, side: int) -> np.ndarray:
    """As BGR, with a longer side of this length."""
    image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image[..., :3]
    size = [max(2 * _CELL, round(each * side / max(image.shape))) for each in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: np.ndarray  # BGR

    @cached_property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def centre(self) -> np.ndarray:
        return (np.array([self.size]) - 1) / 2

    @cached_property
    def grey(self) -> np.ndarray:
        """Without its shading, which changes with the exposure and across the lens."""
        grey = cv2.cvtColor(self.pixels, cv2.COLOR_BGR2GRAY)
        return cv2.addWeighted(grey, 1, cv2.blur(grey, (25, 25)), -1, 128)

    @cached_property
    def points(self) -> np.ndarray:
        points = cv2.goodFeaturesToTrack(self.grey, 120, 0.03, 8, blockSize=5)
        return np.empty((0, 2), np.float32) if points is None else points[:, 0]

    @cached_property
    def detail(self) -> np.ndarray:
        """Colour at half the size, less its local mean."""
        half = cv2.pyrDown(self.pixels).astype(np.float32)
        return cv2.GaussianBlur(half, (0, 0), 0.8) - cv2.blur(half, (9, 9))

    @cached_property
    def blank(self) -> bool:
        return int(np.count_nonzero(_cells(self.detail**2) > _TEXTURE**2)) < _LEAST_CELLS

    @cached_property
    def spectra(self) -> np.ndarray:
        """Of the detail's three colours, its energy and its extent, padded for correlation."""
        from scipy import fft  # here, as it is slow to load

        energy = np.square(self.detail).sum(axis=2)
        planes = np.stack([*self.detail.transpose(2, 0, 1), energy, np.ones_like(energy)])
        return fft.rfft2(planes, [2 * fft.next_fast_len(each, True) for each in energy.shape])


@dataclass(frozen=True, eq=False)
class Fit:
    reference_from_picture: np.ndarray  # 3x3
    mismatch: float  # the share of their common detail in which the two disagree


def likely_shifts(reference: Picture, picture: Picture) -> list[np.ndarray]:
    """The peaks of their normalised correlation. A row of copies gives one for each copy."""
    from scipy import fft  # here, as it is slow to load

    ours, theirs = picture.spectra.conj(), reference.spectra
    products = [(theirs[:3] * ours[:3]).sum(axis=0), theirs[3] * ours[4], theirs[4] * ours[3]]
    common, *energies = fft.fftshift(fft.irfft2(np.stack(products)), axes=(1, 2))
    overlap = np.sqrt(np.maximum(energies[0], 1) * np.maximum(energies[1], 1))
    # Small overlaps correlate by chance, so of equal peaks the larger overlap comes first.
    share = overlap / overlap.max()
    merit = np.where(share > _LEAST_OVERLAP, common / overlap * share**0.25, 0).astype(np.float32)
    y, x = np.nonzero((merit == cv2.dilate(merit, np.ones((9, 9)))) & (merit > merit.max() / 2))
    rows, columns = merit.shape
    best = np.argsort(-merit[y, x])[:_SHIFTS]
    return [shift_matrix(2 * x[each] - columns, 2 * y[each] - rows) for each in best]


def align(reference: Picture, picture: Picture, guess: np.ndarray) -> Fit | None:
    """Refines a reference_from_picture by optical flow. None if too little agrees."""
    if len(picture.points) < _LEAST_POINTS:
        return None
    there = transform(guess, picture.points)
    points = picture.points[(np.abs(there - reference.centre) < reference.centre - 3).all(axis=1)]
    if len(points) < _LEAST_POINTS:
        return None
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(reference.grey, guess, picture.size, None, flags, 0, (128,))
    ends, found = followed(picture.grey, warped, points, points)
    matrix = _fitted(points[found], transform(guess, ends[found]), picture)
    if matrix is None or (mismatch := _mismatch(reference, picture, matrix)) is None:
        return None
    return Fit(matrix, mismatch)


def _fitted(points: np.ndarray, ends: np.ndarray, picture: Picture) -> np.ndarray | None:
    """A similarity, unless the points both call for perspective and are spread to show it."""
    matrix, count = similarity(points, ends := ends.astype(np.float32), 1.0)
    if matrix is None:
        return None
    if count < 0.9 * len(points):
        homography, inliers = cv2.findHomography(points, ends, cv2.RANSAC, 1.0, maxIters=200)
        if homography is not None and inliers.sum() > max(1.15 * count, 3 * _LEAST_POINTS):
            covered = cv2.contourArea(cv2.convexHull(points[inliers.ravel() > 0]))
            if covered > 0.1 * np.prod(picture.size):
                matrix, count = homography, inliers.sum()
    plausible = count >= _LEAST_POINTS and 0.25 < np.linalg.det(matrix) < 4
    return matrix if plausible else None


def _mismatch(reference: Picture, picture: Picture, matrix: np.ndarray) -> float | None:
    matrix, own = np.linalg.solve(_FROM_HALF, matrix @ _FROM_HALF), picture.detail
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, own.shape[1::-1]
    other = cv2.warpPerspective(reference.detail, matrix, size, None, flags, 0, (np.nan,) * 3)
    energy = _cells(own * own + other * other)
    textured = energy > 2 * _TEXTURE**2  # NaN, outside the reference, is not
    agree = _cells(own * other)[textured] > energy[textured] / 4
    return float(1 - agree.mean()) if np.count_nonzero(agree) >= _LEAST_CELLS else None


def _cells(values: np.ndarray) -> np.ndarray:
    """The mean of each cell, over its three colours."""
    rows, columns = values.shape[0] // _CELL, values.shape[1] // _CELL
    whole = values[: rows * _CELL, : columns * _CELL]
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA).sum(axis=2) / 3
