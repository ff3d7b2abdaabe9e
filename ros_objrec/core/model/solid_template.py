"""A whole solid, drawn as a camera in one place sees it."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.mesh import Mesh
from ..geometry.transforms import apply, framing, inverse, looking_at, rigid, unit
from ..geometry.warp import Rigid, Warp
from ..imaging.pyramid import nearest_within, resized
from .depth_map import spread
from .drawing import Drawing
from .edges import Contour, Edges
from .projector import Projector
from .template import SAMPLES, SHADING, Samples, Template
from .view import FaceShape

SIZE, MARGIN = 100, 3  # pixels of the one drawing, from which all others are resized
REACH = math.radians(10)  # from its own direction, within which a template serves
NEARNESS_STEP = 0.1  # and from its own distance, in the radius over the distance
CONTOUR_POINTS, STROKE_POINTS = 72, 6


class _Master(NamedTuple):
    drawing: Drawing
    normals: np.ndarray  # zero where the shape is unknown
    closed: np.ndarray  # the mask of all faces, seen or not


class SolidTemplate(Template):
    faintest = SHADING

    def __init__(self, mesh: Mesh, projector: Projector, eye: np.ndarray, top_level: int) -> None:
        self._mesh, self._projector, self._eye, self.top_level = mesh, projector, eye, top_level
        pose = looking_at(mesh.middle, eye)
        points = apply(pose, mesh.extremes)
        turn, low, high = framing(points)
        pose, (width, height) = rigid(turn, (0, 0, 0)) @ pose, (high - low).tolist()
        unit_length, (x, y) = math.sqrt(width * height), ((low + high) / 2).tolist()
        rays_from_face = np.array([[unit_length, 0, x], [0, unit_length, y], [0, 0, 1]])
        depth = float(points[:, 2].min() + math.dist(eye, mesh.middle)) / 2
        self.shape = FaceShape("front", width / height, np.eye(3))
        self.face_from_model = np.linalg.solve(rays_from_face, pose[:3])
        self._rays_from_face = inverse(pose)[:3, :3] @ rays_from_face
        self.model_from_face = self._rays_from_face * depth
        self.model_from_face[:, 2] += eye
        self._span = unit_length * depth
        self.error = projector.error / self._span
        self.aside = math.sqrt(
            max(2 - 2 * (projector.directions @ unit(eye - mesh.middle)).max(), 0)
        )

    def suits(self, warp: Warp) -> bool:
        assert isinstance(warp, Rigid)
        own, other = (each - self._mesh.middle for each in (self._eye, warp.eye))
        near = (
            abs(1 / math.hypot(*own) - 1 / math.hypot(*other)) * self._mesh.radius < NEARNESS_STEP
        )
        return near and own @ other > math.cos(REACH) * math.hypot(*own) * math.hypot(*other)

    def draw(self, columns: int, rows: int, margin: int, grey: bool = False) -> Drawing:
        picture, printed, inside, points = (
            each[MARGIN:-MARGIN, MARGIN:-MARGIN] for each in self._master().drawing[:4]
        )
        picture, printed, inside = (resized(e, columns, rows) for e in (picture, printed, inside))
        arrays = [picture, printed, inside, cv2.resize(points, (columns, rows))]
        if margin:
            borders = cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT
            arrays = [
                cv2.copyMakeBorder(each, margin, margin, margin, margin, borders[each.ndim == 2])
                for each in arrays
            ]
        picture, printed, inside, points = arrays
        mapping = self.shape.face_from_pixels(columns, rows, margin)
        if margin:  # along their own rays, at the depth of the rim
            depths = cv2.transform(points, self.face_from_model[2:])
            points = self._along_rays(mapping, depths)
        return Drawing(picture, printed, inside, points, mapping)

    def _along_rays(self, face_from_pixels: np.ndarray, depths: np.ndarray) -> np.ndarray:
        rays = cv2.transform(_pixels(*depths.shape[::-1]), self._rays_from_face @ face_from_pixels)
        return cv2.add(cv2.multiply(rays, cv2.merge([depths] * 3)), (*self._eye.tolist(), 0))  # type: ignore[call-overload]

    @lru_cache(maxsize=48)  # noqa: B019  (bounded, and shared by all objects on purpose)
    def _master(self) -> _Master:
        mesh, (columns, rows) = self._mesh, self.shape.resolution(SIZE)
        mapping = self.shape.face_from_pixels(columns, rows, MARGIN)
        size = columns + 2 * MARGIN, rows + 2 * MARGIN
        _, nearness, faces = mesh.rasterised(cv2.invert(mapping)[1] @ self.face_from_model, size)
        normals, inside = mesh.known_normals.take(faces, axis=0), mesh.known.take(faces)
        nearness = nearness.take(nearest_within(inside)) if inside.any() else nearness + 1
        points, way = self._along_rays(mapping, 1 / nearness), unit(self._eye - mesh.middle)
        colours, printed = self._projector.painted(
            points.reshape(-1, 3), normals.reshape(-1, 3), way, self._span / SIZE
        )
        printed = printed.reshape(inside.shape)
        picture = colours.take(nearest_within(printed), axis=0) if printed.any() else colours
        printed, inside = (each.view(np.uint8) * np.uint8(255) for each in (printed, inside))
        drawing = Drawing(picture.reshape(points.shape), printed, inside, points, mapping)
        return _Master(drawing, normals, faces >= 0)

    @cached_property
    def samples(self) -> Samples:
        drawing, normals, _ = self._master()
        at = spread(np.flatnonzero(drawing.inside), SAMPLES)
        return Samples(*(e.reshape(-1, 3)[at].astype(float) for e in (drawing.points, normals)))

    @property
    def frame(self) -> np.ndarray:
        return self._mesh.middle + self._mesh.radius * np.vstack([np.eye(3), -np.eye(3)]) / 2

    @cached_property
    def outline(self) -> np.ndarray:
        drawing = self._master().drawing
        polygons = cv2.findContours(drawing.inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if not polygons:
            return self.corners
        x, y = cv2.approxPolyDP(max(polygons, key=cv2.contourArea), 0.7, True)[::-1, 0].T
        return drawing.points[y, x].astype(float)

    @cached_property
    def contour(self) -> Contour | None:
        """Its silhouette, where that is the solid's own and not just the end of what was seen."""
        drawing, _, closed = self._master()
        chains = cv2.findContours(closed.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if not chains[0] or not drawing.printed.any():
            return None
        chain = np.vstack(chains[0])[:, 0]
        along = np.arange(CONTOUR_POINTS) * len(chain) // CONTOUR_POINTS
        around = chain.take(along[:, None] + np.arange(-2, 3), axis=0, mode="wrap")
        normals = unit((around[:, 3:] - around[:, :2]).sum(axis=1)[:, ::-1] * (-1.0, 1.0))
        # A chain runs through the middles of the last pixels, and the rim beyond them.
        pixels = around[:, 1:4].mean(axis=1) + normals * np.abs(normals).max(axis=1)[:, None] / 2
        x, y = np.rint(pixels - 3 * normals).clip(0, np.array(closed.shape[::-1]) - 1).astype(int).T
        kept = (drawing.inside[chain[along, 1], chain[along, 0]] & drawing.inside[y, x]) > 0
        if (count := int(np.count_nonzero(kept))) < STROKE_POINTS:
            return None
        rows, columns = np.divmod(
            spread(np.flatnonzero(drawing.printed), CONTOUR_POINTS // 2), closed.shape[1]
        )
        mapping = drawing.face_from_pixels
        edges = Edges(
            pixels[kept] @ mapping[:2, :2] + mapping[:2, 2],
            normals[kept],
            np.array([drawing.picture[y, x][kept]] * 2, np.float32),
            np.ones(count),
            np.ones(count, bool),
            np.arange(count) // STROKE_POINTS,
            np.column_stack([columns, rows]) @ mapping[:2, :2] + mapping[:2, 2],
            drawing.picture[rows, columns].astype(np.float32),
        )
        x, y = chain[along[kept]].T
        depths = drawing.points[y, x] @ self.face_from_model[2, :3] + self.face_from_model[2, 3]
        rays = edges.nudged @ self._rays_from_face[:, :2].T + self._rays_from_face[:, 2]
        nudged, error = (
            self._eye + rays * depths[:, None],
            math.hypot(self.error * (1 + 2 * self.aside), 0.005),
        )
        return Contour(edges, nudged, drawing.points[rows, columns], error)


def _pixels(columns: int, rows: int) -> np.ndarray:
    return _grid(-(-max(columns, rows) // 128) * 128)[:rows, :columns]


@lru_cache(maxsize=4)
def _grid(side: int) -> np.ndarray:
    return np.ascontiguousarray(np.indices((side, side), np.float32).T)
