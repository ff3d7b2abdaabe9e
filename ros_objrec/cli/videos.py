"""Frames out of a video file."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2

from ..core.api.errors import ObjrecError
from ..core.io.images import check_size
from .containers import is_cut_short
from .frames import DEFAULT_RATE, Calibration, Footage, Frame, size_of

# By name, since FFmpeg would also take text for a video, and follow a playlist to other hosts.
VIDEO_SUFFIXES = frozenset(
    """.mp4 .m4v .mov .3gp .3g2 .mkv .webm .avi .wmv .asf .flv .ogv .mxf .dv .y4m .mpg .mpeg .vob
    .ts .mts .m2ts .m2t .h264 .264 .h265 .265 .hevc .mjpg .mjpeg""".split()  # noqa: SIM905
)
_RETRIES = 300  # reads; a damaged stretch fails one for each frame, and the end fails them all


def video_footage(path: Path, calibration: Calibration) -> Footage:
    video = cv2.VideoCapture(str(path.absolute()))
    unreadable = ObjrecError(f"{path} has no readable frames; save it again as MP4 or MKV.")
    if not video.isOpened():
        raise unreadable
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # not every release turns a phone's video upright
    columns, rows = video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)
    check_size(int(columns), int(rows), str(path))
    rate = video.get(cv2.CAP_PROP_FPS)
    rate = rate if 0 < rate < 1000 else DEFAULT_RATE
    count = max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT)))

    def frames() -> Iterator[Frame]:
        index, stamp, failures = 0, -1 / rate, 0
        while failures < _RETRIES:
            if (image := video.read()[1]) is None:
                failures += 1
                continue
            lost = (f"{path} is damaged before frame {index}; copy it again.",) if failures else ()
            # Some decoders give the last frames no time, which would reset the tracks.
            shown = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            stamp = shown if shown > stamp else stamp + 1 / rate
            yield Frame(path, index, stamp, image, calibration(size_of(image)), problems=lost)
            index, failures = index + 1, 0
        if not index:
            raise unreadable
        if index < count and is_cut_short(path):
            problem = f"{path} ends after {index} of its {count} frames; copy it again."
            yield Frame(path, index, stamp + 1 / rate, None, problems=(problem,))

    return Footage(frames(), count or None, continuous=True, rate=rate)
