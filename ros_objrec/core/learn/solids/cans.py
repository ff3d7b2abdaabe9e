"""Cans and bottles, by their diameter: from the flat label, or from one photo."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...doubt import Doubt
from ...errors import ObjrecError
from ...geometry.camera import Camera
from ...geometry.homography import transform
from ...geometry.mesh import cylinder, render
from ...geometry.surface import ALONE
from ...geometry.transforms import apply, inverse, looking_at, rigid, turn_onto, unit
from ...pyramid import resample
from ...view import View
from .views import Capture, measured_view, moved, views_around

OVERLAP = 1.15  # a label may be so much longer than the way round, for its glue
LABEL_ERROR, PHOTO_ERROR = 0.002, 0.008  # of the diameter, in the shape
PHOTO_SCALE_ERROR = 0.012  # of its print, as the rims tell the camera's distance only roughly
DEPTH_SLACK = 0.15  # the share by which depth may differ from what the diameter implies
# How photos are taken: the diameter over the distance, and the degrees from above.
NEARNESS, USUAL_NEARNESS = np.linspace(0.04, 0.6, 29), 0.2
PITCHES = np.radians(np.arange(-20.0, 46.0, 2.5))
SEARCHED_WIDTH = 240  # pixels across the can, in the picture in which its rims are looked for
# A rim's middle touches the edge of a crop, and its ends say more of its curve.
_AROUND = np.radians(np.outer((-1, 1), np.linspace(22, 70, 12)).ravel())
_SLIPS = np.linspace(-0.06, 0.06, 31)  # diameters by which a rim may be off the mark


def from_label(label: np.ndarray, width: float, diameter: float) -> Capture:
    """`width` is that of the label when it lies flat."""
    way_round = math.pi * diameter
    if width > OVERLAP * way_round:
        raise ObjrecError(
            f"A label of {width:.3f} m cannot fit a diameter of {diameter:.3f} m, which is "
            f"{way_round:.3f} m round. Check both; a photo of the can needs no width."
        )
    pixel, (rows, columns) = width / label.shape[1], label.shape[:2]
    spare = max(0, round((width - way_round) / pixel / 2))
    mesh = cylinder(label[:, spare : columns - spare, :3], diameter, min(width, way_round))
    front, *others = views_around(mesh, LABEL_ERROR * diameter)
    # The taught picture is the label, where it touches the plane of the front.
    surface = front.shape.surface
    assert surface is not None
    touching = [
        [pixel, 0, pixel * (1 - columns) / 2],
        [0, -pixel, pixel * (rows - 1) / 2],
        [0, 0, 0],
        [0, 0, 1],
    ]
    rays = inverse(surface.object_from_camera)[:3] @ touching
    shape = replace(front.shape, face_from_taught=np.linalg.solve(surface.rays_from_face, rays))
    box = _box(diameter, -rows * pixel / 2, rows * pixel / 2)
    return Capture([View(shape, front.picture), *others], "can", None, box)


def _box(diameter: float, bottom: float, top: float) -> np.ndarray:
    return np.array([[-diameter / 2, bottom, -diameter], [diameter / 2, top, 0]])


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


def from_photo(
    picture: np.ndarray,
    marked: np.ndarray,
    at_sides: bool,
    diameter: float,
    camera: Camera | None,
    depth: np.ndarray | None,
) -> Capture:
    """`marked` are the corners of a box around the can, or `at_sides` the ends of its sides."""
    lens = camera or _long_lens(marked)
    rays = np.column_stack([transform(lens.inverse, lens.undistort(marked)), np.ones(4)])
    turn = turn_onto(unit(unit(rays).sum(axis=0)), np.array([0.0, 0.0, 1.0]))
    down = turn @ (rays[2:] - rays[:2]).sum(axis=0)
    turn = cv2.Rodrigues(np.array([0, 0, math.atan2(down[0], down[1])]))[0] @ turn
    corners = np.abs(cv2.convertPointsFromHomogeneous(rays @ turn.T)[:, 0])
    half = np.array([corners[:, 0].max(), corners[:, 1].mean()])

    edges, pixel = _edges(picture, lens, turn, half), 2 * half[0] / SEARCHED_WIDTH
    nearness, pitches = np.meshgrid(NEARNESS[: 1 if camera else None], PITCHES)
    stances = _stances(1 / nearness.ravel(), pitches.ravel(), half, at_sides, camera is not None)
    merit = _rim_strength(stances, edges, pixel)
    merit -= 0.1 * np.abs(1 / stances.distances - USUAL_NEARNESS) + 0.05 * np.abs(stances.pitches)
    best = int(np.argmax(np.nan_to_num(merit, nan=-np.inf)))
    distance, pitch, zoom = stances.distances[best], stances.pitches[best], stances.zooms[best]
    if camera is None:
        lens = Camera(lens.matrix @ np.diag([zoom, zoom, 1]))

    origin = (
        np.array([0, math.tan(pitch), 1]) * diameter / 2
    )  # where the marks' centre meets the can
    eye = np.array([0, math.sin(pitch), math.cos(pitch)]) * distance * diameter
    pose = rigid(turn.T, (0, 0, 0)) @ looking_at(-origin, eye - origin)
    top, bottom = stances.ends[best] * diameter - origin[1]
    if not top - bottom > 0.1 * diameter:
        raise ObjrecError(
            "The marked can has no height. Mark the can, standing upright, with corners."
        )
    capture = at_pose(picture, pose, _box(diameter, bottom, top), lens, depth if camera else None)
    (view,) = capture.views
    doubt = Doubt(size=PHOTO_SCALE_ERROR)
    return replace(capture, views=[View(replace(view.shape, doubt=doubt), view.picture)])


def at_pose(
    picture: np.ndarray, pose: np.ndarray, box: np.ndarray, lens: Camera, depth: np.ndarray | None
) -> Capture:
    """The side of a can that fills this box, and has this pose in the picture."""
    diameter = float(box[1, 0] - box[0, 0])
    surface = _depth_of_can(pose, diameter, box[0, 1], box[1, 1], lens, picture.shape[1::-1])
    if not surface.any():
        raise ObjrecError("That pose puts the can outside the picture.")
    if depth is not None:
        _check_diameter(diameter, surface, depth)
    view = measured_view(picture, surface, surface > 0, lens, PHOTO_ERROR * diameter, ALONE, 0.4)
    return Capture([moved(view, inverse(pose))], "can", pose, box)


def _long_lens(marked: np.ndarray) -> Camera:
    """A camera to start from; the rims then show how near the real one was."""
    (x, y), focal = marked.mean(axis=0), 5 * math.dist(marked[0], marked[1])
    return Camera([[focal, 0, x], [0, focal, y], [0, 0, 1]])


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
    return stances


def _edges(picture: np.ndarray, lens: Camera, turn: np.ndarray, half: np.ndarray) -> np.ndarray:
    """The steps of colour, along x and y, in a picture of the can upright and centred."""
    pixel = 2 * half[0] / SEARCHED_WIDTH
    columns, rows = (2 * (half / pixel + 0.25 * SEARCHED_WIDTH).astype(int) + 1).tolist()
    rays = (np.indices((columns, rows)).T - (columns // 2, rows // 2)) * pixel
    pixels = lens.distort(transform(lens.matrix @ turn.T, rays))
    shrink = min(1.0, 1 / (pixel * lens.matrix[0, 0]))
    small = cv2.resize(picture, None, None, shrink, shrink, cv2.INTER_AREA)
    upright = resample(small, ((pixels + 0.5) * shrink - 0.5).astype(np.float32))
    steps = [np.abs(cv2.Sobel(upright, cv2.CV_32F, 1 - axis, axis)) for axis in (0, 1)]
    # Every clear step counts alike, and only as far as it stands out from print around it.
    strengths = np.dstack([np.atleast_3d(each).max(axis=2) for each in steps])
    return (
        strengths / (cv2.dilate(strengths, np.ones((5, 5), np.uint8)) + 60)
        - cv2.blur(np.tanh(strengths / 80), (9, 9)) / 2
    )


def _rim_strength(stances: _Stances, edges: np.ndarray, pixel: float) -> np.ndarray:
    """For each camera, the edges that lie where it would show the can's rims and sides."""

    def along(turns: np.ndarray, heights: np.ndarray, axis: int) -> np.ndarray:
        rays = np.stack(np.broadcast_arrays(*stances.project(turns, heights)), axis=-1)
        pixels = (rays / pixel + np.array(edges.shape[1::-1]) // 2).astype(np.float32)
        values = resample(edges[..., axis], pixels.reshape(len(pixels), -1, 2))
        return values.reshape(rays.shape[:-1]).mean(axis=-1)

    heights, around = stances.ends[..., None, None] + _SLIPS[:, None], _AROUND[None, None, None]
    eyes = stances.distances * np.sin(stances.pitches)
    lids = (eyes[:, None] - stances.ends) * (1, -1) > 0  # whose far rim shows
    rims = along(around, heights, 1) + lids[..., None] * along(around + np.pi, heights, 1) / 2
    grazing = np.arccos(0.5 / (stances.distances * np.cos(stances.pitches)))[:, None, None]
    sides = along(
        grazing * [[-1], [1]], np.linspace(stances.ends[:, 0], stances.ends[:, 1], 24).T[:, None], 0
    )
    return (rims - 4 * np.abs(_SLIPS)).max(axis=2).sum(axis=1) + sides.sum(axis=1) / 4


def _depth_of_can(
    pose: np.ndarray,
    diameter: float,
    bottom: float,
    top: float,
    lens: Camera,
    size: tuple[int, ...],
) -> np.ndarray:
    """The depth of the can's side in the picture, and 0 beside it."""
    mesh = cylinder(np.zeros((1, 1, 3), np.uint8), diameter, math.pi * diameter)
    vertices = mesh.vertices.copy()
    vertices[:, 1] = np.where(vertices[:, 1] > 0, top, bottom)
    ideal = cv2.convertPointsFromHomogeneous(apply(lens.matrix @ pose[:3], vertices))[:, 0]
    zoom = 400 / np.ptp(ideal, axis=0).max()
    small_from_ideal = np.diag([zoom, zoom, 1])
    small_from_ideal[:2, 2] = 2 - zoom * ideal.min(axis=0)
    depth = render(
        replace(mesh, vertices=vertices), pose, small_from_ideal @ lens.matrix, (404, 404)
    ).depth
    if not lens.distorts:
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(depth, small_from_ideal[:2], size, flags=flags)
    places = transform(small_from_ideal, lens.undistort(np.indices(size, np.float32).T))
    return cv2.remap(depth, places, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]


def _check_diameter(diameter: float, expected: np.ndarray, depth: np.ndarray) -> None:
    both = (expected > 0) & (depth > 0) & (depth < np.inf)
    ratio = float(np.median(depth[both] / expected[both])) if both.sum() > 100 else 1.0
    if abs(math.log(ratio)) > DEPTH_SLACK:
        raise ObjrecError(
            f"Depth measures the marked can as {diameter * ratio:.3f} m across, not "
            f"{diameter:.3f} m. Check the diameter and the marks, and that depth is in metres."
        )
