"""Drawn objects without texture, and frames that show them at known places."""

import cv2
import numpy as np

from ros_objrec.core.geometry.homography import transform
from ros_objrec.core.model.view import FaceShape, View

MATRIX = np.array([[600.0, 0, 320], [0, 600, 240], [0, 0, 1]])


def blank(columns, rows, colour):
    return np.full((rows, columns, 4), (*colour, 255), np.uint8)


def disk(shutter=(110, 310), slot=150, label=(60, 370), label_top=220):
    picture = blank(420, 400, (60, 40, 35))
    picture[:130, slice(*shutter), :3] = 165
    picture[25:105, slot : slot + 50, :3] = (60, 40, 35)
    picture[label_top:, slice(*label), :3] = (220, 232, 238)
    return picture


def bracket():
    picture = blank(400, 400, (40, 120, 220))
    picture[:250, 160:, 3] = 0
    return picture


def drilled_plate():
    picture = blank(480, 320, (190, 190, 185))
    for x, y, radius in ((80, 80, 40), (390, 90, 55), (150, 230, 30), (330, 240, 25)):
        cv2.circle(picture, (x, y), radius, (30, 30, 30, 255), -1, cv2.LINE_AA)
    return picture


def flange(holes=6):
    picture = blank(401, 401, (60, 160, 60))
    picture[..., 3] = cv2.circle(np.zeros((401, 401), np.uint8), (200, 200), 198, 255, -1)
    cv2.circle(picture, (200, 200), 65, (240, 240, 240, 255), -1, cv2.LINE_AA)
    for angle in np.linspace(0, 2 * np.pi, holes, endpoint=False):
        centre = round(200 + 135 * np.cos(angle)), round(200 + 135 * np.sin(angle))
        cv2.circle(picture, centre, 26, (240, 240, 240, 255), -1, cv2.LINE_AA)
    return picture


def view_of(picture):
    rows, columns = picture.shape[:2]
    face_from_taught = FaceShape("front", columns / rows, np.eye(3)).face_from_pixels(columns, rows)
    return View(FaceShape("front", columns / rows, face_from_taught), picture)


def place(centre=(320, 240), size=200, tilt=0, axis=0, roll=0):
    """The homography from face coordinates to pixels; angles in degrees."""
    tilt, axis, roll = np.radians([tilt, axis, roll])
    rotation = cv2.Rodrigues(tilt * np.array([np.cos(axis), np.sin(axis), 0]))[0]
    rotation = rotation @ cv2.Rodrigues(np.array([0, 0, roll]))[0]
    position = np.linalg.solve(MATRIX, [*centre, 1]) * MATRIX[0, 0] / size
    return MATRIX @ np.column_stack([rotation[:, :2], position])


def random_place(rng, max_tilt=50):
    centre = rng.uniform((240, 200), (400, 280))
    return place(centre, rng.uniform(150, 240), rng.uniform(0, max_tilt), *rng.uniform(0, 360, 2))


def clutter(rng, size=(640, 480)):
    """Overlapping boxes of all colours, like a room full of furniture."""
    canvas = cv2.resize(rng.integers(60, 200, (6, 8, 3), np.uint8), size)
    for _ in range(60):
        box = tuple(rng.uniform(0, size)), tuple(rng.uniform(15, 130, 2)), rng.uniform(0, 90)
        corners = cv2.boxPoints(box).astype(np.int32)
        cv2.fillConvexPoly(canvas, corners, rng.integers(0, 255, 3).tolist(), cv2.LINE_AA)
    return canvas


def paste(canvas, picture, ideal_from_face):
    """Draw a BGRA picture into the canvas, three times supersampled."""
    rows, columns = canvas.shape[:2]
    fine_from_ideal = np.array([[3, 0, 1], [0, 3, 1], [0, 0, 1]])
    homography = fine_from_ideal @ ideal_from_face @ view_of(picture).shape.face_from_taught
    layer = picture.copy()
    layer[..., :3] = picture[..., :3] * (picture[..., 3:] / 255)
    layer = cv2.warpPerspective(layer, homography, (3 * columns, 3 * rows))
    layer = cv2.resize(layer, (columns, rows), interpolation=cv2.INTER_AREA)
    return (canvas * (1 - layer[..., 3:] / 255) + layer[..., :3]).astype(np.uint8)


def expose(canvas, rng):
    soft = cv2.GaussianBlur(canvas.astype(np.float32), (0, 0), 0.7) * rng.uniform(0.6, 1)
    return (soft + rng.normal(0, 2, soft.shape)).clip(0, 255).astype(np.uint8)


def scene(picture, ideal_from_face, rng):
    return expose(paste(clutter(rng), picture, ideal_from_face), rng)


def corner_error(model, corners, truth):
    """The worst corner's distance in pixels, under the symmetry that fits best."""
    turns = [np.eye(3), *model.symmetries]
    true = [transform(truth @ turn, model.shape.corners) for turn in turns]
    return np.linalg.norm(true - corners, axis=2).max(1).min()
