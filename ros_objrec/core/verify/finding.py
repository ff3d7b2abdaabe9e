"""The outcomes of verification."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ..geometry.homography import transform
from ..geometry.rigid_warp import RigidWarp
from ..geometry.warp import Warp
from ..model.model import Model
from ..placement import Alignment
from .verdict import DOUBT, Verdict

CONVINCING = 0.85  # a score that leaves no room for a much better placement
OUTCLASSED = 0.6  # a rival with less than this share of the score needs no closer look
_COMPASS = np.array([wave(np.arange(16) * np.pi / 8) for wave in (np.cos, np.sin)])


@dataclass(frozen=True, eq=False)
class Rejection:
    model: Model
    reason: str
    evidence: float = 0.0  # orders rejections by how near they came


@dataclass(frozen=True, eq=False)
class Finding:
    """A model of which the frame shows more than chance would, and the verdict on the rest."""

    model: Model
    warp: Warp
    alignment: Alignment
    doubted: np.ndarray  # Nx2 face points that were compared and did not agree
    verdict: Verdict

    @property
    def name(self) -> str:
        return self.model.info.name

    @property
    def score(self) -> float:
        return self.alignment.score

    @property
    def contradicted(self) -> bool:
        return self.verdict.doubt > DOUBT

    @property
    def floor(self) -> float:
        """The score with which another finding could contest this one's place."""
        sure = self.score > CONVINCING and not self.contradicted
        return self.score * (CONVINCING if sure else OUTCLASSED)

    @cached_property
    def extent(self) -> float:
        """About how many ideal pixels its print explains; less if the rest must be hidden."""
        area = cv2.contourArea(cv2.convexHull(self.supporting.astype(np.float32)))
        return area * self.score * self.verdict.in_view**0.5

    @cached_property
    def supporting(self) -> np.ndarray:
        """The ideal pixels (N, 2) at which it agreed."""
        return self.warp.ideal(self.alignment.support)

    @cached_property
    def bounds(self) -> tuple[int, ...]:
        """The left, top, width and height of the outline, in ideal pixels."""
        shape = self.model.shape
        corners = (self._cloud if shape.surface else self.warp.ideal(shape.corners)).clip(-1e6, 1e6)
        return tuple(cv2.boundingRect(corners.astype(np.float32)))

    def encloses(self, ideal: np.ndarray) -> np.ndarray:
        """Which ideal pixels (N, 2) lie within the outline."""
        if self.model.body is not None:
            inside = (self._sides[2, :, None] > self._sides[:2].T @ ideal.T).all(axis=0)
            return np.asarray(inside)
        inside = np.abs(self.warp.on_face(ideal)) < self.model.shape.half_extent + 0.03
        return inside[:, 0] & inside[:, 1]

    @cached_property
    def _cloud(self) -> np.ndarray:
        """Ideal pixels (N, 2) that reach a solid's silhouette."""
        body, warp = self.model.body, self.warp
        assert body is not None and isinstance(warp, RigidWarp)
        return np.asarray(
            cv2.perspectiveTransform(body.cloud(warp.eye)[None, ::3], warp.ideal_from_object)[0]
        )

    @cached_property
    def _sides(self) -> np.ndarray:
        """(3, S): the normals and reaches of a convex polygon around a solid's surface."""
        reaches = self._cloud @ _COMPASS
        return np.vstack([_COMPASS, reaches.max(axis=0) + 0.03 * np.ptp(reaches, axis=0)])

    def explains(self, ideal: np.ndarray) -> np.ndarray:
        """Which ideal pixels (N, 2) show this object's own surface, and not what covers it."""
        explained = self.encloses(ideal)
        if explained.any():
            within = self.model.shape.half_extent - 0.02  # the rim goes with the cell inside it
            cells = self.verdict.cells_of(self.warp.on_face(ideal[explained]).clip(-within, within))
            explained[explained] = ~self.verdict.covered[cells]
        return explained

    def agrees_at(self, ideal: np.ndarray) -> np.ndarray:
        """Which ideal pixels (N, 2) show its taught print."""
        cells = self.verdict.cells_of(self.warp.on_face(ideal))
        return self.encloses(ideal) & (self.verdict.agreeing[cells] > 0)

    def turned(self, turn: np.ndarray) -> Finding:
        """The same pixels, as another of a symmetric object's equal placements."""
        back, warp, seen = np.linalg.inv(turn), self.warp.after(turn), self.alignment
        anchors, support = transform(back, seen.anchors), transform(back, seen.support)
        alignment = replace(
            seen, ideal_from_face=warp.ideal_from_face, anchors=anchors, support=support
        )
        cells = back @ self.verdict.face_from_cells
        verdict = replace(self.verdict, face_from_cells=cells, glance=None)
        return Finding(self.model, warp, alignment, transform(back, self.doubted), verdict)
