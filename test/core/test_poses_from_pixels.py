"""Rendered frames through the whole recognizer: lenses, boxes and depth."""

import cv2
import numpy as np
import pytest
from alignments import (
    BOX,
    CAMERA,
    FLAT,
    covers,
    degrees_off,
    depth_of,
    error_of,
    ideal_from_face,
    posed,
    shape_of,
    turn,
)
from staging import colour, shot, taught

from ros_objrec.core import Camera, Recognizer, Size
from ros_objrec.core.geometry.homography import transform

FISHEYE = Camera([[260, 0, 322], [0, 260, 238], [0, 0, 1]], [-0.01, 0.02, -0.004, 0], "equidistant")
BARREL = Camera([[450, 0, 322], [0, 450, 238], [0, 0, 1]], [-0.33, 0.11, 0.001, -0.001, -0.015])


def artwork(seed, size=FLAT, face="front"):
    rng, aspect = np.random.default_rng(seed), shape_of(size, face).aspect
    columns, rows = round(400 * aspect**0.5), round(400 / aspect**0.5)
    picture = np.full((rows, columns, 3), 110, np.uint8)
    for reach in np.geomspace(90, 12, 260):
        points = rng.uniform(0, (columns, rows)) + rng.uniform(-reach, reach, (3, 2))
        cv2.fillPoly(
            picture, [points.astype(np.int32)], rng.integers(0, 230, 3).tolist(), cv2.LINE_AA
        )
    return picture


def render(faces, camera=CAMERA):
    """A frame of (picture, pose, size, face) tuples, drawn at three times the resolution."""
    ideal = camera.undistort((np.mgrid[:640, :480].T).astype(np.float32))
    ideal = cv2.resize(ideal, None, fx=3, fy=3)
    frame = np.full((1440, 1920, 3), 90, np.uint8)
    for picture, pose, size, face in faces:
        shape = shape_of(size, face)
        mapping = ideal_from_face(pose, size, shape, camera) @ shape.face_from_pixels(
            *picture.shape[1::-1]
        )
        places = transform(np.linalg.inv(mapping), ideal)
        cv2.remap(picture, places, None, cv2.INTER_LINEAR, frame, cv2.BORDER_TRANSPARENT)
    frame = cv2.resize(frame, (640, 480), interpolation=cv2.INTER_AREA)
    noise = np.random.default_rng(0).normal(0, 2, frame.shape)
    return (cv2.GaussianBlur(frame, (0, 0), 0.6) + noise).clip(0, 255).astype(np.uint8)


def towards(camera, pixel, distance, **angles):
    """A pose on the ray through a pixel, tilted against that ray."""
    ray = camera.inverse @ [*camera.undistort(np.array([pixel], float))[0], 1]
    pose = posed(distance, **angles)
    axis = np.cross([0, 0, 1], ray)
    pose[:3] = turn(*axis / np.linalg.norm(axis) * np.arctan(np.hypot(*ray[:2]))) @ pose[:3]
    return pose


@pytest.fixture(scope="module")
def poster():
    recognizer = Recognizer()
    recognizer.learn("poster", artwork(0), width=FLAT.width)
    return recognizer


@pytest.mark.parametrize("camera", [FISHEYE, BARREL], ids=["fisheye", "barrel"])
@pytest.mark.parametrize("pixel", [(75, 240), (550, 90), (110, 390)])
def test_an_object_near_the_rim_of_a_strong_lens(poster, camera, pixel):
    truth = towards(camera, pixel, camera.matrix[0, 0] / 600, tilt=20, axis=pixel[0], roll=pixel[1])
    (found,) = poster.detect(render([(artwork(0), truth, FLAT, "front")], camera), camera)
    shape = shape_of(FLAT)
    corners = camera.distort(transform(ideal_from_face(truth, FLAT, shape, camera), shape.corners))
    assert np.abs(found.corners - corners).max() < 1
    assert degrees_off(found.pose, truth) < 1
    assert np.linalg.norm(error_of(found.pose, truth)[:3]) < 0.003


def test_the_covariance_holds_under_motion_blur():
    rng, picture = np.random.default_rng(0), cv2.resize(colour("coffee"), (400, 300))
    recognizer, held = taught({"photo": picture}), []
    for seed in range(8):
        truth = posed(rng.uniform(0.45, 0.65), rng.uniform(15, 35), *rng.uniform(0, 6, 2))
        sharp = render([(picture, truth, FLAT, "front")])
        for blur in (11, 13, 15):
            (found,) = recognizer.detect(shot(sharp, seed + 10 * blur, blur=blur), CAMERA)
            assert found.pose.ambiguous or degrees_off(found.pose, truth) < 5
            held.append(covers(found.pose, truth))
    assert np.mean(held) > 0.85


def test_boxes_taught_face_by_face():
    pictures = {
        face: artwork(seed, BOX, face) for seed, face in enumerate(["front", "right", "top"])
    }
    recognizer = Recognizer()
    recognizer.learn("box", pictures["front"], width=BOX.width)
    for face in ("right", "top"):
        size = recognizer.learn("box", pictures[face], face=face, add_view=True).info.size
        assert size == pytest.approx(BOX, rel=0.01)

    first = posed(0.8, 50, axis=1.0, x=-0.05)
    second = first.copy()
    second[:3, 3] += first[:3, 0] * BOX.width
    faces = [(pictures[face], first, BOX, face) for face in ("front", "top")]
    faces += [(picture, second, BOX, face) for face, picture in pictures.items()]
    found = sorted(
        recognizer.detect(render(faces), CAMERA), key=lambda each: each.pose.matrix[0, 3]
    )
    assert len(found) == 2
    for detection, truth in zip(found, (first, second)):
        assert np.abs(error_of(detection.pose, truth)).max() < 0.005

    sideways = posed(0.6, 90, axis=np.pi / 2, roll=0, x=0.03)
    (side,) = recognizer.detect(render([(pictures["right"], sideways, BOX, "right")]), CAMERA)
    assert side.face == "right"
    assert degrees_off(side.pose, sideways) < 3


def test_taught_from_a_slanted_frame_with_depth():
    taught, later, shape = posed(0.45, 35, axis=1), posed(0.7, 20, axis=3, roll=2), shape_of(FLAT)
    first, second = (render([(artwork(0), pose, FLAT, "front")]) for pose in (taught, later))
    corners = transform(ideal_from_face(taught, FLAT, shape), shape.corners)
    recognizer = Recognizer()
    report = recognizer.learn(
        "poster", first, corners=corners, camera=CAMERA, depth=depth_of(taught)
    )
    assert report.info.size == pytest.approx(FLAT, rel=0.005)
    (found,) = recognizer.detect(second, CAMERA)
    assert np.abs(error_of(found.pose, later)).max() < 0.01


def test_one_artwork_in_two_sizes():
    sizes, truth = {"small": FLAT, "large": Size(0.3, 0.225)}, posed(0.7, 25)
    recognizer = Recognizer()
    for name, size in sizes.items():
        recognizer.learn(name, artwork(0), width=size.width)
    for name, size in sizes.items():
        frame = render([(artwork(0), truth, size, "front")])
        (found,) = recognizer.detect(frame, CAMERA, depth_of(truth, size))
        assert (found.name, found.alternatives, found.size_conflict) == (name, (), None)
        assert np.abs(error_of(found.pose, truth)).max() < 0.005
