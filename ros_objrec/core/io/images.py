"""Pictures as people have them, turned into upright 8-bit grey, BGR or BGRA arrays."""

from __future__ import annotations

import io
import os
import warnings
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from ..api.errors import ObjrecError, decoding
from .image_formats import FORMATS, PREFIX_BYTES, describe_other, formats_for

MAX_PIXELS = 120_000_000  # above a phone's 108 MP
MAX_SIDE = 32_000  # OpenCV's warps address pixels with 16 bits
MAX_FILE_BYTES = 400_000_000  # above 48 MP of uncompressed 16-bit BGRA

_SCALE_DOWN = (
    f"scale it down to at most {MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} pixels a side."
)
_ORIENTATION, _TILE_WIDTH, _TILE_HEIGHT = 274, 322, 323  # TIFF and EXIF tags
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_HOT_SHARE = 0.005  # of a sensor's pixels, those that may be stuck bright

# Pillow's warning begins below MAX_PIXELS, which is checked here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """The picture in a file, whatever the file's suffix says."""
    return decode_image(read_image_bytes(path), str(path))


def read_image_bytes(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a regular image file.

    A path that holds no picture gets one and the same refusal, so that a remote caller learns
    nothing of it.
    """
    prefix = _prefix(path)
    if formats_for(prefix):
        with suppress(OSError):
            file = Path(path).expanduser()
            _check_length(file.stat().st_size, str(path))
            return file.read_bytes()
    elif other := describe_other(prefix):
        raise ObjrecError(f"{path} is {other}")
    raise ObjrecError(f"{path} is not a readable image file; give the path of a {FORMATS} file.")


def holds_picture(path: Path) -> bool:
    """Whether a file begins as a picture or as artwork does, readable or not."""
    prefix = _prefix(path)
    return bool(formats_for(prefix) or describe_other(prefix))


def decode_image(data: bytes, source: str = "The image") -> np.ndarray:
    """The picture in an image file's bytes. `source` names it in refusals."""
    return check_image(decode_pixels(data, source))


def decode_pixels(data: bytes, source: str = "The image") -> np.ndarray:
    """The upright pixels in an image file's bytes. One channel keeps its own bit depth."""
    _check_length(len(data), source)
    data = bytes(data)
    if not (formats := formats_for(data)):
        other = describe_other(data[:PREFIX_BYTES])
        raise ObjrecError(f"{source} is {other or f'in no supported format; use {FORMATS}.'}")
    damaged = (
        f"{source} is cut short or damaged, or of a rare kind; copy it again, or save it as PNG."
    )

    def damage(error: Exception) -> str:
        bomb = isinstance(error, Image.DecompressionBombError)
        return f"{source} has too many pixels; {_SCALE_DOWN}" if bomb else damaged

    with decoding(source, damage):
        if formats != ["JPEG"] or data.rfind(_JPEG_END) > data.rfind(_JPEG_SCAN):
            return _decode(data, formats, source)
        # Some cameras leave out the end marker. Only if more is missing does the filling show.
        first, second = (
            _decode(data + filling * 64 + _JPEG_END, formats, source)
            for filling in (b"\0", b"\xaa")
        )
    if not np.array_equal(first, second):
        raise ObjrecError(damaged)
    return first


def check_image(image: np.ndarray) -> np.ndarray:
    """The array as 8-bit grey, BGR or BGRA. One that is so already is returned as it is."""
    if not isinstance(image, np.ndarray):
        raise ObjrecError(
            f"The image is {type(image).__name__}, not an array; read files with read_image."
        )
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[:, :, 0]
    if image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)):
        raise ObjrecError(f"The image has the shape {image.shape}; give grey, BGR or BGRA pixels.")
    check_size(image.shape[1], image.shape[0])
    if image.dtype == np.uint8:
        return image
    if image.dtype != np.uint16:
        raise ObjrecError(f"The image has {image.dtype} pixels; give uint8 or uint16 ones.")
    if image.shape[2:] == (4,):
        return np.dstack([_eight_bits(image[:, :, :3]), _eight_bits(image[:, :, 3])])
    return _eight_bits(image)


def check_size(columns: int, rows: int, source: str = "The image") -> None:
    """Refuse an empty image, or one past the limits."""
    if min(columns, rows) < 1:
        raise ObjrecError(f"{source} is empty ({columns}x{rows}); give one with pixels.")
    if max(columns, rows) > MAX_SIDE or columns * rows > MAX_PIXELS:
        raise ObjrecError(f"{source} has {columns}x{rows} pixels; {_SCALE_DOWN}")


