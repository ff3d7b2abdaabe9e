"""Frames out of pictures and folders of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..core.api.errors import ObjrecError
from ..core.geometry.camera import Camera
from ..core.io.camera_topics import check_depth_size
from ..core.io.encodings import depth_in_metres
from ..core.io.images import decode_pixels, read_image, read_image_bytes
from .console import listing, say
from .folders import contents_of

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
    """The pictures directly in a folder. All else in it is named on stderr."""
    pictures, folders, others = contents_of(folder)
    rest = listing([path.name for path in (*folders, *others)])
    if not pictures:
        raise ObjrecError(
            f"{folder} has no pictures directly in it; name the folder, the video or the bag."
            + (f" It holds {rest}." if rest else "")
        )
    if rest:
        say(f"Passed over in {folder}, since they are no pictures: {rest}.", err=True)
    return pictures


def calibration_from(path: Path | None, rectified: bool) -> Calibration:
    """The cameras of a calibration file, which is read once for each size of image."""
    return cache(lambda size: Camera.from_yaml(path, rectified, size) if path else None)


def read_depth(path: Path, unit: float) -> np.ndarray:
    return depth_in_metres(decode_pixels(read_image_bytes(path), str(path)), unit)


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
                metres = check_depth_size(read_depth(depths[path.stem], depth_unit), image)
        except ObjrecError as error:
            if len(pictures) == 1:
                raise
            problems.append(str(error))
        return Frame(path, index, index / DEFAULT_RATE, image, camera, metres, tuple(problems))

    return Footage(map(read, range(len(pictures)), pictures), len(pictures), continuous=False)
