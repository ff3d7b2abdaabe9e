import shutil
from pathlib import Path

import numpy as np
import pytest

from ros_objrec.cli.videos import video_footage

VIDEOS = Path(__file__).parent / "videos"


def problems(path):
    return [text for frame in video_footage(path, lambda _: None).frames for text in frame.problems]


@pytest.mark.parametrize(
    ("file", "suffix", "frames"),
    [
        ("trimmed.mp4", ".mp4", 28),
        ("long_sound.mkv", ".mkv", 40),
        ("camcorder.mts", ".MTS", 40),
        ("camcorder.mts", ".ts", 40),
        ("bare.h264", ".h264", 40),
        ("phone.3gp", ".3gp", 40),
    ],
)
def test_a_whole_video_is_read_without_complaint(objrec, shop, tmp_path, file, suffix, frames):
    video = shutil.copy(VIDEOS / file, tmp_path / f"video{suffix}")
    lines = objrec("detect", video, "--library", shop, "--json").lines
    steps = np.diff([line["stamp"] for line in lines])
    step = steps[0] if suffix == ".h264" else 0.1  # a bare stream has no times
    assert step > 0 and steps == pytest.approx([step] * (frames - 1), abs=1e-5)


@pytest.mark.parametrize("file", ["trimmed.mp4", "long_sound.mkv"])
@pytest.mark.parametrize("zeros", [False, True])
def test_a_broken_copy_is_reported(tmp_path, file, zeros):
    data = (VIDEOS / file).read_bytes()
    kept = data[: len(data) * 3 // 4]
    (tmp_path / file).write_bytes(kept.ljust(len(data) * zeros, b"\0"))
    assert "copy it again" in problems(tmp_path / file)[0]
