"""A calibrated camera: its matrix, its lens and its place in the optical frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..api.errors import ObjrecError
from .calibration_file import read_calibration
from .homography import as_points
from .lens import lens_for

# Terms that each model may have. Drivers also send the rational model's 8 as plumb_bob.
_TERMS = {"plumb_bob": 8, "rational_polynomial": 8, "equidistant": 4}
_OFF_CENTRE = 0.05  # of an image's extent; a principal point is seldom further from its middle
_REMEDY = "Calibrate the camera again, or correct its calibration file."


@dataclass(frozen=True, eq=False, init=False)
class Camera:
    """`Camera(matrix)` describes a rectified image, and `Camera(matrix, distortion)` a raw one.

    Ideal pixels are those of a pinhole camera with the same matrix. The lens frame is the one
    that the matrix projects from. It is the optical frame, in which poses are given, unless the
    image was turned to rectify it, or carries the frame of its stereo partner.
    """

    matrix: np.ndarray  # 3x3
    distortion: tuple[float, ...]  # in OpenCV's order; empty without distortion
    model: str
    optical_from_lens: np.ndarray | None  # 4x4; None for the identity
    image_size: tuple[int, int] | None  # that a calibration is for; (0, 0) where it does not say

    def __init__(
        self,
        matrix: Any,
        distortion: Any = None,
        model: str = "plumb_bob",
        optical_from_lens: Any = None,
        image_size: tuple[int, int] | None = None,
    ) -> None:
        matrix = _numbers("camera matrix", matrix, (3, 3))
        fx, _, _, below, fy, _, *last_row = matrix.ravel().tolist()
        if fx <= 0 or fy <= 0 or below != 0 or last_row != [0, 0, 1]:
            raise ObjrecError(
                f"The camera matrix {matrix.tolist()} is not [[fx, 0, cx], [0, fy, cy], "
                f"[0, 0, 1]] with positive focal lengths. {_REMEDY}"
            )
        if matrix[0, 1]:  # ROS and OpenCV ignore skew; other tools estimate a trace of it
            matrix = _numbers("camera matrix", matrix * [[1, 0, 1], [1, 1, 1], [1, 1, 1]], (3, 3))
        if optical_from_lens is not None:
            optical_from_lens = _numbers("optical_from_lens", optical_from_lens, (4, 4))
        vars(self).update(
            matrix=matrix,
            distortion=_lens_terms(model, distortion),
            model=model,
            optical_from_lens=optical_from_lens,
            image_size=image_size,
        )

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        place = () if self.optical_from_lens is None else self.optical_from_lens.flat
        return tuple(self.matrix.flat), self.distortion, tuple(place)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def inverse(self) -> np.ndarray:
        """3x3: ideal pixels to the plane z = 1 of the lens frame."""
        return cv2.invert(self.matrix)[1]

    @property
    def distorts(self) -> bool:
        return bool(self.distortion)

    def check_image_size(self, columns: int, rows: int) -> None:
        """Refuse an image that the calibration is not for."""
        if self.image_size == (0, 0):  # only the principal point tells the resolution
            likely = 2 * self.matrix[:2, 2] + 1
            if np.abs(likely / (columns, rows) - 1).max() > 2 * _OFF_CENTRE:
                raise ObjrecError(
                    "The calibration states no image size, and its principal point suggests about "
                    f"{likely[0]:.0f}x{likely[1]:.0f}, but the image is {columns}x{rows}. Add "
                    "image_width and image_height to it, or calibrate at this resolution."
                )
        elif self.image_size and self.image_size != (columns, rows):
            raise ObjrecError(
                "The calibration is for images of {}x{}, but the image is {}x{}. Calibrate at "
                "this resolution, or use the calibration that belongs to this image.".format(
                    *self.image_size, columns, rows
                )
            )

    def distort(self, ideal_pixels: np.ndarray) -> np.ndarray:
        """Ideal pixels (..., 2) to frame pixels. float32 stays float32."""
        if not self.distortion:
            return ideal_pixels
        lens = lens_for(self.model == "equidistant", self.distortion)
        return self._through(lens.distort, as_points(ideal_pixels))

    def undistort(self, frame_pixels: np.ndarray) -> np.ndarray:
        """Frame pixels (..., 2) to ideal pixels. float32 stays float32."""
        if not self.distortion:
            return frame_pixels
        lens, pixels = (
            lens_for(self.model == "equidistant", self.distortion),
            as_points(frame_pixels),
        )
        return self._through(lens.undistort, pixels.astype(float)).astype(pixels.dtype)

    def rays(self, frame_pixels: np.ndarray) -> np.ndarray:
        """Frame pixels (..., 2) to points (..., 3) on the plane z = 1 of the lens frame."""
        return self.undistort(frame_pixels) @ self.inverse[:, :2].T + self.inverse[:, 2]

    def _through(self, bend: Callable[..., Any], pixels: np.ndarray) -> np.ndarray:
        (fx, _, cx), (_, fy, cy), _ = self.matrix.tolist()
        x, y = bend((pixels[..., 0] - cx) / fx, (pixels[..., 1] - cy) / fy)
        bent = np.empty_like(pixels)
        bent[..., 0] = x * fx + cx
        bent[..., 1] = y * fy + cy
        return bent

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) in the optical frame to frame pixels; NaN for those behind the camera."""
        points = np.asarray(points, float)
        if self.optical_from_lens is not None:
            points = (points - self.optical_from_lens[:3, 3]) @ self.optical_from_lens[:3, :3]
        rays = points @ self.matrix.T
        return self.distort(rays[..., :2] / np.where(rays[..., 2:] > 0, rays[..., 2:], np.nan))

    @classmethod
    def from_info(
        cls,
        *,
        k: Any,
        d: Any,
        r: Any,
        p: Any,
        distortion_model: str,
        width: int,
        height: int,
        binning: tuple[int, int] = (0, 0),
        roi: tuple[int, int, int, int] = (0, 0, 0, 0),
        rectified: bool,
        image_size: tuple[int, int] | None = None,
        in_left_frame: bool = False,
    ) -> Camera | None:
        """The camera that a CameraInfo describes, or None if it is uncalibrated.

        `roi` is (x, y, width, height) and `image_size` (columns, rows). Poses are in the
        camera's own frame, from raw and rectified images alike. Only `in_left_frame` applies P's
        last column, which leads from a stereo pair's right camera to its left one.
        """
        matrix = _numbers("camera matrix K", k, (3, 3))
        if matrix[0, 0] == 0:
            return None
        projection = _numbers("projection matrix P", p, (3, 4))
        rotation = _rectification(r)
        baseline = np.zeros(3)
        if projection[0, 0] != 0:  # some drivers fill in K alone
            if in_left_frame:
                baseline = cls(projection[:, :3]).inverse @ projection[:, 3]
            matrix = projection[:, :3] if rectified else matrix
        place = np.eye(4)
        place[:3, 3] = -rotation.T @ baseline
        if rectified:
            place[:3, :3], d, distortion_model = rotation.T, None, "plumb_bob"
        image_from_sensor, size = _image_from_sensor((width, height), binning, roi, image_size)
        camera = cls(
            image_from_sensor @ matrix,
            d,
            distortion_model or "plumb_bob",
            None if np.array_equal(place, np.eye(4)) else place,
            size,
        )
        if image_size is not None:
            camera.check_image_size(*image_size)
        return camera

    @classmethod
    def from_yaml(
        cls, path: str | Path, rectified: bool = False, image_size: tuple[int, int] | None = None
    ) -> Camera:
        """The camera in a calibration file written by ROS or by OpenCV."""
        camera = cls.from_info(**read_calibration(path), rectified=rectified, image_size=image_size)
        if camera is None:
            raise ObjrecError(f"The camera matrix in {path} is zero. {_REMEDY}")
        return camera


