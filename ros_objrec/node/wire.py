"""Arrays as ROS's common messages, and back."""

from __future__ import annotations

import array
import math

import cv2
import numpy as np
from geometry_msgs.msg import Point, Point32, Polygon, Pose, Quaternion
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from ..core import Camera, ObjrecError

# The default of a Pose is the identity, which a reader would take for a measurement.
NO_POSE = Pose(
    position=Point(x=math.nan, y=math.nan, z=math.nan),
    orientation=Quaternion(x=math.nan, y=math.nan, z=math.nan, w=math.nan),
)


def pose_message(matrix: np.ndarray | None) -> Pose:
    if matrix is None:
        return NO_POSE
    x, y, z, w = Rotation.from_matrix(np.array(matrix[:3, :3])).as_quat().tolist()
    return Pose(position=point_message(matrix[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def matrix_of(shift: Point, turn: Quaternion) -> np.ndarray:
    """The 4x4 of a Pose's or a Transform's two parts."""
    position, quaternion = [shift.x, shift.y, shift.z], [turn.x, turn.y, turn.z, turn.w]
    if not (np.isfinite(position).all() and abs(math.hypot(*quaternion) - 1) < 0.01):
        raise ObjrecError("The pose is not valid; give a finite position and a unit quaternion.")
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(quaternion).as_matrix(), position
    return matrix


def point_message(point: np.ndarray | tuple[float, ...]) -> Point:
    x, y, z = map(float, point)
    return Point(x=x, y=y, z=z)


def polygon_message(pixels: np.ndarray) -> Polygon:
    return Polygon(points=[Point32(x=x, y=y) for x, y in np.asarray(pixels, float).tolist()])


def image_message(header: Header, pixels: np.ndarray, encoding: str = "bgr8") -> Image:
    rows, columns = pixels.shape[:2]
    image = Image(header=header, height=rows, width=columns, encoding=encoding)
    image.step = pixels[0].nbytes
    image.data = array.array("B", pixels.tobytes())  # any other type is checked byte by byte
    return image


def file_message(data: bytes, kind: str) -> CompressedImage:
    return CompressedImage(format=kind, data=array.array("B", data))


def png_message(pixels: np.ndarray) -> CompressedImage:
    return file_message(cv2.imencode(".png", pixels)[1].tobytes(), "png")


def camera_info(camera: Camera, size: tuple[int, int]) -> CameraInfo:
    """It is to be read as rectified if the camera has no distortion."""
    info = CameraInfo(width=size[0], height=size[1], distortion_model=camera.model)
    info.k, info.d = camera.matrix.ravel().copy(), list(camera.distortion)
    info.p = np.column_stack([camera.matrix, np.zeros(3)]).ravel()
    if camera.optical_from_lens is not None:
        info.r = camera.optical_from_lens[:3, :3].T.flatten()
    return info
