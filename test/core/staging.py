"""The demo's photographs placed in frames, with their true corners."""

import cv2
import numpy as np

from demo.scene import photo
from ros_objrec.core import Camera, Recognizer
from ros_objrec.core.geometry.homography import transform
from ros_objrec.core.teaching import simulation

MATRIX = np.array([[600.0, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])
CAMERA = Camera(MATRIX)
OBJECTS = ("astronaut", "coffee", "cat")


def colour(name):
    picture = photo(name)
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture


def taught(pictures=None, **options):
    recognizer = Recognizer(**options)
    for name, picture in (pictures or {name: colour(name) for name in OBJECTS}).items():
        recognizer.learn(name, picture, width=0.2, margins="keep")
    return recognizer


def wall(size=(640, 480), name="cameraman"):
    return cv2.resize(colour(name), size)


def put(frame, picture, centre=(320, 240), size=200, tilt=20, axis=30, roll=10):
    """The frame with the picture in it, and the picture's corners. Angles are in degrees."""
    pose = simulation.face_pose(MATRIX, np.array(centre), size, *np.radians([tilt, axis, roll]))
    frame_from_face = MATRIX @ pose[:3, [0, 1, 3]]
    corners = transform(frame_from_face, simulation.shape_of(picture).corners)
    return simulation.paste(frame, picture, frame_from_face), corners


def shot(frame, seed=0, **conditions):
    return simulation.degrade(frame, np.random.default_rng(seed), **conditions)


def labelled(word, ink=(40, 40, 200)):
    """One product in variants that differ only in a panel."""
    picture = colour("astronaut").copy()
    rows, columns = picture.shape[:2]
    panel = np.full((100, 300, 3), ink, np.uint8)
    cv2.putText(panel, word, (15, 80), cv2.FONT_HERSHEY_DUPLEX, 2.8, (255, 255, 255), 8)
    area = picture[rows * 3 // 4 : rows * 19 // 20, columns // 4 : columns * 3 // 4]
    area[:] = cv2.resize(panel, area.shape[1::-1], interpolation=cv2.INTER_AREA)
    return picture


def miss(found, corners):
    """The mean distance in pixels between a detection's corners and the true ones."""
    return np.linalg.norm(found.corners - corners, axis=1).mean()
