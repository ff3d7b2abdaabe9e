"""Cans and bottles, by their diameter: from the flat label, or from one photo."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from ...api.errors import ObjrecError
from ...geometry.camera import Camera
from ...geometry.homography import transform
from ...geometry.mesh import wall, wrapped
from ...geometry.transforms import apply, inverse, looking_at, rigid, turn_onto, unit
from ...model.depth_map import ALONE
from ...model.view import Deviations, View
from ..capture import Capture
from .can_rims import best_stance
from .views import depth_map_of, measured_view, moved, views_around

OVERLAP = 1.15  # a label may be so much longer than the way round, for its glue
LABEL_ERROR, PHOTO_ERROR = 0.002, 0.008  # of the diameter, in the shape
PHOTO_SCALE_ERROR = 0.012  # of its print, as the rims tell the camera's distance only roughly
UNCLEAR = (
    "Its rims do not show clearly, so its pose is unsure. A photo from level with it would help."
)
WHOLE = 0.98  # of the fitted can, that the mark must hold
DEPTH_SLACK = 0.15  # the share by which depth may differ from what the diameter implies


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
    mesh = wrapped(label[:, spare : columns - spare, :3], diameter, min(width, way_round))
    front, *others = views_around(mesh, LABEL_ERROR * diameter)
    # The taught picture is the label, where it touches the plane of the front.
    surface = depth_map_of(front)
    touching = [
        [pixel, 0, pixel * (1 - columns) / 2],
        [0, -pixel, pixel * (rows - 1) / 2],
        [0, 0, 0],
        [0, 0, 1],
    ]
    rays = inverse(surface.object_from_camera)[:3] @ touching
    shape = replace(front.shape, face_from_taught=np.linalg.solve(surface.rays_from_face, rays))
    box = box_of(diameter, -rows * pixel / 2, rows * pixel / 2)
    return Capture([View(shape, front.picture), *others], "can", box=box)


def box_of(diameter: float, bottom: float, top: float) -> np.ndarray:
    return np.array([[-diameter / 2, bottom, -diameter], [diameter / 2, top, 0]])


def from_photo(
    picture: np.ndarray,
    marked: np.ndarray,
    at_sides: bool,
    diameter: float,
    camera: Camera | None,
    depth: np.ndarray | None,
    mask: np.ndarray | None = None,
) -> Capture:
    """`marked` are the corners of a box around the can, or `at_sides` the ends of its sides."""
    lens = camera or _long_lens(marked)
    rays = np.column_stack([transform(lens.inverse, lens.undistort(marked)), np.ones(4)])
    turn = turn_onto(unit(unit(rays).sum(axis=0)), np.array([0.0, 0.0, 1.0]))
    down = turn @ (rays[2:] - rays[:2]).sum(axis=0)
    turn = cv2.Rodrigues(np.array([0, 0, math.atan2(down[0], down[1])]))[0] @ turn
    corners = np.abs(cv2.convertPointsFromHomogeneous(rays @ turn.T)[:, 0])
    half = np.array([corners[:, 0].max(), corners[:, 1].mean()])

    shown = (
        picture
        if mask is None
        else np.dstack([np.atleast_3d(picture)[..., :3], mask * np.uint8(255)])
    )
    distance, pitch, zoom, ends, doubt = best_stance(
        shown, lens, turn, half, at_sides, camera is not None
    )
    if camera is None:
        lens = Camera(lens.matrix @ np.diag([zoom, zoom, 1]))

    # The origin is where the line of sight through the marks' centre meets the can.
    origin = np.array([0, math.tan(pitch), 1]) * diameter / 2
    eye = np.array([0, math.sin(pitch), math.cos(pitch)]) * distance * diameter
    pose = rigid(turn.T, (0, 0, 0)) @ looking_at(-origin, eye - origin)
    top, bottom = ends * diameter - origin[1]
    box, depth = box_of(diameter, bottom, top), depth if camera else None
    if mask is not None:
        _check_whole(mask, _depth_of_can(pose, diameter, bottom, top, lens, picture.shape[1::-1]))
    error = max(PHOTO_ERROR, doubt / 2)
    capture = at_pose(picture, pose, box, lens, depth, mask, PHOTO_SCALE_ERROR, error)
    return replace(capture, notes=(UNCLEAR,) * (doubt > math.radians(5)))


def at_pose(
    picture: np.ndarray,
    pose: np.ndarray,
    box: np.ndarray,
    lens: Camera,
    depth: np.ndarray | None = None,
    mask: np.ndarray | None = None,
    scale_error: float = 0.0,
    error: float = PHOTO_ERROR,
) -> Capture:
    """The side of a can that fills this box, and has this pose in the picture."""
    diameter = float(box[1, 0] - box[0, 0])
    surface = _depth_of_can(pose, diameter, box[0, 1], box[1, 1], lens, picture.shape[1::-1])
    surface = surface if mask is None else surface * mask
    if not surface.any():
        raise ObjrecError("That pose puts the can outside the picture.")
    if depth is not None:
        _check_diameter(diameter, surface, depth)
    view = measured_view(picture, surface, surface > 0, lens, error * diameter, ALONE, 0.4)
    view = View(replace(view.shape, deviations=Deviations(size=scale_error)), view.picture)
    return Capture([moved(view, inverse(pose))], "can", pose, box=box)


def _long_lens(marked: np.ndarray) -> Camera:
    """A camera to start from; the rims then show how near the real one was."""
    (x, y), focal = marked.mean(axis=0), 5 * math.dist(marked[0], marked[1])
    return Camera([[focal, 0, x], [0, focal, y], [0, 0, 1]])


def _depth_of_can(
    pose: np.ndarray,
    diameter: float,
    bottom: float,
    top: float,
    lens: Camera,
    size: tuple[int, ...],
) -> np.ndarray:
    """The depth of the can's side in the picture, and 0 beside it."""
    mesh = wall(diameter, bottom, top)
    ideal = cv2.convertPointsFromHomogeneous(apply(lens.matrix @ pose[:3], mesh.vertices))[:, 0]
    zoom = 400 / np.ptp(ideal, axis=0).max()
    small_from_ideal = np.diag([zoom, zoom, 1])
    small_from_ideal[:2, 2] = 2 - zoom * ideal.min(axis=0)
    nearness = mesh.rasterised(small_from_ideal @ lens.matrix @ pose[:3], (404, 404)).nearness
    depth = np.divide(1, nearness, out=nearness, where=nearness > 0)
    if not lens.distorts:
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(depth, small_from_ideal[:2], size, flags=flags)
    places = transform(small_from_ideal, lens.undistort(np.indices(size, np.float32).T))
    return cv2.remap(depth, places, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]


def _check_whole(mask: np.ndarray, side: np.ndarray) -> None:
    """By colour, the can's width gives the scale. One that is cut off has no can's outline."""
    hull = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))
    filled = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, 1)
    if np.count_nonzero(filled[side > 0]) < WHOLE * np.count_nonzero(side):
        raise ObjrecError(
            "The marked outline is not that of a whole can; a part may be hidden. Show its full "
            "width, or give depth."
        )


def _check_diameter(diameter: float, expected: np.ndarray, depth: np.ndarray) -> None:
    both = (expected > 0) & (depth > 0) & (depth < np.inf)
    ratio = float(np.median(depth[both] / expected[both])) if both.sum() > 100 else 1.0
    if abs(math.log(ratio)) > DEPTH_SLACK:
        raise ObjrecError(
            f"Depth measures the marked can as {diameter * ratio:.3f} m across, not "
            f"{diameter:.3f} m. Check the diameter and the marks, and that depth is in metres."
        )
