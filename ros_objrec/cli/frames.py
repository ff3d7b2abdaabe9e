"""Frames out of pictures, folders and video."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..core.encodings import depth_in_metres
from ..core.errors import ObjrecError
from ..core.geometry.camera import Camera
from ..core.images import check_size, decode_pixels, read_image, read_image_bytes

# The last few cannot be read. They are listed so that they get a refusal and are not overlooked.
PICTURE_SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .png .webp .tif .tiff .bmp .ppm .pgm .pnm .heic .heif .avif .gif".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg"})
DEFAULT_RATE = 30.0  # frames a second, where the input does not say

Calibration = Callable[[tuple[int, int]], Camera | None]  # the camera for (columns, rows)


@dataclass(frozen=True, eq=False)
class Frame:
    source: Path
    index: int  # from 0, in its input
    stamp: float  # seconds
    image: np.ndarray | None  # None if it could not be read; `problems` then says why
    camera: Camera | None = None
    depth: np.ndarray | None = None
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class Footage:
    """The frames of one input. They are read as they are asked for."""

    frames: Iterator[Frame]
    count: int | None
    continuous: bool  # one camera's consecutive frames, rather than separate pictures
    rate: float = DEFAULT_RATE


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in a folder, with 2.png before 10.png."""

    def natural(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", path.name.casefold())
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name

    pictures = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")
    ]
    if not pictures:
        raise ObjrecError(f"{folder} has no pictures directly in it; name the folder that has.")
    return sorted(pictures, key=natural)


def calibration_from(path: Path | None, rectified: bool) -> Calibration:
    """The cameras of a calibration file, which is read once for each size of image."""
    cameras: dict[tuple[int, int], Camera | None] = {}

    def camera_for(size: tuple[int, int]) -> Camera | None:
        if path is not None and size not in cameras:
            cameras[size] = Camera.from_yaml(path, rectified=rectified, image_size=size)
        return cameras.get(size)

    return camera_for


def read_depth(path: Path, unit: float) -> np.ndarray:
    return depth_in_metres(decode_pixels(read_image_bytes(path), str(path)), unit)


def aligned(depth: np.ndarray, image: np.ndarray) -> np.ndarray:
    if depth.shape != image.shape[:2]:
        raise ObjrecError(
            "Depth of {}x{} does not fit an image of {}x{}; give depth that is aligned to the "
            "colour camera.".format(*size_of(depth), *size_of(image))
        )
    return depth


def size_of(image: np.ndarray) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def picture_footage(
    pictures: Sequence[Path], calibration: Calibration, depth: Path | None, depth_unit: float
) -> Footage:
    """`depth` is one picture's depth image, or a folder of them with the pictures' stems."""
    depths = {pictures[0].stem: depth} if depth else {}
    if depth and depth.is_dir():
        depths = {path.stem: path for path in list_pictures(depth)}
    elif depth and len(pictures) > 1:
        raise ObjrecError("One depth image fits one picture; give --depth a folder of them.")

    def read(index: int, path: Path) -> Frame:
        image, camera, metres, problems = None, None, None, []
        try:
            image = read_image(path)
            camera = calibration(size_of(image))
            if depth and path.stem not in depths:
                raise ObjrecError(
                    f"{depth} has no depth image for {path.name}; add {path.stem}.png."
                )
            if depth:
                metres = aligned(read_depth(depths[path.stem], depth_unit), image)
        except ObjrecError as error:
            if len(pictures) == 1:
                raise
            problems.append(str(error))
        return Frame(path, index, index / DEFAULT_RATE, image, camera, metres, tuple(problems))

    return Footage(map(read, range(len(pictures)), pictures), len(pictures), continuous=False)


def video_footage(path: Path, calibration: Calibration) -> Footage:
    video = cv2.VideoCapture(str(path.absolute()))
    unreadable = ObjrecError(f"{path} has no readable frames; save it again as MP4 or MKV.")
    if not video.isOpened():
        raise unreadable
    columns, rows = video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)
    check_size(int(columns), int(rows), str(path))
    rate = video.get(cv2.CAP_PROP_FPS)
    rate = rate if 0 < rate < 1000 else DEFAULT_RATE
    count = max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT)))

    def frames() -> Iterator[Frame]:
        index, stamp = 0, -1 / rate
        while (image := video.read()[1]) is not None:
            # Some decoders give the last frames no time, which would reset the tracks.
            shown = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            stamp = shown if shown > stamp else stamp + 1 / rate
            yield Frame(path, index, stamp, image, calibration(size_of(image)))
            index += 1
        if not index:
            raise unreadable
        # Some containers only estimate their count from the duration, so the time must agree.
        if max(index, stamp * rate + 1) < 0.98 * count - 2:
            problem = f"{path} ends after {index} of its {count} frames; copy it again."
            yield Frame(path, index, stamp + 1 / rate, None, problems=(problem,))

    return Footage(frames(), count or None, continuous=True, rate=rate)
