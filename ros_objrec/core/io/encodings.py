"""The contents of sensor_msgs' Image and CompressedImage, without importing ROS.

Anything with a message's attributes will do, so the node and the bag reader share this.
"""

from __future__ import annotations

import struct
import zlib
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from ..api.errors import ObjrecError
from .images import MAX_FILE_BYTES, check_image, check_size, decode_image, decode_pixels
from .rvl import decode_rvl

# OpenCV names a mosaic after the second row's second and third pixels, ROS after the first four.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_CHANNELS_AND_CONVERSION: dict[str, tuple[int, int | None]] = {
    "mono{}": (1, None),
    "bgr{}": (3, None),
    "bgra{}": (4, None),
    "rgb{}": (3, cv2.COLOR_RGB2BGR),
    "rgba{}": (4, cv2.COLOR_RGBA2BGRA),
    **{f"{{}}uc{channels}": (channels, None) for channels in (1, 3, 4)},
    **{f"bayer_{mosaic}{{}}": (1, conversion) for mosaic, conversion in _BAYER.items()},
}
# Encoding: sample type, channels, conversion.
_PACKED: dict[str, tuple[str, int, int | None]] = {
    **{
        name.format(bits): (f"u{bits // 8}", *layout)
        for name, layout in _CHANNELS_AND_CONVERSION.items()
        for bits in (8, 16)
    },
    **dict.fromkeys(("uyvy", "yuv422"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), ("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
}
_SUBSAMPLED = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
# BT.601 with video range, which OpenCV applies to every YUV layout but 4:4:4.
_BGR_FROM_YUV = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_BGR_FROM_NV24 = np.column_stack([_BGR_FROM_YUV, -_BGR_FROM_YUV @ (16, 128, 128)])
_DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
_DEPTH_HEADER = struct.Struct("<4xff")  # compressedDepth: the two terms of inverse depth
_ZSTD_HEADER = struct.Struct("<IIBII")  # height, width, byte order, step, the encoding's length
_ANY_WRAPPER = 32 + zlib.MAX_WBITS  # zlib's or gzip's


def decode_frame(message: Any) -> np.ndarray:
    """An Image or CompressedImage as 8-bit grey, BGR or BGRA. It may share the message's memory."""
    message = _unpacked(message)
    try:
        return _decode_raw(message) if hasattr(message, "encoding") else _decode_compressed(message)
    except cv2.error as error:
        raise ObjrecError(
            "The image is too small for its encoding, or too large for the free memory; "
            "set the camera to another size."
        ) from error


def decode_depth(message: Any) -> np.ndarray:
    """An Image or CompressedImage of depth as float32 metres. Holes are 0 or NaN."""
    message = _unpacked(message)
    if hasattr(message, "encoding"):
        if (sample := _DEPTH_TYPES.get(message.encoding.lower())) is None:
            raise ObjrecError(
                f"The depth image has the encoding {message.encoding!r}; "
                "use a topic with 16UC1 (millimetres) or 32FC1 (metres)."
            )
        return depth_in_metres(_view(message, sample, 1, message.height, message.step))
    data = bytes(message.data)
    if "compressedDepth" not in message.format:
        return depth_in_metres(decode_pixels(data, "The depth image"))
    payload = data[_DEPTH_HEADER.size :]
    stored = (
        decode_rvl(payload)
        if message.format.endswith("rvl")
        else decode_pixels(payload, "The depth image")
    )
    if not message.format.startswith("32F"):
        return depth_in_metres(stored)
    scale, offset = _DEPTH_HEADER.unpack_from(data)
    inverse = depth_in_metres(stored, unit=1)
    with np.errstate(all="ignore"):
        return np.where(inverse > 0, scale / (inverse - offset), np.float32("nan"))


def depth_in_metres(pixels: np.ndarray, unit: float = 0.001) -> np.ndarray:
    """Floats are metres already; 16-bit integers count `unit` metres."""
    if pixels.ndim != 2 or not (pixels.dtype == np.uint16 or pixels.dtype.kind == "f"):
        raise ObjrecError(
            "The depth image holds no distances; give one channel of 16-bit integers or of floats."
        )
    if pixels.dtype.kind == "f":
        return pixels.astype(np.float32, copy=False)
    return np.multiply(pixels, unit, dtype=np.float32)


def encoding_of(message: Any) -> str:
    """The pixels' encoding; for a picture file, its format string, which begins with that."""
    message = _unpacked(message)
    return message.encoding if hasattr(message, "encoding") else message.format


def _unpacked(message: Any) -> Any:
    """The Image within a message of the zstd transport, whose payload is in fact deflated."""
    if getattr(message, "format", None) != "zstd":
        return message
    try:
        data = bytes(message.data)
        height, width, is_bigendian, step, length = _ZSTD_HEADER.unpack_from(data)
        check_size(width, height)
        start = _ZSTD_HEADER.size + length
        encoding = data[_ZSTD_HEADER.size : start].decode()
        most = min(3 * step * height + 1, MAX_FILE_BYTES)  # planar YUV is longer than its rows
        pixels = zlib.decompressobj(_ANY_WRAPPER).decompress(data[start:], most)
    except (struct.error, zlib.error, UnicodeError):
        raise ObjrecError("The zstd image is damaged; use the raw or compressed topic.") from None
    layout = {"height": height, "width": width, "step": step, "is_bigendian": is_bigendian}
    return SimpleNamespace(encoding=encoding, data=pixels, **layout)


def _decode_raw(message: Any) -> np.ndarray:
    encoding = message.encoding.lower()
    if encoding in _PACKED:
        sample, channels, conversion = _PACKED[encoding]
        pixels = _view(message, sample, channels, message.height, message.step)
        if channels == 2:
            _check_even(message, message.width)
        else:
            pixels = check_image(pixels)
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    if encoding in _SUBSAMPLED:
        _check_even(message, message.width, message.height)
        planes = _view(message, "u1", 1, message.height * 3 // 2, _luma_step(message, 1.5))
        return cv2.cvtColor(planes, _SUBSAMPLED[encoding])
    if encoding == "nv24":
        rows, step = message.height, _luma_step(message, 3)
        luma = _view(message, "u1", 1, rows, step)
        chroma = _view(message, "u1", 2, rows, 2 * step, offset=rows * step)
        return cv2.transform(np.dstack([luma, chroma]), _BGR_FROM_NV24)
    raise ObjrecError(
        f"The image has the encoding {message.encoding!r}; "
        "use a topic with a colour, mono, Bayer or YUV encoding."
    )


def _decode_compressed(message: Any) -> np.ndarray:
    pixels = decode_image(message.data)
    # The payload says all but one thing: that its single channel is still a mosaic.
    original, _, stored = message.format.partition(";")
    mosaic = _BAYER.get(original[6:10]) if original.startswith("bayer_") else None
    if mosaic is not None and pixels.ndim == 2 and "mono" not in stored:
        return cv2.cvtColor(pixels, mosaic)
    return pixels


def _check_even(message: Any, *sides: int) -> None:
    if any(side % 2 for side in sides):
        raise ObjrecError(
            f"A {message.encoding} image cannot be {message.width}x{message.height}, "
            "since pairs of pixels share a colour; set the camera to an even size."
        )


def _luma_step(message: Any, bytes_per_pixel: float) -> int:
    """Some drivers count all planes in `step`, to keep the data step * height long."""
    all_planes = message.step == message.width * bytes_per_pixel
    short = len(message.data) < message.step * message.height * bytes_per_pixel
    return message.width if all_planes and short else message.step


def _view(
    message: Any, sample: str, channels: int, rows: int, step: int, offset: int = 0
) -> np.ndarray:
    """Rows of the message's buffer, copied only if their byte order or alignment is foreign."""
    check_size(message.width, message.height)
    dtype = np.dtype((">" if message.is_bigendian else "<") + sample)
    pixel = channels * dtype.itemsize
    data = np.frombuffer(message.data, np.uint8)
    if step < message.width * pixel or len(data) < offset + rows * step:
        raise ObjrecError(
            f"The image is cut short or mislabelled: {len(data)} bytes with a step of "
            f"{message.step} are not {message.width}x{message.height} pixels of "
            f"{message.encoding}. Fix the publisher."
        )
    shape, strides = (rows, message.width, channels), (step, pixel, dtype.itemsize)
    pixels: np.ndarray = np.ndarray(shape, dtype, data, offset, strides)
    pixels = np.require(pixels, np.dtype(sample), "A")
    return pixels[:, :, 0] if channels == 1 else pixels
