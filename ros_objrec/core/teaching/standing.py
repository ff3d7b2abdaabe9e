"""The things that depth shows to stand clear of the table and the walls."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry.camera import Camera
from .silhouettes import cut_out, filled, grown, part_under, parts, resized, rim_contact

_PLANES = 4  # a table, a floor and two walls
_LARGE = 0.08  # of the readings: the least that a backdrop takes up
_TRIALS, _SAMPLES = 200, 3000
_NOISE, _NOISE_GROWTH = 0.002, 0.004  # metres, and more for each square metre of range
_JUMP = 0.012  # of the range: neighbours that differ more lie on different things
_RAGGED = 0.01  # of the picture's long side: how far depth's outlines stray from colour's
_CUT_OFF = 2.0  # a thing with more `rim_contact` is furniture


@dataclass(frozen=True, eq=False)
class Relief:
    """A colour picture and its depth, at a working size."""

    pixels: np.ndarray  # BGR
    ranges: np.ndarray  # metres along z; 0 without a reading
    rays: np.ndarray  # rows x columns x 3, with z = 1

    @classmethod
    def of(cls, pixels: np.ndarray, depth: np.ndarray, camera: Camera) -> Relief:
        ranges = np.nan_to_num(resized(depth.astype(np.float32), pixels.shape), posinf=0).clip(0)
        rows, columns = ranges.shape
        places = (np.mgrid[:columns, :rows].T + 0.5) * depth.shape[1] / columns - 0.5
        ideal = camera.undistort(places.reshape(-1, 2))
        rays = ideal @ camera.inverse[:, :2].T + camera.inverse[:, 2]
        return cls(
            pixels, cv2.medianBlur(ranges, 3), rays.reshape(rows, columns, 3).astype(np.float32)
        )

    @cached_property
    def heights(self) -> list[np.ndarray]:
        """For each large plane, how far the readings lie before it, in units of their noise."""
        points, rng = self.rays * self.ranges[..., None], np.random.default_rng(0)
        noise = _NOISE + _NOISE_GROWTH * self.ranges**2
        valid = np.flatnonzero(self.ranges)
        if len(valid) < _SAMPLES / 10:
            return []
        chosen = rng.choice(valid, _SAMPLES)
        left, slack = points.reshape(-1, 3)[chosen].astype(float), noise.ravel()[chosen]
        heights: list[np.ndarray] = []
        while len(heights) < _PLANES and len(left) > _LARGE * _SAMPLES:
            a, b, c = left[rng.integers(len(left), size=(3, _TRIALS))]
            normals = np.cross(b - a, c - a) + 1e-12
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            agree = np.abs(normals @ left.T - (normals * a).sum(axis=1)[:, None]) < slack
            on = agree[agree.sum(axis=1).argmax()]
            for _ in range(3):
                middle = left[on].mean(axis=0)
                normal = np.linalg.eigh((left[on] - middle).T @ (left[on] - middle))[1][:, 0]
                on = np.abs((left - middle) @ normal) < slack
            if np.count_nonzero(on) < _LARGE * _SAMPLES:
                break
            normal *= -np.sign(normal @ middle)
            heights.append((points @ normal.astype(np.float32) - float(normal @ middle)) / noise)
            off = np.abs((left - middle) @ normal) > 2 * slack
            left, slack = left[off], slack[off]
        return heights

    @cached_property
    def smooth(self) -> np.ndarray:
        """The readings that lie at no jump in depth."""
        square, valid = np.ones((3, 3), np.uint8), self.ranges > 0
        nearest = cv2.erode(np.where(valid, self.ranges, np.float32(np.inf)), square)
        return valid & (cv2.dilate(self.ranges, square) - nearest < 2 * _JUMP * self.ranges)

    def thing_under(self, seed: np.ndarray) -> np.ndarray | None:
        """The thing that holds most of the seed, or None if that lies flat on its backdrop."""
        # Depth has holes on what is shiny or dark, so the readings next to the seed speak for it.
        if not (seed & self.smooth).any():
            seed = grown(seed, 2 * _RAGGED * max(seed.shape))
        if not (seed := seed & self.smooth).any():
            return None
        # No point of a convex thing lies before one of its own faces.
        behind = [each for each in self.heights if np.median(each[seed]) > 1.5]
        body = part_under(self._clear_of(behind), seed)
        if not body.any() or rim_contact(grown(body, _RAGGED * max(seed.shape))) > _CUT_OFF:
            return None
        return body if self._stands_out(body, behind) else None

    def things(self) -> list[np.ndarray]:
        """All that stands before the planes that reach the picture's rim, largest first."""
        behind = [each for each in self.heights if self._is_backdrop(each)]
        return [
            body
            for body in parts(self._clear_of(behind))
            if np.count_nonzero(body) > 0.003 * body.size
            and rim_contact(grown(body, _RAGGED * max(body.shape))) < _CUT_OFF
            and self._stands_out(body, behind)
        ]

    def outlined(self, body: np.ndarray) -> np.ndarray:
        """A thing's pixels: depth's ragged outline is moved onto colour's, and an arm left out."""
        band = _RAGGED * max(body.shape)
        # Holes in depth are a part of the thing, but not the gaps that show what lies behind it.
        body = body | (filled(grown(grown(body, 2), -2)) & ~grown(self.smooth & ~body, 1))
        core, possible = grown(body, -band), grown(body, 1.5 * band)
        if rim_contact(grown(body, band)):
            thickest = cv2.distanceTransform(np.pad(body, 1).astype(np.uint8), cv2.DIST_L2, 5).max()
            held = grown(grown(np.pad(body, 1), -0.7 * thickest), 1.1 * thickest)[1:-1, 1:-1]
            if not rim_contact(held & grown(body, band)):
                body, possible = body & held, possible & held
                core = grown(body, -0.6 * thickest)
        mask = part_under(cut_out(self.pixels, core, grown(body, 1), possible), body)
        return mask if np.count_nonzero(mask) > np.count_nonzero(body) / 2 else body

    def _clear_of(self, heights: list[np.ndarray]) -> np.ndarray:
        clear = np.all([self.smooth, *(each > 1 for each in heights)], axis=0)
        return grown(grown(clear, -2), 2) & clear

    def _is_backdrop(self, heights: np.ndarray) -> bool:
        plane = parts((np.abs(heights) < 1) & self.smooth)
        return bool(plane) and rim_contact(grown(plane[0], 3 * _RAGGED * max(heights.shape))) > 0.7

    def _stands_out(self, body: np.ndarray, behind: list[np.ndarray]) -> bool:
        """Whether it is more than a ripple in a plane."""
        size = math.sqrt(np.count_nonzero(body))
        return size > 12 and all(np.quantile(each[body], 0.9) > 2 for each in behind)
