"""Pictures as people have them, turned into upright 8-bit grey, BGR or BGRA arrays."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from .errors import ObjrecError
from .image_headers import is_image, read_header

MAX_PIXELS = 120_000_000  # above a phone's 108 MP
MAX_SIDE = 32_000  # OpenCV's warps address pixels with 16 bits
MAX_FILE_BYTES = 400_000_000  # above 48 MP of uncompressed 16-bit BGRA
FORMATS = "JPEG, PNG, WebP, TIFF, BMP or PNM"

# EXIF orientation: whether to transpose, then the argument of cv2.flip.
_TURNS = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """The picture in a file, whatever the file's suffix says."""
    return decode_image(read_image_bytes(path), str(path))


def read_image_bytes(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a regular image file.

    Any other path gets one and the same refusal, so that a remote caller learns nothing of it.
    """
    with suppress(OSError, ValueError, RuntimeError):
        file = Path(path).expanduser()
        # Opening a pipe or a device can block, as can reading the empty files of /proc.
        if file.is_file() and (size := file.stat().st_size):
            with file.open("rb") as stream:
                if is_image(stream.read(16)):
                    _check_length(size, str(path))
                    stream.seek(0)
                    return stream.read(size)
    raise ObjrecError(f"{path} is not a readable image file; give the path of a {FORMATS} file.")


def decode_image(data: bytes, source: str = "The image") -> np.ndarray:
    """The picture in an image file's bytes. `source` names it in refusals."""
    return check_image(decode_pixels(data, source))


def decode_pixels(data: bytes, source: str = "The image") -> np.ndarray:
    """The upright pixels in an image file's bytes, at their own bit depth."""
    _check_length(len(data), source)
    data = bytes(data)
    if not is_image(data):
        raise ObjrecError(f"{source} is in no supported format; use {FORMATS}.")
    pixels = None
    if header := read_header(data):
        check_size(header.columns, header.rows, source)
        try:
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        except (cv2.error, MemoryError) as error:
            raise ObjrecError(
                f"{source} is damaged, or too large for the free memory; save a smaller copy."
            ) from error
    if header is None or pixels is None:
        raise ObjrecError(f"{source} is cut short or damaged; copy or save it again.")
    transpose, flip = _TURNS.get(header.orientation, (False, None))
    pixels = cv2.transpose(pixels) if transpose else pixels
    return pixels if flip is None else cv2.flip(pixels, flip, dst=pixels)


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
    # Cameras put 10, 12 or 14 bits in the low end of 16; the high byte alone would be black.
    brightest = int(image.max())
    white = next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if brightest < 2**bits)
    return cv2.convertScaleAbs(image, alpha=255 / white)


def check_size(columns: int, rows: int, source: str = "The image") -> None:
    """Refuse an empty image, or one past the limits."""
    if min(columns, rows) < 1:
        raise ObjrecError(f"{source} is empty ({columns}x{rows}); give one with pixels.")
    if max(columns, rows) > MAX_SIDE or columns * rows > MAX_PIXELS:
        raise ObjrecError(
            f"{source} has {columns}x{rows} pixels; scale it down to at most "
            f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} pixels a side."
        )


def _check_length(length: int, source: str) -> None:
    if length > MAX_FILE_BYTES:
        raise ObjrecError(f"{source} is over {MAX_FILE_BYTES // 10**6} MB; save a smaller copy.")
