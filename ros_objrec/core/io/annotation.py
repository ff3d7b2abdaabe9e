"""Detections drawn on their frame."""

from __future__ import annotations

import unicodedata
import zlib
from collections.abc import Iterable

import cv2
import numpy as np

from ..api.records import Detection, Pose, Size
from ..geometry.camera import Camera
from .images import check_image

_PALETTE = ((0, 215, 255), (255, 200, 0), (255, 120, 255), (120, 255, 120), (70, 160, 255))
_NEAR = (60, 60, 255)
_AXIS_COLOURS = ((0, 0, 255), (0, 200, 0), (255, 60, 0))  # x red, y green, z blue, as in RViz
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4
_FAR = 1e6  # pixels; further points would overflow OpenCV's fixed-point coordinates
# Edges join corners one bit apart.
_BOX = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0.5, -0.5)])
_BOX_EDGES = np.array([(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit])


def draw_detections(
    frame: np.ndarray, detections: Iterable[Detection], camera: Camera | None = None
) -> np.ndarray:
    """A BGR copy of the frame with each outline, name and score, and each pose's axes and box."""
    frame = check_image(frame)
    canvas = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame[..., :3].copy()
    pen = max(1, round(max(canvas.shape) / 900))
    detections = list(detections)
    for found in detections:
        _draw_line(canvas, np.vstack([found.outline, found.outline[:1]]), _colour(found), 2 * pen)
        for polygon in found.differences:
            _draw_line(canvas, np.vstack([polygon, polygon[:1]]), _NEAR, pen)
        if camera is not None and found.pose is not None and found.size is not None:
            _draw_pose(canvas, found.pose, found.size, found, camera, pen)
    for found in detections:  # last, so that no neighbour's outline crosses a label
        _draw_label(canvas, found, pen)
    return canvas


def _colour(found: Detection) -> tuple[int, int, int]:
    return _NEAR if found.near else _PALETTE[zlib.crc32(found.name.encode()) % len(_PALETTE)]


def _draw_line(canvas: np.ndarray, points: np.ndarray, colour: tuple[int, ...], pen: int) -> None:
    if (np.abs(points) < _FAR).all():
        fixed = np.round(points * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(canvas, [fixed], False, colour, pen, cv2.LINE_AA, _SUBPIXEL_BITS)


def _draw_pose(
    canvas: np.ndarray, pose: Pose, size: Size, found: Detection, camera: Camera, pen: int
) -> None:
    def draw_edge(start: np.ndarray, end: np.ndarray, colour: tuple[int, ...], pen: int) -> None:
        # Several points an edge, since a lens bends it.
        points = np.linspace(start, end, 8) @ pose.matrix[:3, :3].T + pose.matrix[:3, 3]
        if (points[:, 2] > 0).all():
            _draw_line(canvas, camera.project(points), colour, pen)

    if size.thickness:
        for start, end in (_BOX * size + found.centre)[_BOX_EDGES]:
            draw_edge(start, end, _colour(found), pen)
    for tip, axis_colour in zip(np.eye(3) * 0.4 * min(size[:2]), _AXIS_COLOURS):
        draw_edge(np.zeros(3), tip, axis_colour, 2 * pen)


def _draw_label(canvas: np.ndarray, found: Detection, pen: int) -> None:
    # OpenCV 4 has only ASCII glyphs: accents are dropped, and other scripts become "?".
    letters = (c for c in unicodedata.normalize("NFKD", found.name) if not unicodedata.combining(c))
    name = "".join(letters).encode("ascii", "replace").decode()[:40]
    track = f" #{found.track_id}" if found.track_id else ""
    doubt = " ambiguous" if found.pose is not None and found.pose.ambiguous else ""
    text, scale = f"{'near ' * found.near}{name}{track} {found.score:.2f}{doubt}", 0.45 * pen
    (width, height), below = cv2.getTextSize(text, _FONT, scale, pen)
    rows, columns = canvas.shape[:2]
    left, top = np.nan_to_num(found.outline).min(axis=0)
    x = int(max(0, min(left, columns - width - 4)))
    y = int(max(height + 2, min(top - below - pen, rows - below)))
    cv2.rectangle(canvas, (x, y - height - 2), (x + width + 4, y + below), _colour(found), -1)
    cv2.putText(canvas, text, (x + 2, y), _FONT, scale, (0, 0, 0), pen, cv2.LINE_AA)
