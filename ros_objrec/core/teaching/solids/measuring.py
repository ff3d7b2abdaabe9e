"""A solid as one frame with depth shows it, and the frame of reference that it gets."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ...api.errors import ObjrecError
from ...geometry.camera import Camera
from ...geometry.depth import fit_plane
from ...geometry.homography import transform
from ...geometry.surface import ALONE
from ...geometry.transforms import inverse, rigid, unit
from ...model.view import View
from .views import Capture, measured_view, moved

BLUR = 1.2  # cells; a depth camera's surface is wavy
WAVES = (0.0004, 0.002)  # metres that remain of that: always, and for each square metre of range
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
    return measured_view(picture, depth, mask, camera, WAVES[0] + WAVES[1] * middle**2, reach, BLUR)


def _in_register(depth: np.ndarray, mask: np.ndarray, camera: Camera) -> np.ndarray:
    """Depth is seldom quite in register with colour. Shift it so that the mask holds no table."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    around = [[0.7 * width, 0, left + width / 2], [0, 0.7 * height, top + height / 2], [0, 0, 1]]
    table = fit_plane(np.where(mask, 0, depth), camera, np.array(around), np.ones(2))
    if table is None:
        return depth
    reach = round(RAGGED * max(mask.shape))
    padded = np.pad(depth, reach)
    readings = padded[top : top + height + 2 * reach, left : left + width + 2 * reach]
    pixels = (
        np.indices(readings.shape[::-1], np.float32).T + np.array([left, top], np.float32) - reach
    )
    rays = transform(camera.inverse, camera.undistort(pixels))
    shares = readings * (rays @ table.normal[:2] + table.normal[2]) / (table.normal @ table.point)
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
    surface = view.shape.surface
    assert surface is not None
    points, weights = surface.samples.points, np.ones(len(surface.samples.points))
    tolerance = max(FLAT_RELIEF * surface.span, 3 * surface.error)
    for _ in range(4):
        offsets = points - weights @ points / weights.sum()
        heights = offsets @ np.linalg.eigh((offsets.T * weights) @ offsets)[1][:, 0]
        weights = 1 / (1 + (heights / tolerance) ** 2) ** 2
    return bool(np.mean(np.abs(heights) < tolerance) > FLAT_SHARE)


def measured(views: Sequence[View]) -> Capture:
    """Views in the first one's lens frame, as an object whose origin is on the front of its box."""
    surfaces = [view.shape.surface for view in views if view.shape.surface]
    points = np.vstack([surface.samples.points for surface in surfaces])
    normals = np.vstack([surface.samples.normals for surface in surfaces])
    turn = rigid(_axes(points, normals, surfaces[0].object_from_camera[:3, 2]), (0, 0, 0))
    low, high = bounding_box([moved(view, turn) for view in views])
    object_from_lens = rigid(turn[:3, :3], -np.append((low + high)[:2] / 2, high[2]))
    if not 0.005 < np.linalg.norm(high - low) < 20:
        raise ObjrecError(
            f"Depth makes the object {np.linalg.norm(high - low):.3g} m long. Give depth in metres."
        )
    return Capture(
        [moved(v, object_from_lens) for v in views], "measured", inverse(object_from_lens)
    )


def bounding_box(views: Sequence[View]) -> np.ndarray:
    """2x3: the least and the greatest coordinates of the views' surfaces, but for stray points."""
    surfaces = [view.shape.surface for view in views if view.shape.surface]
    # Depth is unsure where a surface is seen at a grazing angle.
    points = np.vstack([each.grid[each.inside & (each.planes()[1] > 0.25)] for each in surfaces])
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
