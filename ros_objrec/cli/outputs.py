"""The files that `detect` writes as it goes: a table of detections, and annotated frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from ..core.api.errors import ObjrecError
from ..core.api.records import Detection
from ..core.io.annotation import draw_detections
from ..core.io.plain_values import pose_record
from .describing import shortened
from .folders import PICTURE_SUFFIXES
from .frames import Footage, Frame, size_of
from .tables import csv_table
from .videos import VIDEO_SUFFIXES

Output = Callable[[Frame, Sequence[Detection]], None]

_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}  # in every OpenCV build
_COLUMNS = (
    *("source", "frame", "stamp", "name", "track_id", "score", "face", "alternatives"),
    *(f"{corner}_{axis}" for corner in ("tl", "tr", "br", "bl") for axis in "xy"),
    *("x", "y", "z", "qx", "qy", "qz", "qw", "ambiguous"),
)


def write_picture(path: Path, picture: np.ndarray) -> None:
    try:
        path.write_bytes(cv2.imencode(path.suffix, picture)[1].tobytes())
    except cv2.error:
        raise ObjrecError(f"Cannot write {path}; end its name in .png or .jpg.") from None


@contextmanager
def detections_table(path: Path) -> Iterator[Output]:
    with csv_table(path, _COLUMNS) as write_row:

        def write(frame: Frame, detections: Sequence[Detection]) -> None:
            for found in (each for each in detections if not each.near):
                pose = found.pose and shortened(pose_record(found.pose))
                write_row(
                    [
                        *(str(frame.source), frame.index, round(frame.stamp, 6)),
                        *(found.name, found.track_id, round(float(found.score), 4), found.face),
                        " | ".join(other.name for other in found.alternatives),
                        *found.corners.astype(float).round(2).ravel().tolist(),
                        *(
                            [*pose["position"], *pose["orientation"], int(pose["ambiguous"])]
                            if pose
                            else [""] * 8
                        ),
                    ]
                )

        yield write


@contextmanager
def annotated_frames(path: Path, footage: Footage) -> Iterator[Output]:
    """Annotated frames in a video, a picture or a folder, as the path's suffix says."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        with _annotated_video(path, footage.rate) as write_frame:
            yield write_frame
        return
    single = suffix in PICTURE_SUFFIXES
    if single and footage.count != 1:
        raise ObjrecError(f"{path} holds one picture; give --annotate a folder or a video (.mp4).")
    if not single:
        path.mkdir(exist_ok=True)
    taken = set()

    def write(frame: Frame, detections: Sequence[Detection]) -> None:
        stem = f"{frame.index:06d}" if footage.continuous else frame.source.stem
        while stem.casefold() in taken:
            stem += f"_{frame.index}"
        taken.add(stem.casefold())
        write_picture(path if single else path / f"{stem}.jpg", _drawn(frame, detections))

    yield write


@contextmanager
def _annotated_video(path: Path, rate: float) -> Iterator[Output]:
    if (codec := _CODECS.get(path.suffix.lower())) is None:
        raise ObjrecError(f"Cannot write {path}; end its name in {', '.join(_CODECS)}.")
    video, size = cv2.VideoWriter(), None

    def write(frame: Frame, detections: Sequence[Detection]) -> None:
        nonlocal size
        drawn = _drawn(frame, detections)
        if size is None:
            size = size_of(drawn)
            if not video.open(str(path.absolute()), video.fourcc(*codec), round(rate, 2), size):
                raise ObjrecError(f"Cannot write the video {path}; annotate into a folder instead.")
        # The writer would silently drop a frame of another size.
        video.write(drawn if size_of(drawn) == size else cv2.resize(drawn, size))

    try:
        yield write
    finally:
        video.release()


def _drawn(frame: Frame, detections: Sequence[Detection]) -> np.ndarray:
    assert frame.image is not None
    return draw_detections(frame.image, detections, frame.camera)
