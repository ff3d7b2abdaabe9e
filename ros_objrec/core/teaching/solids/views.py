"""Views of a solid: cut from a picture with depth, or rendered from a mesh."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from ...geometry.camera import Camera
from ...geometry.homography import through, transform
from ...geometry.mesh import Mesh, PrintedMesh
from ...geometry.transforms import apply, framing, inverse, looking_at, rigid
from ...imaging.pyramid import nearest_within
from ...model.depth_map import AMID_OTHERS, DepthMap
from ...model.view import FaceShape, View

RESOLUTION = 300  # pixels across the root of a view's area, at most
DISTANCE = 3.0  # of a mesh's diagonal
# Elevations in degrees, and how many views go round at each. No direction is 30 degrees from all.
RINGS = ((0, 12), (45, 6), (-45, 6), (89.9, 1), (-89.9, 1))
SLIVER = 0.15  # of the largest view's area; an open mesh shows no more from some sides
GRID_SIZE = 64  # cells of a depth map, across the root of its view's area
PAD = 8  # cells by which the depth map goes on around the view


def moved(view: View, new_from_old: np.ndarray) -> View:
    """The view in another object frame."""
    return View(replace(view.shape, depth_map=depth_map_of(view).moved(new_from_old)), view.picture)


def depth_map_of(view: View) -> DepthMap:
    assert view.shape.depth_map is not None
    return view.shape.depth_map


def measured_view(
    picture: np.ndarray,
    depth: np.ndarray,
    mask: np.ndarray,
    camera: Camera,
    error: float,
    reach: float,
    blur: float,
) -> View:
    """What the mask marks, as a camera would see it that looked straight at it.

    Its object frame is the lens frame. `blur` is in cells of the surface.
    """
    contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    focal = float(camera.matrix[:2, :2].max())
    turn, matrix, size = _framed(camera.rays(np.vstack(contours)[:, 0].astype(float)), focal)
    ideal_from_view = camera.matrix @ turn.T @ np.linalg.inv(matrix)
    grid = np.ascontiguousarray(np.indices(size, np.float32).T)
    pixels = camera.distort(transform(ideal_from_view, grid))
    source, places = picture if picture.ndim == 2 else picture[..., :3], pixels
    if (shrink := matrix[0, 0] / focal) < 0.7:
        source = cv2.resize(source, None, None, shrink, shrink, cv2.INTER_AREA)
        places = (pixels + 0.5) * np.float32(shrink) - 0.5
    colours = cv2.remap(source, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    colours = cv2.cvtColor(colours, cv2.COLOR_GRAY2BGR) if colours.ndim == 2 else colours
    inside = cv2.remap(mask.view(np.uint8) * np.uint8(255), pixels, None, cv2.INTER_LINEAR) > 127  # type: ignore[call-overload]
    readings = cv2.remap(depth.astype(np.float32, copy=False), pixels, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]
    readings = readings * inside / (grid @ ideal_from_view[2, :2] + ideal_from_view[2, 2])
    view = _view(colours, readings, inside, matrix, rigid(turn.T, (0, 0, 0)), error, reach, blur)
    face_from_ideal = view.shape.face_from_taught @ np.linalg.inv(ideal_from_view)
    corners = camera.distort(transform(np.linalg.inv(face_from_ideal), view.shape.corners))
    shape = replace(view.shape, face_from_taught=through(corners, view.shape.corners))
    return View(shape, view.picture)


def views_around(mesh: PrintedMesh, error: float) -> list[View]:
    """The mesh from all sides that show something of it, the front first."""
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    centre, diagonal = (low + high) / 2, math.dist(low, high)
    mesh, views = mesh.for_pixels_of(0.5 * diagonal / RESOLUTION), []
    faces, normals = mesh.mesh.faces, mesh.mesh.normals
    for degrees, count in RINGS:
        rise = math.radians(degrees)
        for turn in 2 * np.pi * (np.arange(count) + (degrees < 0) / 2) / count:
            way = np.array([math.sin(turn), math.tan(rise), math.cos(turn)]) * math.cos(rise)
            pose = looking_at(centre, centre + way * DISTANCE * diagonal)
            points = apply(pose, mesh.vertices)
            facing = faces[(normals @ pose[:3, :3].T * points[faces[:, 0]]).sum(axis=1) < 0]
            if not len(facing):
                continue
            turned, matrix, size = _framed(
                points[np.bincount(facing.ravel(), None, len(points)) > 0], np.inf
            )
            pose = rigid(turned, (0, 0, 0)) @ pose
            picture, depth = mesh.rendered(matrix @ pose[:3], size)
            if area := np.count_nonzero(depth) / matrix[0, 0] ** 2:
                view = _view(
                    picture, depth, depth > 0, matrix, inverse(pose), error, AMID_OTHERS, 0.4
                )
                views.append((area, view))
    return [view for area, view in views if area > SLIVER * max(each for each, _ in views)]


def mesh_of(view: View) -> PrintedMesh:
    """The view's own surface, printed with its picture."""
    seen = depth_map_of(view)
    inside = seen.inside[::2, ::2]
    places = transform(
        seen.face_from_grid, 2 * np.indices(inside.shape[::-1], float).T.reshape(-1, 2)
    )
    step = inside.shape[1]
    faces = (np.flatnonzero(inside)[:, None] + [0, step, step + 1, 0, step + 1, 1]).reshape(-1, 3)
    mesh = Mesh.of(seen.points(places), faces[inside.take(faces).all(axis=1)])
    return PrintedMesh(mesh, places / (2 * view.shape.half_extent) + 0.5, view.picture[..., :3])


