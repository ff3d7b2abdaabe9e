"""Closed outlines of any shape, for objects whose straight lines are too few to go by."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.camera import Camera

TURNS = 48  # directions in a signature; half a step is an error that alignment recovers from
ANGLES = np.arange(TURNS) * 2 * np.pi / TURNS
DIRECTIONS = np.stack([np.cos(ANGLES), np.sin(ANGLES)])
MIN_AREA = 80  # pixels
INSET = 2.0  # pixels from an edge to the outline of the area that it encloses, once thickened


@dataclass(frozen=True, eq=False)
class Regions:
    """Areas that edges enclose. Whitening by their moments leaves only a turn unknown."""

    from_unit: np.ndarray  # Nx3x3 affine maps from the whitened shapes
    signatures: np.ndarray  # NxTURNS: how far the whitened shape reaches in each direction

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """NxN: where the second region lies in the first one's whitened plane, as a complex number;
        and the logarithm of their ratio of areas. Length and ratio are affine invariants."""
        offsets = np.linalg.inv(self.from_unit)[:, :2] @ self.from_unit[:, :, 2].T
        areas = np.log(np.abs(np.linalg.det(self.from_unit)))
        return offsets[:, 0] + 1j * offsets[:, 1], areas - areas[:, None]

    def undistorted(self, camera: Camera | None, shrink: int) -> Regions:
        """The regions of a shrunk frame in ideal pixels over `shrink`, to first order."""
        if camera is None or not camera.distorts or not len(self.from_unit):
            return self
        cross = self.from_unit[:, :2] @ [[1, 0, 0], [0, 1, 0], [1, 1, 1]]
        ideal = camera.undistort(shrink * cross.transpose(0, 2, 1).reshape(-1, 2)) / shrink
        from_unit = self.from_unit.copy()
        from_unit[:, :2] = ideal.reshape(-1, 3, 2).transpose(0, 2, 1) @ [
            [1, 0, 0],
            [0, 1, 0],
            [-1, -1, 1],
        ]
        return Regions(from_unit, self.signatures)


def find_regions(edges: np.ndarray, limit: int) -> Regions:
    """The largest compact regions of an edge map."""
    closed = cv2.dilate(edges, np.ones((3, 3), np.uint8))  # Canny leaves gaps at junctions
    contours = cv2.findContours(closed, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = np.array([cv2.contourArea(contour, oriented=True) for contour in contours])
    maps: list[np.ndarray] = []
    signatures = []
    for index in np.argsort(-areas, kind="stable"):  # holes have positive areas
        if areas[index] < MIN_AREA or len(maps) == limit:
            break
        hull = cv2.convexHull(contours[index])  # edges that poke into a region do not change it
        moments = cv2.moments(hull)
        if areas[index] < 0.45 * moments["m00"]:
            continue
        xx, xy, yy, x, y = (
            moments[k] / moments["m00"] for k in ("mu20", "mu11", "mu02", "m10", "m01")
        )
        root = (xx * yy - xy**2) ** 0.5
        shape = np.array([[xx + root, xy], [xy, yy + root]]) / (xx + yy + 2 * root) ** 0.5
        signatures.append(((hull[:, 0] - (x, y)) @ np.linalg.solve(shape, DIRECTIONS)).max(0))
        shape += np.eye(2) * (INSET - 1) / 2  # a whitened shape has a radius of about two
        maps.append(np.array([[*shape[0], x], [*shape[1], y], [0, 0, 1]]))
    return Regions(np.reshape(maps, (-1, 3, 3)), np.reshape(signatures, (-1, TURNS)))
