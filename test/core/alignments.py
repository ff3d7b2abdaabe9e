"""Placements and depth images made from true poses, with noise of a known covariance."""

import cv2
import numpy as np

from ros_objrec.core.api.records import ObjectInfo, Size
from ros_objrec.core.geometry.camera import Camera
from ros_objrec.core.geometry.homography import outline, through, transform
from ros_objrec.core.geometry.warp import Homography
from ros_objrec.core.model.box import face_extent, object_from_face
from ros_objrec.core.model.view import FaceShape
from ros_objrec.core.resolve.placement import Placement

MATRIX = np.array([[600.0, 0, 326], [0, 600, 235], [0, 0, 1]])
CAMERA = Camera(MATRIX)
FLAT = Size(0.2, 0.15)
BOX = Size(0.2, 0.28, 0.07)
REGION_95 = 12.592  # chi-square with 6 degrees of freedom


def turn(*vector):
    return cv2.Rodrigues(np.array(vector, float))[0]


def posed(distance=0.6, tilt=30.0, axis=0.0, roll=0.0, x=0.0, y=0.0):
    """A pose that faces the camera, tilted by degrees about an axis in the image plane."""
    pose = np.eye(4)
    lean = np.radians(tilt) * np.array([np.cos(axis), np.sin(axis), 0])
    pose[:3, :3] = turn(*lean) @ turn(0, 0, roll) @ np.diag([1.0, -1, -1])
    pose[:3, 3] = x, y, distance
    return pose


def random_pose(rng, distance=(0.4, 1.0), tilt=(0, 60)):
    z = rng.uniform(*distance)
    return posed(z, rng.uniform(*tilt), *rng.uniform(0, 7, 2), *rng.uniform(-0.15, 0.15, 2) * z)


def shape_of(size, face="front"):
    width, height = face_extent(size, face)
    shape = FaceShape(face, width / height, np.eye(3))
    return FaceShape(face, shape.aspect, through(outline(400, 400 / shape.aspect), shape.corners))


def ideal_from_face(pose, size, shape, camera=CAMERA):
    if camera.optical_from_lens is not None:
        pose = np.linalg.inv(camera.optical_from_lens) @ pose
    return camera.matrix @ pose[:3] @ np.vstack([object_from_face(size, shape), [0, 0, 1]])


def placed(
    pose, size=FLAT, *, rng=None, noise=0.3, taught="same", face="front", name="thing",
    camera=CAMERA, seen=(-1.0, 1.0), source="given", **more,
):  # fmt: skip
    """The face of an object of this true size, as 49 patches with `noise` pixels would align it.

    `seen` is the part of its width that they cover. Without `rng` the alignment is exact.
    """
    taught = size if taught == "same" else taught
    shape = shape_of(taught or size, face)
    exact = ideal_from_face(pose, size, shape, camera)
    grid = np.meshgrid(np.linspace(*seen, 7), np.linspace(-1, 1, 7))
    support = np.stack(grid, -1).reshape(-1, 2) * shape.half_extent * 0.9
    anchors = support[[0, 6, 48, 42]]
    pixels = transform(exact, anchors)
    nudged = [through(anchors, pixels + nudge.reshape(4, 2)) for nudge in 1e-4 * np.eye(8)]
    slopes = np.array([(transform(h, support) - transform(exact, support)).ravel() for h in nudged])
    covariance = noise**2 * np.linalg.inv(slopes @ slopes.T / 1e-8)
    if rng is not None:
        pixels = pixels + (np.linalg.cholesky(covariance) @ rng.normal(size=8)).reshape(4, 2)
    info = ObjectInfo(name, taught, source if taught else "none", 1.0, "points", (face,))
    warp = Homography.of(camera, through(anchors, pixels))
    support = np.column_stack([support, np.zeros(len(support))])
    moves = warp.jacobian(support).reshape(-1, 8) / noise
    corners = transform(warp.ideal_from_face, shape.corners)
    return Placement(info, shape, warp, moves.T @ moves, support, corners, 0.9, **more)


def depth_of(pose, size=FLAT, camera=CAMERA, rng=None, wall=3.0):
    """A 640x480 depth image of an object's front before a wall."""
    shape = shape_of(size)
    pixels = np.stack(np.meshgrid(np.arange(640.0), np.arange(480.0)), -1)
    inverse = np.linalg.inv(ideal_from_face(pose, size, shape, camera))
    ideal = camera.undistort(pixels)
    on_face = (np.abs(transform(inverse, ideal)) <= shape.half_extent).all(axis=-1)
    depth = np.where(on_face, 1 / (ideal @ inverse[2, :2] + inverse[2, 2]), wall)
    if rng is not None:
        depth += rng.normal(size=depth.shape) * 0.002 * depth**2
    return depth.astype(np.float32)


def error_of(pose, truth):
    """x, y, z and rotation about the camera's axes, from a reported pose to the truth."""
    rotation = cv2.Rodrigues(truth[:3, :3] @ pose.matrix[:3, :3].T)[0].ravel()
    return np.concatenate([truth[:3, 3] - pose.matrix[:3, 3], rotation])


def degrees_off(pose, truth):
    return np.degrees(np.linalg.norm(error_of(pose, truth)[3:]))


def covers(pose, truth):
    error = error_of(pose, truth)
    return error @ np.linalg.solve(pose.covariance, error) < REGION_95