def _numbers(what: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A read-only copy, so that a camera cannot change under its users."""
    try:
        array = np.array(values, float).reshape(shape)
    except (TypeError, ValueError):
        count = "x".join(map(str, shape)) if len(shape) > 1 else "a list of"
        raise ObjrecError(f"The {what} must be {count} numbers. {_REMEDY}") from None
    if not np.isfinite(array).all():
        raise ObjrecError(f"The {what} holds NaN or infinity. {_REMEDY}")
    array.flags.writeable = False
    return array


def _lens_terms(model: str, distortion: Any) -> tuple[float, ...]:
    if model not in _TERMS:
        raise ObjrecError(
            f"The distortion model {model!r} is not supported. Use the rectified image, or "
            f"calibrate with one of {', '.join(_TERMS)}."
        )
    terms = [] if distortion is None else _numbers("distortion", distortion, (-1,)).tolist()
    count = _TERMS[model]
    if any(terms[count:]):
        raise ObjrecError(
            f"The distortion has {len(terms)} terms, but {model} has at most {count}. "
            "Name the right model, or use the rectified image."
        )
    if model != "equidistant" and not any(terms):  # a fisheye bends even with terms of zero
        return ()
    return tuple((terms + [0.0] * count)[:count])


def _rectification(r: Any) -> np.ndarray:
    rotation = _numbers("rectification matrix R", r, (3, 3))
    if not rotation.any():  # left unset by many drivers of single cameras
        return np.eye(3)
    left, stretches, right = np.linalg.svd(rotation)
    if np.abs(stretches - 1).max() > 0.01 or np.linalg.det(rotation) < 0:
        raise ObjrecError(f"The rectification matrix R is not a rotation. {_REMEDY}")
    return left @ right  # files round it to a few digits


def _image_from_sensor(
    sensor: tuple[int, int],
    binning: tuple[int, int],
    roi: tuple[int, int, int, int],
    image_size: tuple[int, int] | None,
) -> tuple[np.ndarray, tuple[int, int]]:
    """3x3 from pixels at the calibrated resolution to the cropped, binned image; and its size."""
    step = np.maximum(binning, 1)
    corner, extent = (roi[:2], roi[2:]) if all(roi[2:]) else ((0, 0), sensor)
    columns, rows = (np.array(extent) // step).tolist() if all(extent) else (0, 0)
    if image_size is not None and all(extent):
        if np.abs(np.divide(extent, step) - image_size).max() < 1:  # drivers round either way
            columns, rows = image_size
        elif tuple(image_size) == tuple(sensor):  # the driver has applied binning and ROI itself
            return np.eye(3), sensor
    x, y = (0.5 - np.array(corner, float)) / step - 0.5
    return np.array([[1 / step[0], 0, x], [0, 1 / step[1], y], [0, 0, 1]]), (columns, rows)
