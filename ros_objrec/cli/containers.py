"""Whether a video file has all the bytes that its container declares.

OpenCV tells only a count of frames. That is too high for whole files, too, where frames are
trimmed away by an edit list or the sound runs longer than the picture.
"""

from __future__ import annotations

import struct
from pathlib import Path
from typing import BinaryIO

_SEGMENT = b"\x18\x53\x80\x67"  # the element that holds all of a Matroska file
_TAIL = 512  # bytes; a download that stopped leaves zeros up to the end


def is_cut_short(path: Path) -> bool:
    size = path.stat().st_size
    with path.open("rb") as stream:
        start = stream.read(128)
        stream.seek(max(0, size - _TAIL))
        if not any(stream.read()):
            return True
        if start.startswith(b"\x1a\x45\xdf\xa3") and _SEGMENT in start[:-12]:
            return _end_of_segment(start) > size
        if start.startswith(b"RIFF") or start[4:8] in (b"ftyp", b"moov"):
            return _end_of_chunks(stream, size, start.startswith(b"RIFF")) > size
    return False


def _end_of_segment(start: bytes) -> int:
    at = start.index(_SEGMENT) + len(_SEGMENT)
    digits = 9 - start[at].bit_length()
    unknown = 2 ** (7 * digits) - 1  # as a live recording states it
    length = int.from_bytes(start[at : at + digits], "big") & unknown
    return 0 if length == unknown else at + digits + length


def _end_of_chunks(stream: BinaryIO, size: int, is_riff: bool) -> int:
    """AVI and MP4 are rows of named chunks, each of which states its length."""
    at = 0
    while at + 16 <= size:
        stream.seek(at)
        head = stream.read(16)
        if is_riff:
            name, length = struct.unpack_from("<4sI", head)
            length += 8 + length % 2
        else:
            length, name, long_length = struct.unpack(">I4sQ", head)
            length = long_length if length == 1 else length
        if length < 8 or not name.isalnum():  # open-ended, or a maker's trailer
            break
        at += length
    return at
