"""What an image file declares of itself.

OpenCV allocates whatever a header asks for, fills in a JPEG's missing end, and drops either alpha
or the EXIF orientation. So size, completeness and orientation are read here, before it decodes.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass

_WIDTH, _HEIGHT, _ORIENTATION, _TILE_WIDTH, _TILE_HEIGHT = 256, 257, 274, 322, 323  # TIFF tags
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")  # those that a length follows
_PNM_SIZE = re.compile(
    rb"P[1-6](?:\s|#[^\n\r]*[\n\r])+(\d{1,10})(?:\s|#[^\n\r]*[\n\r])+(\d{1,10})\s"
)


@dataclass(frozen=True)
class ImageHeader:
    columns: int
    rows: int
    orientation: int = 1  # EXIF's, 1 to 8


def is_image(data: bytes) -> bool:
    """Whether a file's first 16 bytes are those of a supported format."""
    return any(signature.match(data) for signature in _READERS)


def read_header(data: bytes) -> ImageHeader | None:
    """The header, or None for a file that is cut short, damaged or of another kind."""
    try:
        return next(read(data) for signature, read in _READERS.items() if signature.match(data))
    except (StopIteration, struct.error, ValueError, KeyError):
        return None


def _jpeg(data: bytes) -> ImageHeader:
    at, orientation, sizes = 2, 1, []
    while found := _JPEG_MARKER.search(data, at):
        marker, length = struct.unpack_from(">xBH", data, found.start())
        body, at = found.end() + 2, found.end() + length
        if marker in _JPEG_FRAME_MARKERS:
            sizes.append(struct.unpack_from(">xHH", data, body))
        elif marker == 0xE1 and data.startswith(b"Exif\0\0", body):
            orientation = _orientation(data[body:at])
        elif marker == 0xDA and sizes:
            data.rindex(b"\xff\xd9", at)  # the end marker must follow the first scan
            return ImageHeader(sizes[0][1], sizes[0][0], orientation)
    raise ValueError("no scan")


def _png(data: bytes) -> ImageHeader:
    at, orientation, kind = 8, 1, b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, at)
        if not kind.isalpha():  # such as the zeros that a broken download leaves
            raise ValueError("no chunk")
        if kind == b"eXIf":
            orientation = _orientation(data[at + 8 : at + 8 + length])
        at += length + 12
    columns, rows = struct.unpack_from(">II", data, 16)
    return ImageHeader(columns, rows, orientation)


def _webp(data: bytes) -> ImageHeader:
    at, chunks = 12, {}
    while at < struct.unpack_from("<I", data, 4)[0]:
        kind, length = struct.unpack_from("<4sI", data, at)
        if not kind[:3].isalnum():
            raise ValueError("no chunk")
        chunks[kind] = slice(at + 8, at + 8 + length)
        at += 8 + length + length % 2
    if data[12:16] == b"VP8X":
        columns, rows = (int.from_bytes(data[i : i + 3], "little") + 1 for i in (24, 27))
    elif data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        columns, rows = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    else:
        columns, rows = (side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
    return ImageHeader(columns, rows, _orientation(data[chunks.get(b"EXIF", slice(0))]))


def _bmp(data: bytes) -> ImageHeader:
    oldest = struct.unpack_from("<I", data, 14) == (12,)
    columns, rows = struct.unpack_from("<HH" if oldest else "<ii", data, 18)
    return ImageHeader(columns, abs(rows))


def _pnm(data: bytes) -> ImageHeader:
    if not (found := _PNM_SIZE.match(data[:4096])):
        raise ValueError("no size")
    return ImageHeader(int(found[1]), int(found[2]))


def _tiff(data: bytes) -> ImageHeader:
    # The decoder turns a TIFF upright itself, and allocates a whole tile however small the image.
    tags = _tiff_tags(data)
    return ImageHeader(
        max(tags[_WIDTH], tags.get(_TILE_WIDTH, 0)), max(tags[_HEIGHT], tags.get(_TILE_HEIGHT, 0))
    )


def _tiff_tags(data: bytes) -> dict[int, int]:
    """The values in the first directory of a TIFF structure, which EXIF is too."""
    order = {b"II": "<", b"MM": ">"}[data[:2]]
    (start,) = struct.unpack_from(order + "I", data, 4)
    (count,) = struct.unpack_from(order + "H", data, start)
    tags: dict[int, int] = {}
    for at in range(start + 2, start + 2 + 12 * count, 12):
        tag, kind = struct.unpack_from(order + "HH", data, at)
        (value,) = struct.unpack_from(order + ("H" if kind == 3 else "I"), data, at + 8)
        tags.setdefault(tag, value)
    return tags


def _orientation(exif: bytes) -> int:
    try:
        return _tiff_tags(exif.removeprefix(b"Exif\0\0"))[_ORIENTATION]
    except (struct.error, KeyError):
        return 1  # viewers, too, show a picture as stored when its EXIF is unreadable


_READERS: dict[re.Pattern[bytes], Callable[[bytes], ImageHeader]] = {
    re.compile(rb"\xff\xd8\xff"): _jpeg,
    re.compile(rb"\x89PNG\r\n\x1a\n....IHDR", re.DOTALL): _png,
    re.compile(rb"RIFF....WEBPVP8", re.DOTALL): _webp,
    re.compile(rb"BM....\0\0\0\0", re.DOTALL): _bmp,
    re.compile(rb"P[1-6]\s"): _pnm,
    re.compile(rb"II\*\0|MM\0\*"): _tiff,
}