def _framed(points: np.ndarray, focal: float) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
    """The turn, matrix and size of a camera whose picture these points (N, 3) fill."""
    turn, low, high = framing(points)
    extent = high - low
    focal = min(focal, RESOLUTION / math.sqrt(extent.prod()), 4 * RESOLUTION / extent.max())
    columns, rows = np.maximum(np.ceil(extent * focal), 8).astype(int).tolist()
    matrix = np.array(
        [[focal, 0, -0.5 - focal * low[0]], [0, focal, -0.5 - focal * low[1]], [0, 0, 1]]
    )
    return turn, matrix, (columns, rows)


def _view(
    picture: np.ndarray,
    depth: np.ndarray,
    inside: np.ndarray,
    matrix: np.ndarray,
    object_from_camera: np.ndarray,
    error: float,
    reach: float,
    blur: float,
) -> View:
    """Its `face_from_taught` starts from the pixels of this picture."""
    rows, columns = depth.shape
    shape = FaceShape("front", columns / rows, np.eye(3))
    face_from_pixels, cells = shape.face_from_pixels(columns, rows), shape.resolution(GRID_SIZE)
    face_from_grid = shape.face_from_pixels(*cells, PAD)
    pixels_from_fine = np.linalg.solve(face_from_pixels, face_from_grid) @ _GRID_FROM_FINE
    fine_size = (2 * (cells[0] + 2 * PAD), 2 * (cells[1] + 2 * PAD))
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    grid = _smoothed(cv2.warpAffine(depth, pixels_from_fine[:2], fine_size, flags=flags), blur)
    alpha = inside.view(np.uint8) * np.uint8(255)
    marked = np.pad(cv2.resize(alpha, cells, interpolation=cv2.INTER_AREA), PAD)
    grid[marked < 0.5 * marked.max()] *= -1
    rays_from_face = np.linalg.inv(face_from_pixels @ matrix)
    seen = DepthMap(grid, face_from_grid, rays_from_face, object_from_camera, error, reach)
    shape = FaceShape("front", shape.aspect, face_from_pixels, depth_map=seen)
    return View(shape, np.dstack([_bled(picture, inside), alpha]))


_GRID_FROM_FINE = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])


def _bled(picture: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The rim's colours go on outside, so that shrinking mixes no backdrop into the object."""
    small = inside[::2, ::2]
    if not small.any():
        return picture
    bled = picture[::2, ::2].reshape(-1, 3).take(nearest_within(small), axis=0)
    bled = cv2.resize(bled, picture.shape[1::-1])
    return cv2.copyTo(picture, inside.view(np.uint8), bled)


def _smoothed(depth: np.ndarray, blur: float) -> np.ndarray:
    """Depth at half the resolution, by a plane through the readings around each pixel.

    A plain blur would bend a slope where it meets the rim. Zeros are holes, which are filled.
    """
    y, x = np.indices(depth.shape, float)
    known = (depth > 0) * 1.0
    nearness = known / np.maximum(depth, 1e-6)  # planes are linear in it
    terms = [known * each for each in (x, y, x * x, x * y, y * y)]
    moments = cv2.merge([known, *terms, nearness, nearness * x, nearness * y])
    size = (depth.shape[1] // 2, depth.shape[0] // 2)
    moments = cv2.resize(moments, size, interpolation=cv2.INTER_AREA)
    near = cv2.GaussianBlur(moments, (0, 0), blur, borderType=cv2.BORDER_CONSTANT)
    wide = cv2.blur(cv2.blur(near, (7, 7)), (7, 7))
    moments = near + 1e-3 * wide + 1e-7 * moments.mean(axis=(0, 1))
    _, mx, my, xx, xy, yy, mean, nx, ny = cv2.split(moments / moments[..., :1])
    xx, xy, yy = xx - mx * mx + 0.05, xy - mx * my, yy - my * my + 0.05
    nx, ny, determinant = nx - mean * mx, ny - mean * my, xx * yy - xy * xy
    y, x = 2 * np.indices(size[::-1]) + 0.5
    # A slope is carried on only for a little way.
    dx, dy = (x - mx).clip(-6, 6), (y - my).clip(-6, 6)
    fitted = mean + ((yy * nx - xy * ny) * dx + (xx * ny - xy * nx) * dy) / determinant
    return (1 / fitted.clip(mean / 1.2, mean * 1.2)).astype(np.float32)
