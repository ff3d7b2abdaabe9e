"""A solid: one mesh, printed by projecting its views onto it. Its points are in metres."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..geometry.mesh import Mesh, sphere
from ..geometry.transforms import apply, framing, inverse, looking_at, rigid, unit
from ..geometry.warp import Rigid, Warp
from ..imaging.pyramid import nearest_within
from ..kernels.raster import paint
from .depth_map import spread
from .drawing import Drawing
from .edges import Contour, Edges
from .patches import level_size
from .picture import Picture
from .template import FIRST_LEVEL, Samples, Template
from .view import FaceShape

TOP_LEVEL = 14  # no shape is known well enough for finer ones
VIEWPOINTS = sphere(500)  # that templates are drawn from; no direction is 7 degrees from all
NEARNESS_STEP = 0.1  # between their distances, in the radius over the distance
MAX_VIEWS = 5  # that print one drawing
# Print is drawn where a view saw it at over this cosine, and this share of the present one.
GRAZING, MAX_STRETCH = 0.2, 0.3
SAMPLES, CONTOUR_POINTS, STROKE_POINTS = 200, 72, 6
_LOOKUP = 16  # cells along each side of a view, in which matches are given their points


class Solid:
    def __init__(self, mesh: Mesh, pictures: Sequence[Picture], others: Sequence[Picture] = ()):
        """The `others` may show another print, and serve only where `pictures` saw nothing."""
        self.mesh, self.pictures, self.views = mesh, tuple(pictures), (*pictures, *others)
        self.maps = [each.shape.depth_map for each in self.views if each.shape.depth_map]
        self.top_level = min(TOP_LEVEL, max(each.top_level for each in pictures))
        self.error = max(each.error for each in self.maps[: len(pictures)])

    @cached_property
    def middle(self) -> np.ndarray:
        return (self.mesh.extremes.min(axis=0) + self.mesh.extremes.max(axis=0)) / 2

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.mesh.extremes - self.middle, axis=1).max())

    @cached_property
    def directions(self) -> np.ndarray:
        """From its middle to the eye of each view."""
        return unit(np.array([each.eye for each in self.maps]) - self.middle)

    def posed(self, camera: Camera, pose: np.ndarray) -> Rigid:
        return Rigid(camera, pose, self.middle, 1.2 * self.radius)

    def template(self, warp: Warp) -> SolidTemplate:
        assert isinstance(warp, Rigid)
        way = warp.eye - self.middle
        nearness = min(self.radius / math.hypot(*way), 0.7) // NEARNESS_STEP
        return self._template(int((VIEWPOINTS @ way).argmax()), nearness)

    @lru_cache(maxsize=256)  # noqa: B019  (bounded, and shared by all objects on purpose)
    def _template(self, viewpoint: int, nearness: float) -> SolidTemplate:
        distance = self.radius / (NEARNESS_STEP * (nearness + 0.5))
        return SolidTemplate(self, self.middle + VIEWPOINTS[viewpoint] * distance)

    def prepare(self) -> None:
        self._lookup, self.directions, self.mesh.normals  # noqa: B018
        for picture in self.pictures:
            picture.colour()

    def points_at(self, views: np.ndarray, places: np.ndarray) -> np.ndarray:
        halves, grids = self._lookup
        cells = (np.column_stack([places.real, places.imag]) / halves[views] + 1) * (_LOOKUP / 2)
        x, y = cells.clip(0, _LOOKUP - 1).astype(int).T
        return grids[views, y, x]

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, np.ndarray]:
        halves = np.array([each.shape.half_extent for each in self.pictures])
        cells = (np.indices((_LOOKUP, _LOOKUP)).T + 0.5) * 2 / _LOOKUP - 1
        grids = [each.points(cells * half) for each, half in zip(self.maps, halves)]
        return halves, np.array(grids, np.float32)


class SolidTemplate(Template):
    """The whole solid, as a camera at `eye` sees it."""

    def __init__(self, solid: Solid, eye: np.ndarray) -> None:
        self._solid, self._eye, self.top_level = solid, eye, solid.top_level
        pose = looking_at(solid.middle, eye)
        points = apply(pose, solid.mesh.extremes)
        turn, low, high = framing(points)
        pose, (width, height) = rigid(turn, (0, 0, 0)) @ pose, (high - low).tolist()
        unit_length, (x, y) = math.sqrt(width * height), ((low + high) / 2).tolist()
        rays_from_face = np.array([[unit_length, 0, x], [0, unit_length, y], [0, 0, 1]])
        depth = float(points[:, 2].min() + math.dist(eye, solid.middle)) / 2
        self.shape = FaceShape("front", width / height, np.eye(3))
        self.face_from_model = np.linalg.solve(rays_from_face, pose[:3])
        self._rays_from_face = inverse(pose)[:3, :3] @ rays_from_face
        self.model_from_face = self._rays_from_face * depth
        self.model_from_face[:, 2] += eye
        self._span = unit_length * depth
        self.error = solid.error / self._span

    def draw(self, columns: int, rows: int, margin: int, grey: bool = False) -> Drawing:
        return self._drawn(columns, rows, margin)[0]

    def _at_level(self, level: int) -> Drawing:
        return self._level(level)[0]

    def _level(self, level: int) -> tuple[Drawing, np.ndarray, np.ndarray]:
        return self._drawn(*self.shape.resolution(level_size(level)), 3)

    @lru_cache(maxsize=16)  # noqa: B019
    def _drawn(
        self, columns: int, rows: int, margin: int
    ) -> tuple[Drawing, np.ndarray, np.ndarray]:
        """With each pixel's normal, and the mask of all faces, seen or not."""
        mesh, mapping = self._solid.mesh, self.shape.face_from_pixels(columns, rows, margin)
        size = columns + 2 * margin, rows + 2 * margin
        _, nearness, faces = mesh.rasterised(cv2.invert(mapping)[1] @ self.face_from_model, size)
        inside = mesh.seen.take(faces) & (faces >= 0)
        nearness = nearness.take(nearest_within(inside)) if inside.any() else nearness + 1
        rays = cv2.transform(_pixels(*size), self._rays_from_face @ mapping)
        points = rays / nearness[..., None] + self._eye.astype(np.float32)
        normals = mesh.normals.take(faces, axis=0)
        picture, printed = self._printed(points, normals, inside, math.sqrt(columns * rows))
        printed, inside = (each.view(np.uint8) * np.uint8(255) for each in (printed, inside))
        return Drawing(picture, printed, inside, points, mapping), normals, faces >= 0

    def _printed(
        self, points: np.ndarray, normals: np.ndarray, inside: np.ndarray, size: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel takes its colour from the view of the nearest direction that saw it well."""
        solid, way = self._solid, unit(self._eye - self._solid.middle)
        points, normals = points.reshape(-1, 3), normals.reshape(-1, 3)
        cosines = normals @ way.astype(np.float32)
        legible = inside.ravel() & (cosines > GRAZING / 2)
        least = np.where(legible, np.maximum(MAX_STRETCH * cosines, GRAZING), np.float32(3))
        colours, likeness = np.zeros((len(points), 3), np.uint8), solid.directions @ way
        own = len(solid.pictures)
        order = [*np.argsort(-likeness[:own])[:MAX_VIEWS], *own + np.argsort(-likeness[own:])[:2]]
        for number in order:
            picture, depth_map = solid.views[number], solid.maps[number]
            level = math.ceil(2 * math.log2(size * depth_map.span / self._span))
            texture = picture.texture(min(max(level, FIRST_LEVEL), 2 * TOP_LEVEL))
            mapping = cv2.invert(picture.shape.face_from_pixels(*texture.shape[1::-1]))[1]
            (sx, _, x), (_, sy, y), _ = (mapping @ depth_map.face_from_grid).tolist()
            slack = 0.03 * depth_map.span + 2 * solid.error
            view = np.array([*depth_map.grid_from_object, [*depth_map.eye, slack], [sx, sy, x, y]])
            waiting = paint(points, normals, least, view, depth_map.depth, texture, colours)
            if waiting < 0.005 * len(points):
                break
        printed = (least == 2).reshape(inside.shape)
        picture = colours.take(nearest_within(printed), axis=0) if printed.any() else colours
        return picture.reshape(*inside.shape, 3), printed

    @cached_property
    def samples(self) -> Samples:
        drawing, normals, _ = self._level(FIRST_LEVEL + 2)
        y, x = spread(np.argwhere(drawing.inside), SAMPLES).T
        return Samples(drawing.points[y, x].astype(float), normals[y, x].astype(float))

    @property
    def frame(self) -> np.ndarray:
        return self._solid.middle + self._solid.radius * np.vstack([np.eye(3), -np.eye(3)]) / 2

    @cached_property
    def outline(self) -> np.ndarray:
        drawing = self.reference()
        polygons = cv2.findContours(drawing.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if not polygons:
            return self.corners
        x, y = cv2.approxPolyDP(max(polygons, key=cv2.contourArea), 0.7, True)[:, 0].T
        places = self.places(drawing.points[y, x]).view(float).reshape(-1, 2)
        clockwise = cv2.contourArea(places.astype(np.float32), oriented=True) > 0
        return drawing.points[y, x][:: 1 if clockwise else -1].astype(float)

    @lru_cache(maxsize=256)  # noqa: B019
    def contour(self, level: int) -> Contour | None:
        """Its silhouette, where that is the solid's own and not just the end of what was seen."""
        drawing, _, closed = self._level(level)
        chains = cv2.findContours(closed.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[
            0
        ]
        if not chains or not drawing.printed.any():
            return None
        chain = np.vstack(chains)[:, 0]
        along = np.linspace(0, len(chain), CONTOUR_POINTS, endpoint=False).astype(int)
        around = chain.take(along[:, None] + np.arange(-2, 3), axis=0, mode="wrap")
        normals = unit((around[:, 3:] - around[:, :2]).sum(axis=1)[:, ::-1] * (-1.0, 1.0))
        # A chain runs through the middles of the last pixels, and the rim beyond them.
        pixels = around[:, 1:4].mean(axis=1) + normals * np.abs(normals).max(axis=1)[:, None] / 2
        last = np.array(closed.shape[::-1]) - 1
        x, y = np.rint(pixels - 2 * normals).clip(0, last).astype(int).T
        kept = (drawing.inside[chain[along, 1], chain[along, 0]] & drawing.inside[y, x]) > 0
        if np.count_nonzero(kept) < STROKE_POINTS:
            return None
        probes = spread(np.argwhere(drawing.printed), CONTOUR_POINTS // 2)
        mapping, count = drawing.face_from_pixels, int(np.count_nonzero(kept))
        edges = Edges(
            pixels[kept] @ mapping[:2, :2] + mapping[:2, 2],
            normals[kept],
            np.tile(drawing.picture[y, x][kept].astype(np.float32), (2, 1, 1)),
            np.ones(count),
            np.ones(count, bool),
            np.arange(count) // STROKE_POINTS,
            probes[:, ::-1] @ mapping[:2, :2] + mapping[:2, 2],
            drawing.picture[probes[:, 0], probes[:, 1]].astype(np.float32),
        )
        x, y = chain[along[kept]].T
        depths = drawing.points[y, x] @ self.face_from_model[2, :3] + self.face_from_model[2, 3]
        rays = edges.nudged @ self._rays_from_face[:, :2].T + self._rays_from_face[:, 2]
        nudged = self._eye + rays * depths[:, None]
        error = math.hypot(self.error, 0.005)
        return Contour(edges, nudged, drawing.points[probes[:, 0], probes[:, 1]], error)


@lru_cache(maxsize=64)
def _pixels(columns: int, rows: int) -> np.ndarray:
    return np.ascontiguousarray(np.indices((columns, rows), np.float32).T)