def _check_length(length: int, source: str) -> None:
    if length > MAX_FILE_BYTES:
        raise ObjrecError(f"{source} is over {MAX_FILE_BYTES // 10**6} MB; save a smaller copy.")


def _prefix(path: str | os.PathLike[str]) -> bytes:
    with suppress(OSError, ValueError, RuntimeError):
        file = Path(path).expanduser()
        # Opening a pipe or a device can block, as can reading the empty files of /proc.
        if file.is_file() and file.stat().st_size:
            with file.open("rb") as stream:
                return stream.read(PREFIX_BYTES)
    return b""


def _decode(data: bytes, formats: list[str], source: str) -> np.ndarray:
    with Image.open(io.BytesIO(data), formats=formats) as picture:
        check_size(*picture.size, source)
        tags = getattr(picture, "tag_v2", {})  # a TIFF's tile is allocated whole
        check_size(tags.get(_TILE_WIDTH, 1), tags.get(_TILE_HEIGHT, 1), source)
        pixels = _deep_pixels(picture, data) if _is_deep(picture) else _plain_pixels(picture)
        if picture.format == "TIFF":  # its decoders turn it upright
            return pixels
        return _upright(pixels, _orientation(picture))


def _is_deep(picture: Image.Image) -> bool:
    """Whether samples have over 8 bits. Pillow would drop the low byte of colour, or rescale."""
    layout = str([tile[3] for tile in getattr(picture, "tile", None) or ()])
    deep = picture.mode[0] in "IF" or ";16" in layout or "65535" in layout
    return deep and picture.format in ("PNG", "TIFF", "PPM")


def _deep_pixels(picture: Image.Image, data: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise EOFError
    if pixels.ndim == 3:
        return check_image(pixels)
    if (clear := picture.info.get("transparency")) is not None:
        return np.dstack([*[check_image(pixels)] * 3, np.uint8(255) * (pixels != clear)])
    return pixels


def _plain_pixels(picture: Image.Image) -> np.ndarray:
    picture = picture.convert("LA") if picture.mode == "La" else picture
    if picture.mode in ("LA", "PA", "RGBA") or "transparency" in picture.info:
        mode, conversion = "RGBA", cv2.COLOR_RGBA2BGRA
    elif picture.mode in ("1", "L"):
        return np.array(picture.convert("L"))
    else:
        mode, conversion = "RGB", cv2.COLOR_RGB2BGR
    picture.load()  # NumPy would swallow a decoder's error
    return cv2.cvtColor(
        np.asarray(picture if picture.mode == mode else picture.convert(mode)), conversion
    )


def _orientation(picture: Image.Image) -> int:
    with suppress(Exception):  # viewers, too, show a picture as stored if its EXIF is unreadable
        # PNG's own method would decode a deep picture a second time.
        return int(Image.Image.getexif(picture).get(_ORIENTATION, 1))
    return 1


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation == 1:
        return pixels
    stored = Image.fromarray(pixels)  # without the file's other tags, on which Pillow may trip
    stored.getexif()[_ORIENTATION] = orientation
    return np.array(ImageOps.exif_transpose(stored))


def _eight_bits(image: np.ndarray) -> np.ndarray:
    """Cameras put 10, 12 or 14 bits in the low end of 16; the high byte alone would be black."""
    # Hot pixels and a stuck column must not set the scale. Unlike a highlight, they are thin.
    thick = int(cv2.erode(image, np.ones((3, 3), np.uint8)).max())
    few = max(3, _HOT_SHARE * image.size)
    white = next(
        white
        for white in (2**bits - 1 for bits in (8, 10, 12, 14, 16))
        if thick <= white and np.count_nonzero(image > white) <= few
    )
    return cv2.convertScaleAbs(image, alpha=255 / white)


def check_depth(depth: np.ndarray | None, image: np.ndarray) -> np.ndarray | None:
    if depth is None:
        return None
    if not isinstance(depth, np.ndarray) or depth.dtype.kind != "f":
        raise ObjrecError("depth must be a float array in metres; divide millimetres by 1000.")
    if depth.shape != image.shape[:2]:
        raise ObjrecError(
            f"depth has the shape {depth.shape} and the image {image.shape[:2]}; align them first."
        )
    return depth
