"""How near, and from how far above, a can was photographed: the curves of its rims tell."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from ...api.errors import ObjrecError
from ...geometry.camera import Camera
from ...geometry.homography import transform
from ...imaging.pyramid import resample

# How photos are taken: the diameter over the distance, and the degrees from above.
NEARNESS, USUAL_NEARNESS = np.linspace(0.04, 0.6, 29), 0.25
PITCHES = np.radians(np.arange(-20.0, 61.0, 2.5))
SEARCHED_WIDTH = 240  # pixels across the can, in the picture in which its rims are looked for
# A rim's middle touches the edge of a crop, and its ends say more of its curve.
_AROUND = np.radians(np.outer((-1, 1), np.linspace(36, 72, 12)).ravel())
CLEAR_STEP, PIECES = 60.0, 4  # of Sobel's response; and the parts in which a rim is read
SQUAT = 0.25  # of the diameter: the least height
SIGNED = 0.5  # the say of steps that keep their sign, beside that of any step
LUCK = 0.025  # of merit, by which the right camera may lose to another
_SLIPS = np.linspace(-0.06, 0.06, 41)  # diameters by which a rim may be off the mark


class Stance(NamedTuple):
    """Lengths are in diameters."""

    distance: float  # from the axis
    pitch: float
    zoom: float
    ends: np.ndarray  # the heights of the top and the bottom
    doubt: float  # of the pitch


@dataclass(frozen=True, eq=False)
class _Stances:
    """Cameras that look at the axis of a can of unit diameter, and see it as it is marked."""

    distances: np.ndarray
    pitches: np.ndarray
    zooms: np.ndarray  # the focal length, over that of the camera in which the marks are given
    ends: np.ndarray  # Nx2: the heights of the top and the bottom

    def project(self, turns: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rays x and y of points on the can; both arguments have the cameras first."""
        shape = (-1,) + (1,) * (max(turns.ndim, heights.ndim) - 1)
        distance, pitch, zoom = (
            e.reshape(shape) for e in (self.distances, self.pitches, self.zooms)
        )
        out = np.cos(turns) / 2
        scale = zoom / np.maximum(distance - out * np.cos(pitch) - heights * np.sin(pitch), 0.05)
        return np.sin(turns) / 2 * scale, (out * np.sin(pitch) - heights * np.cos(pitch)) * scale


def best_stance(
    picture: np.ndarray,
    lens: Camera,
    turn: np.ndarray,
    half: np.ndarray,
    at_sides: bool,
    calibrated: bool,
) -> Stance:
    """`turn` points the lens at the upright can, whose marks then reach `half` to either side."""
    edges, pixel = _edges(picture, lens, turn, half), 2 * half[0] / SEARCHED_WIDTH
    nearness, pitches = np.meshgrid(NEARNESS[: 1 if calibrated else None], PITCHES)
    stances = _stances(1 / nearness.ravel(), pitches.ravel(), half, at_sides, calibrated)
    merit = _rim_strength(stances, edges, pixel)
    merit -= np.square(1 / stances.distances - USUAL_NEARNESS) + 0.05 * np.abs(stances.pitches)
    merit = np.where(-np.diff(stances.ends)[:, 0] > SQUAT, merit, -np.inf)
    if not np.isfinite(merit).any():
        raise ObjrecError("The marked can has no height. Mark it, standing upright, with corners.")
    best, odds = int(merit.argmax()), np.exp((merit - merit.max()) / LUCK)
    doubt = math.sqrt(odds @ np.square(stances.pitches - stances.pitches[best]) / odds.sum())
    distance, pitch, zoom = stances.distances[best], stances.pitches[best], stances.zooms[best]
    return Stance(distance, pitch, zoom, stances.ends[best], doubt)


