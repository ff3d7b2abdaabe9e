"""The things that depth shows to stand clear of the table and the walls."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...geometry.camera import Camera
from ...geometry.depth import noise
from ...geometry.plane import fit_plane
from ...model.depth_map import spread
from .edges import shrunk
from .silhouettes import (
    cut_out,
    filled,
    grown,
    part_under,
    parts,
    resized,
    rim_contact,
    seed_at,
    without_specks,
)

_QUICK_SIDE = 320  # pixels
_PLANES = 4  # a table, a floor and two walls
_LARGE = 0.08  # of the readings: the least that a backdrop takes up
_SAMPLES = 3000
_JUMP = 0.012  # of the range: neighbours that differ more lie on different things
_RAGGED = 0.01  # of the picture's long side: how far depth's outlines stray from colour's
_RUNS_OUT = 1.0  # a plane with more `rim_contact` is a table or a wall
_MOST_THINGS, _SPECK = 8, 0.003  # how many are told apart, and their least share of a region
_SPAN = 9  # pixels to each side, over which a crease is measured
_CREASE = 1.2  # of the noise; smoothing has taken out most of that
_TOUCHING = 0.02  # of the range
_ALIKE, _SAME = 0.8, 0.9  # the Bhattacharyya coefficient of two pieces' colours
_SMALL = 0.3  # of a thing's area
_RECTANGULAR = 0.85  # of the rectangle around it; a disc fills 0.79
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_CUT_OFF = 2.0  # a thing with more `rim_contact` is furniture


def standing_at(
    picture: np.ndarray, at: np.ndarray, camera: Camera, depth: np.ndarray
) -> np.ndarray | None:
    """The mask of the thing at a pixel, quickly: at half the resolution, and with no checks."""
    relief = Relief.of(shrunk(picture, _QUICK_SIDE), depth, camera)
    body = relief.thing_under(seed_at(at, picture.shape, relief.ranges.shape))
    return None if body is None else resized(relief.outlined(body), picture.shape)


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
        return cls(pixels, cv2.medianBlur(ranges, 3), camera.rays(places).astype(np.float32))

    @cached_property
    def points(self) -> np.ndarray:
        return self.rays * self.ranges[..., None]

    @cached_property
    def heights(self) -> list[np.ndarray]:
        """For each large plane, how far the readings lie before it, in units of their noise."""
        slack, readings = 2 * noise(self.ranges), self.points[self.ranges > 0]
        left, heights = spread(readings, _SAMPLES), list[np.ndarray]()
        least = _LARGE * max(len(left), _SAMPLES)
        while len(heights) < _PLANES and len(left) > least:
            plane = fit_plane(left, 2 * noise(left[:, 2]), trials=200)
            if plane is None or plane.share * len(left) < least:
                break
            heights.append(plane.heights(self.points).astype(np.float32) / slack)
            left = left[np.abs(plane.heights(left)) > 4 * noise(left[:, 2])]
        return heights

    @cached_property
    def smooth(self) -> np.ndarray:
        """The readings that lie at no jump in depth."""
        square, valid = np.ones((3, 3), np.uint8), self.ranges > 0
        nearest = cv2.erode(np.where(valid, self.ranges, np.float32(np.inf)), square)
        return valid & (cv2.dilate(self.ranges, square) - nearest < 2 * _JUMP * self.ranges)

    @cached_property
    def creases(self) -> np.ndarray:
        """The readings that lie well behind the chord between two near neighbours."""
        weights: np.ndarray = self.smooth.astype(np.float32)
        nearness = cv2.GaussianBlur(weights / np.maximum(self.ranges, 1e-3), (0, 0), 1.2)
        weights = cv2.GaussianBlur(weights, (0, 0), 1.2)
        nearness = np.where(weights > 0.3, nearness / np.maximum(weights, 0.3), np.nan)
        slant = round(_SPAN / math.sqrt(2))
        hollow = np.zeros_like(nearness)
        for shift in ((_SPAN, 0), (0, _SPAN), (slant, slant), (slant, -slant)):
            chord = sum(np.roll(nearness, np.multiply(shift, way), (0, 1)) for way in (1, -1)) / 2
            hollow = np.fmax(hollow, (chord - nearness) * self.ranges**2)
        return hollow > _CREASE * noise(self.ranges)

    def thing_under(self, seed: np.ndarray) -> np.ndarray | None:
        """The thing that holds most of the seed, or None if that lies flat on its backdrop."""
        # Depth has holes on what is shiny or dark, so the readings next to the seed speak for it.
        if not (seed & self.smooth).any():
            seed = grown(seed, 4 * _RAGGED * max(seed.shape)) & self.smooth
            seed &= self.ranges < (1 + 2 * _JUMP) * self.ranges[seed].min(initial=np.inf)
        if not (seed := seed & self.smooth).any():
            return None
        if any(plane[seed].mean() > 0.5 for _, plane in self._backdrops):
            return None
        # No point of a convex thing lies before one of its own faces.
        behind = [
            heights
            for heights, plane in self._planes
            if np.median(heights[seed]) > 1.5 and (self._runs_out(plane) or _surrounds(plane, seed))
        ]
        body = self._body(self._clear_of(behind), seed)
        if not body.any() or rim_contact(grown(body, _RAGGED * max(seed.shape))) > _CUT_OFF:
            return None
        return body if self._stands_out(body, behind) else None

    def things_under(self, region: np.ndarray) -> list[np.ndarray]:
        """The things that stand in a region, clear of the planes that reach the picture's rim."""
        pieces = self._pieces(self._clear_of([np.abs(heights) for heights, _ in self._backdrops]))
        counts = np.bincount(pieces[region], minlength=1)[1:]
        things: list[np.ndarray] = []
        for index in np.argsort(-counts)[:_MOST_THINGS]:
            seed = region & (pieces == index + 1)
            known = any((thing & seed).any() for thing in things)
            if counts[index] > _SPECK * np.count_nonzero(region) and not known:
                thing = self.thing_under(seed)
                things += [] if thing is None else [thing]
        return things

    def outlined(self, body: np.ndarray) -> np.ndarray:
        """A thing's pixels: depth's ragged outline is moved onto colour's, and an arm left out."""
        band = _RAGGED * max(body.shape)
        # Holes in depth are a part of the thing, but not the gaps that show what lies behind it.
        body = body | (filled(grown(grown(body, 2), -2)) & ~grown(self.smooth & ~body, 1))
        # Colour decides near the outline, and further out where depth has no readings.
        unread = part_under(body | (grown(body, 4 * band) & ~self.smooth), body)
        # It reaches further too at the thing's foot, where the table is as near as the thing.
        farthest = cv2.dilate(self.ranges * body, np.ones((4 * round(band) + 1,) * 2, np.uint8))
        foot = grown(body, 2 * band) & (self.ranges < (1 + 2 * _JUMP) * farthest)
        core, possible = grown(body, -band), foot | grown(unread, band / 2)
        if rim_contact(grown(body, band)):
            thickest = cv2.distanceTransform(np.pad(body, 1).astype(np.uint8), cv2.DIST_L2, 5).max()
            held = grown(grown(np.pad(body, 1), -0.7 * thickest), 1.1 * thickest)[1:-1, 1:-1]
            if not rim_contact(held & grown(body, band)):
                body, possible = body & held, possible & held
                core = grown(body, -0.6 * thickest)
        mask = part_under(
            cut_out(self.pixels, core, grown(body, 2) | (unread & grown(body, band)), possible),
            body,
        )
        mask = grown(grown(np.pad(mask, 20), 1.5 * band), -1.5 * band + 0.5)[20:-20, 20:-20]
        return mask if np.count_nonzero(mask) > np.count_nonzero(body) / 2 else body

    def rectangle_of(self, body: np.ndarray) -> np.ndarray | None:
        """4x3: the rectangle that a flat thing mostly fills; fingers may hide a corner."""
        points = self.points[body].astype(float)
        if (plane := fit_plane(points, math.inf, trials=1)) is None:
            return None
        middle, axes = plane.point, np.linalg.svd(plane.normal[None])[2].T
        breadth = np.linalg.eigvalsh(np.cov(points.T))[1] ** 0.5
        # A pen is too narrow for its roundness to show.
        if not plane.heights(points).std() < noise(middle[2]) < breadth / 4:
            return None
        rays = self.rays[grown(body, 1)]
        on_plane = rays * (middle @ plane.normal / (rays @ plane.normal))[:, None] - middle
        hull = cv2.convexHull((on_plane @ axes[:, 1:] * 1000).astype(np.float32))
        box = cv2.boxPoints(cv2.minAreaRect(hull))
        if cv2.contourArea(hull) < _RECTANGULAR * cv2.contourArea(box):
            return None
        return middle + box / 1000 @ axes[:, 1:].T

    def _body(self, clear: np.ndarray, seed: np.ndarray) -> np.ndarray:
        """The piece under the seed, and those that belong to it.

        Things that touch meet in a crease, and so do the parts of one thing. A piece that touches
        is taken for a part if one of the two is small, or if they have the same colours.
        """
        pieces = self._pieces(clear)
        held = pieces[seed & (pieces > 0)]
        if not len(held):
            return np.zeros_like(clear)
        body = pieces == np.bincount(held).argmax()
        sizes, refused = np.bincount(pieces.ravel()), [0]
        while True:
            beside = np.unique(pieces[grown(body, 2 * _RAGGED * max(body.shape)) & ~body])
            for label in sorted(set(beside.tolist()) - set(refused), key=lambda each: -sizes[each]):
                piece = pieces == label
                if self._is_part(piece, body):
                    body |= piece
                    break
            else:
                return body

    def _pieces(self, clear: np.ndarray) -> np.ndarray:
        """Labels from 1 for the surfaces between jumps and creases."""
        cores = without_specks(grown(grown(clear & ~self.creases, -1.5), 1.5))
        labels = cv2.connectedComponents(cores.astype(np.uint8), connectivity=4)[1].astype(
            np.float32
        )
        for _ in range(2 * _SPAN):
            labels = np.where(clear & (labels == 0), cv2.dilate(labels, _CROSS), labels)
        return labels.astype(int)

    def _is_part(self, piece: np.ndarray, body: np.ndarray) -> bool:
        reach = 2 * _RAGGED * max(body.shape)
        ours, theirs = (self.points[a & grown(b, reach)] for a, b in ((body, piece), (piece, body)))
        if not (len(ours) and len(theirs)):
            return False
        ours, theirs = (each[:: 1 + len(each) // 400] for each in (ours, theirs))
        gap = np.linalg.norm(ours[:, None] - theirs, axis=2).min()
        alike = np.sqrt(self._colours(piece) * self._colours(body)).sum()
        # The rim of a cup has no readings, so its inside and outside lie well apart.
        if gap > _TOUCHING * ours[0, 2] * (3 if alike > _SAME else 1):
            return False
        smaller, larger = sorted(int(np.count_nonzero(each)) for each in (piece, body))
        return bool(alike > _ALIKE or smaller < _SMALL * larger)

    def _colours(self, mask: np.ndarray) -> np.ndarray:
        """The shares of a mask's colours, with brightness in coarse steps because of shading."""
        lab = cv2.cvtColor(self.pixels, cv2.COLOR_BGR2Lab)
        counts = cv2.calcHist([lab], [0, 1, 2], mask.astype(np.uint8), [3, 14, 14], [0, 256] * 3)
        return counts / counts.sum()

    def _clear_of(self, heights: list[np.ndarray]) -> np.ndarray:
        clear = np.all([self.smooth, *(each > 1 for each in heights)], axis=0)
        return grown(grown(clear, -2), 2) & clear

    @cached_property
    def _planes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The heights above each large plane, and its own pixels."""
        return [
            (heights, plane)
            for heights in self.heights
            for plane in parts((np.abs(heights) < 1.5) & self.smooth)[:1]
        ]

    @cached_property
    def _backdrops(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(heights, plane) for heights, plane in self._planes if self._runs_out(plane)]

    def _runs_out(self, plane: np.ndarray) -> bool:
        return rim_contact(grown(plane, 3 * _RAGGED * max(plane.shape))) > _RUNS_OUT

    def _stands_out(self, body: np.ndarray, behind: list[np.ndarray]) -> bool:
        """Whether it is more than a ripple in a plane."""
        size = math.sqrt(np.count_nonzero(body))
        return size > 12 and all(np.quantile(each[body], 0.9) > 2 for each in behind)


def _surrounds(plane: np.ndarray, seed: np.ndarray) -> bool:
    """Whether a plane lies around a seed, as a tray does, and not beside it."""
    if plane.mean() < 2 * _LARGE:  # a smaller one may be a slice through several things
        return False
    hull = cv2.convexHull(cv2.findNonZero(plane.astype(np.uint8)))
    return cv2.pointPolygonTest(hull, np.argwhere(seed).mean(axis=0)[::-1].tolist(), False) > 0
