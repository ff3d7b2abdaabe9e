"""The outcomes of verification."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry.homography import transform
from ..geometry.warp import Warp
from ..imaging.pyramid import resample
from ..model.model import Model
from ..refine.alignment import Fit
from .ranging import Ranging
from .verdict import NEAR_ODDS, Verdict

CONVINCING = 0.85  # a score that leaves no room for a much better placement
OUTCLASSED = 0.6  # a rival with less than this share of the score needs no closer look
SAME_PLACEMENT = 0.04  # of the size, by which the points of two may lie apart


@dataclass(frozen=True, eq=False)
class Rejection:
    model: Model
    reason: str
    evidence: float = 0.0  # orders rejections by how near they came


@dataclass(frozen=True, eq=False)
class Finding:
    """A model of which the frame shows more than chance would, and the verdict on the rest."""

    model: Model
    fit: Fit
    ranging: Ranging | None
    verdict: Verdict
    scant: bool = False  # a silhouette or a patch of print, without depth, suits other poses too

    @property
    def name(self) -> str:
        return self.model.info.name

    @property
    def warp(self) -> Warp:
        return self.fit.warp

    @property
    def score(self) -> float:
        return self.fit.score

    @property
    def contradicted(self) -> bool:
        return self.verdict.odds > NEAR_ODDS

    @property
    def floor(self) -> float:
        """The score with which another finding could contest this one's place."""
        sure = self.score > CONVINCING and not self.contradicted
        return self.score * (CONVINCING if sure else OUTCLASSED)

    @cached_property
    def extent(self) -> float:
        """About how many ideal pixels it explains."""
        verdict = self.verdict
        share = np.count_nonzero((verdict.agreeing > 0) & verdict.printed) / verdict.printed.size
        return share * self.fit.stretch.size**2 * self.score

    @cached_property
    def supporting(self) -> np.ndarray:
        """The ideal pixels (N, 2) at which it agreed."""
        return self.warp.ideal(self.fit.support)

    @cached_property
    def outline(self) -> np.ndarray:
        """Its silhouette, in ideal pixels."""
        return self.warp.ideal(self.fit.template.outline)

    @cached_property
    def bounds(self) -> tuple[int, ...]:
        """The left, top, width and height of that."""
        return tuple(cv2.boundingRect(self.outline.clip(-1e6, 1e6).astype(np.float32)))

    def differences(self) -> tuple[np.ndarray, ...]:
        """Polygons in ideal pixels around what contradicts it."""
        template, half = self.fit.template, self.fit.template.shape.half_extent
        polygons = (each.clip(-half, half) for each in self.verdict.differences())
        return tuple(self.warp.ideal(template.on_plane(each)) for each in polygons)

    def apart(self, warp: Warp) -> float:
        """How far from here another warp of its model puts it, as a share of its size."""
        points = self.fit.template.frame
        pixels = np.abs(warp.ideal(points) - self.warp.ideal(points)).mean()
        return float(pixels) / max(self.fit.stretch.size, 1)

    def places_at(self, ideal: np.ndarray) -> np.ndarray:
        """Ideal pixels (..., 2) on the plane of its template."""
        return transform(self._face_from_ideal, ideal).clip(-9, 9)

    @cached_property
    def _face_from_ideal(self) -> np.ndarray:
        return cv2.invert(self.fit.template.ideal_from_face(self.warp))[1]

    def grid_at(self, ideal: np.ndarray) -> np.ndarray:
        """An image of ideal pixels on its comparison's grid, with the surface's relief."""
        reference = self.verdict.comparison.reference
        grid_from_face = cv2.invert(reference.face_from_grid)[1]
        aim = transform(grid_from_face, self.places_at(ideal))
        there = self.warp.ideal(resample(reference.points, aim.clip(0, None)))
        within = np.minimum(aim.clip(0, None), np.float32(reference.mask.shape[::-1]) - 1)
        return aim + within - transform(grid_from_face, self.places_at(there))

    def encloses(self, ideal: np.ndarray) -> np.ndarray:
        """Which ideal pixels (N, 2) lie within the outline."""
        places, verdict = self.places_at(ideal), self.verdict
        within = (np.abs(places) < self.fit.template.shape.half_extent + 0.03).all(axis=1)
        near = cv2.dilate(verdict.inside.view(np.uint8), np.ones((3, 3), np.uint8))
        return within & (near[verdict.cells_of(places)] > 0)

    def explains(self, ideal: np.ndarray) -> np.ndarray:
        """Which ideal pixels (N, 2) show this object's own surface, and not what covers it."""
        explained = self.encloses(ideal)
        if explained.any():
            within = self.fit.template.shape.half_extent - 0.02  # the rim goes with its inner cell
            cells = self.verdict.cells_of(self.places_at(ideal[explained]).clip(-within, within))
            explained[explained] = ~self.verdict.covered[cells]
        return explained

    def agrees_at(self, ideal: np.ndarray) -> np.ndarray:
        """Which ideal pixels (N, 2) show its taught print."""
        cells = self.verdict.cells_of(self.places_at(ideal))
        return self.encloses(ideal) & (self.verdict.agreeing[cells] > 0)
