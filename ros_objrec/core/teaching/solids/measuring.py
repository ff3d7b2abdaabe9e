"""A solid as one frame with depth shows it, and the frame of reference that it gets."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ...api.errors import ObjrecError
from ...geometry.camera import Camera
from ...geometry.depth import noise
from ...geometry.plane import fit_plane, plane_of_face
from ...geometry.transforms import inverse, rigid, unit
from ...model.depth_map import ALONE
from ...model.view import View
from ..capture import Capture
from .views import depth_map_of, measured_view, moved

BLUR = 1.2  # cells; a depth camera's surface is wavy
SMOOTHED = 0.7  # of its noise, that remains after that
FLAT_SHARE, FLAT_RELIEF = 0.95, 0.02  # so much of a flat thing lies within this share of its span
MEASURED_SHARE = 0.3  # of the mask, that depth must have readings for
RAGGED, ON_THE_TABLE = 0.015, 0.02  # of the picture's long side, and of the table's distance
SMALLEST = 24  # pixels across the root of the mask's area


def seen_view(
    picture: np.ndarray, depth: np.ndarray, mask: np.ndarray, camera: Camera, reach: float = ALONE
) -> View | None:
    """The marked surface in the lens frame, or None if depth shows too little of it."""
    depth = _in_register(depth, mask, camera)
    core = cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    readings = depth[core]  # a sensor's rim is ragged, and half of it is the backdrop
    readings = readings[(readings > 0) & (readings < np.inf)]
    if len(readings) < max(MEASURED_SHARE * np.count_nonzero(mask), SMALLEST**2):
        return None
    near, middle, far = np.percentile(readings[:: len(readings) // 4000 + 1], (5, 50, 90))
    slack = 0.5 * (far - near) + 0.1 * middle * len(readings) ** 0.5 / camera.matrix[0, 0]
    depth = np.where(core & (depth > near - slack) & (depth < far + slack), depth, 0)
    return measured_view(picture, depth, mask, camera, SMOOTHED * noise(middle), reach, BLUR)


def _in_register(depth: np.ndarray, mask: np.ndarray, camera: Camera) -> np.ndarray:
    """Depth is seldom quite in register with colour. Shift it so that the mask holds no table."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    around = [[0.7 * width, 0, left + width / 2], [0, 0.7 * height, top + height / 2], [0, 0, 1]]
    table = plane_of_face(np.where(mask, 0, depth), camera, np.array(around), np.ones(2))
    if table is None:
        return depth
    reach = round(RAGGED * max(mask.shape))
    padded = np.pad(depth, reach)
    readings = padded[top : top + height + 2 * reach, left : left + width + 2 * reach]
    pixels = (
        np.indices(readings.shape[::-1], np.float32).T + np.array([left, top], np.float32) - reach
    )
    shares = readings * (camera.rays(pixels) @ table.normal) / (table.normal @ table.point)
    behind, own = shares > 1 - ON_THE_TABLE, mask[top : top + height, left : left + width]
    standing = ((shares > 0) & ~behind).astype(np.float32) - behind
    held = cv2.matchTemplate(standing, own.astype(np.float32), cv2.TM_CCORR)
    if held.max() < 0.5 * np.count_nonzero(own):  # it lies flat on the table
        return depth
    held -= np.hypot(*(np.indices(held.shape) - reach)) * 0.1 * (width + height)
    x, y = cv2.minMaxLoc(held)[3]
    rim = np.pad(own, reach + 1).view(np.uint8)
    rim = cv2.distanceTransform(rim, cv2.DIST_L2, 3)[1:-1, 1:-1] < reach
    readings[behind & rim] = 0
    return padded[y : y + mask.shape[0], x : x + mask.shape[1]]


def is_flat(view: View) -> bool:
    seen = depth_map_of(view)
    plane = fit_plane(seen.cloud(240)[0], max(FLAT_RELIEF * seen.span, 3 * seen.error))
    return plane is not None and plane.share > FLAT_SHARE


def measured(views: Sequence[View]) -> Capture:
    """Views in the first one's lens frame, as an object whose origin is on the front of its box."""
    points, normals = map(np.vstack, zip(*(depth_map_of(view).cloud(240) for view in views)))
    turn = rigid(
        _axes(points, normals, depth_map_of(views[0]).object_from_camera[:3, 2]), (0, 0, 0)
    )
    low, high = bounding_box([moved(view, turn) for view in views])
    object_from_lens = rigid(turn[:3, :3], -np.append((low + high)[:2] / 2, high[2]))
    if not 0.005 < np.linalg.norm(high - low) < 20:
        raise ObjrecError(
            f"Depth makes the object {np.linalg.norm(high - low):.3g} m long. Give depth in metres."
        )
    return at_pose(views, inverse(object_from_lens))


def at_pose(views: Sequence[View], pose: np.ndarray) -> Capture:
    """Views in a lens frame, of an object that has this pose there."""
    views = [moved(view, inverse(pose)) for view in views]
    return Capture(views, "measured", pose, size_source="depth", box=bounding_box(views))


def bounding_box(views: Sequence[View]) -> np.ndarray:
    """2x3: the least and the greatest coordinates of the views' surfaces, but for stray points."""
    clouds = [(seen.eye, *seen.cloud()) for seen in map(depth_map_of, views)]
    # Depth is unsure where a surface is seen at a grazing angle.
    points = np.vstack([p[(n * unit(eye - p)).sum(axis=1) > 0.25] for eye, p, n in clouds])
    return np.percentile(points, (1, 99), axis=0)


def _axes(points: np.ndarray, normals: np.ndarray, sight: np.ndarray) -> np.ndarray:
    """The rows x, y and z of the tightest box, with z towards the camera and y upwards."""
    best = np.inf, np.eye(3)
    for normal in normals[:: len(normals) // 24]:
        for _ in range(2):
            normal = unit(normals[normals @ normal > 0.96].sum(axis=0))
        tangents = np.linalg.svd(normal[None])[2][1:]
        _, sides, degrees = cv2.minAreaRect((1000 * points @ tangents.T).astype(np.float32))
        first = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]) @ tangents
        # One view shows a shell, whose smallest box is askew; a face that it has is a better guide.
        volume = sides[0] * sides[1] * (np.ptp(points @ normal) + 3e-4 * max(sides))
        cost = volume / np.mean(normals @ normal > 0.96) ** 0.5
        if cost < best[0]:
            best = cost, np.array([first, np.cross(normal, first), normal])
    choices = np.vstack([best[1], -best[1]])
    z = choices[np.argmin(choices @ sight)]
    y = choices[np.argmin(choices[:, 1] + 9 * np.abs(choices @ z))]
    return np.array([np.cross(y, z), y, z])