def _stances(
    distances: np.ndarray, pitches: np.ndarray, half: np.ndarray, at_sides: bool, calibrated: bool
) -> _Stances:
    distances = np.full_like(distances, 0.5 / half[0] + 0.1) if calibrated else distances
    stances = _Stances(distances, pitches, np.ones_like(pitches), np.zeros((len(pitches), 2)))
    turns = np.linspace(0, np.pi, 25)[None, None]
    for _ in range(12):
        x, y = stances.project(turns, stances.ends[..., None])
        if at_sides:
            reached = np.take_along_axis(y, x.argmax(axis=2)[..., None], axis=2)[..., 0]
        else:
            reached = np.column_stack([y[:, 0].min(axis=1), y[:, 1].max(axis=1)])
        widths = x.max(axis=2)
        ends = stances.ends + 0.35 * (reached - half[1] * np.array([-1, 1])) / widths
        excess = widths.max(axis=1) / half[0]
        if calibrated:
            stances = replace(stances, distances=stances.distances * excess**0.7, ends=ends)
        else:
            stances = replace(stances, zooms=stances.zooms / excess, ends=ends)
    met = np.abs(np.abs(reached) / half[1] - 1).max(axis=1) < 0.01
    return replace(stances, ends=stances.ends * met[:, None])  # the others get no height


def _edges(picture: np.ndarray, lens: Camera, turn: np.ndarray, half: np.ndarray) -> np.ndarray:
    """The steps (2, rows, columns, channels) along x and y, with the can upright and centred."""
    pixel = 2 * half[0] / SEARCHED_WIDTH
    columns, rows = (2 * (half / pixel + 0.25 * SEARCHED_WIDTH).astype(int) + 1).tolist()
    rays = (np.indices((columns, rows)).T - (columns // 2, rows // 2)) * pixel
    pixels = lens.distort(transform(lens.matrix @ turn.T, rays))
    shrink = min(1.0, 1 / (pixel * lens.matrix[0, 0]))
    small = cv2.resize(picture, None, None, shrink, shrink, cv2.INTER_AREA)
    upright = resample(small, ((pixels + 0.5) * shrink - 0.5).astype(np.float32))
    upright = cv2.GaussianBlur(upright, (0, 0), 0.5)
    steps = [np.atleast_3d(cv2.Sobel(upright, cv2.CV_32F, 1 - axis, axis)) for axis in (0, 1)]
    within = ((pixels > -0.5) & (pixels < np.array(picture.shape[1::-1]) - 0.5)).all(axis=2)
    # Every clear step counts alike, where it is steepest.
    peaks = [np.atleast_3d(cv2.dilate(np.abs(each), np.ones((5, 5), np.uint8))) for each in steps]
    return np.asarray(np.array(steps) / (np.array(peaks) + CLEAR_STEP) * within[..., None])


def _rim_strength(stances: _Stances, edges: np.ndarray, pixel: float) -> np.ndarray:
    """For each camera, the edges that lie where it would show the can's rims and sides."""

    # A step counts only as far as it stands out from the print around it.
    strengths = [each - cv2.blur(each, (9, 9)) for each in np.abs(edges).max(axis=3)]

    def along(turns: np.ndarray, heights: np.ndarray, axis: int) -> np.ndarray:
        rays = np.stack(np.broadcast_arrays(*stances.project(turns, heights)), axis=-1)
        pixels = (rays / pixel + np.array(edges.shape[2:0:-1]) // 2).astype(np.float32)
        values = resample(edges[axis], pixels.reshape(len(pixels), -1, 2))
        # Along a piece of a rim the step mostly keeps its sign, and that of noise does not.
        pieces = values.reshape(*rays.shape[:-2], PIECES, rays.shape[-2] // PIECES, -1).mean(
            axis=-2
        )
        strong = resample(strengths[axis], pixels.reshape(len(pixels), -1, 2))
        return strong.reshape(rays.shape[:-1]).mean(axis=-1) + SIGNED * np.abs(pieces).max(
            axis=-1
        ).mean(axis=-1)

    heights, around = stances.ends[..., None, None] + _SLIPS[:, None], _AROUND[None, None, None]
    eyes = stances.distances * np.sin(stances.pitches)
    lids = (eyes[:, None] - stances.ends) * (1, -1) > 0  # whose far rim shows
    rims = along(around, heights, 1) + lids[..., None] * along(around + np.pi, heights, 1) / 2
    grazing = np.arccos(0.5 / (stances.distances * np.cos(stances.pitches)))[:, None, None]
    sides = along(
        grazing * [[-1], [1]], np.linspace(stances.ends[:, 0], stances.ends[:, 1], 24).T[:, None], 0
    )
    return (rims - 4 * np.abs(_SLIPS)).max(axis=2).sum(axis=1) + sides.sum(axis=1) / 4
