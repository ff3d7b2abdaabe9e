import array
import gzip
import struct
from contextlib import suppress
from itertools import groupby
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.io.encodings import decode_depth, decode_frame

ROWS, COLUMNS = 48, 64
BGR = cv2.resize(
    np.array([[(220, 40, 40), (40, 220, 40)], [(40, 40, 220), (200, 200, 60)]], np.uint8),
    (COLUMNS, ROWS),
)
GREY = BGR[:, :, 1]
BGRA = np.dstack([BGR, GREY])
MILLIMETRES = np.random.default_rng(0).integers(300, 4000, (ROWS, COLUMNS)).astype(np.uint16)
MILLIMETRES[5:20, 10:40] = MILLIMETRES[-1, -3:] = 0
METRES = MILLIMETRES / np.float32(1000)


def padded(pixels, padding):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    return np.pad(rows, ((0, 0), (0, padding)), constant_values=99)


def raw(encoding, pixels, padding=0, big=False, chroma=None):
    rows = padded(pixels.astype(pixels.dtype.newbyteorder(">" if big else "<")), padding)
    data = rows.tobytes()
    if chroma is not None:
        data += padded(chroma, padding * chroma.shape[1] * 2 // COLUMNS).tobytes()
    return SimpleNamespace(
        encoding=encoding,
        width=COLUMNS,
        height=ROWS,
        step=rows.shape[1],
        is_bigendian=int(big),
        data=array.array("B", data),
    )


def compressed(label, pixels, suffix=".png", prefix=b""):
    return SimpleNamespace(format=label, data=prefix + cv2.imencode(suffix, pixels)[1].tobytes())


def mosaic(order):
    cells = np.empty((ROWS, COLUMNS), np.uint8)
    for (y, x), colour in zip(np.ndindex(2, 2), order):
        cells[y::2, x::2] = BGR[y::2, x::2, "bgr".index(colour)]
    return cells


def every_encoding(padding=0, big=False):
    """Each message, written from the encoding's definition, with the pixels that it shows."""
    layouts = {
        "mono{}": (GREY, GREY),
        "{}UC1": (GREY, GREY),
        "{}UC3": (BGR, BGR),
        "{}UC4": (BGRA, BGRA),
        "bgr{}": (BGR, BGR),
        "rgb{}": (BGR[:, :, ::-1], BGR),
        "bgra{}": (BGRA, BGRA),
        "rgba{}": (BGRA[:, :, [2, 1, 0, 3]], BGRA),
        **{f"bayer_{o}{{}}": (mosaic(o), BGR) for o in ("rggb", "bggr", "gbrg", "grbg")},
    }
    for name, (stored, shown) in layouts.items():
        yield raw(name.format(8), stored, padding, big), shown
        yield raw(name.format(16), stored * np.uint16(257), padding, big), shown
    bt601 = np.array([[25, 129, 66], [112, -74, -38], [-18, -94, 112]]) / 256
    yuv = (BGR @ bt601.T + (16, 128, 128)).round().astype(np.uint8)
    luma, uv = yuv[:, :, 0], yuv[:, :, 1:]
    yuyv = np.dstack([luma, uv[:, ::2].reshape(ROWS, COLUMNS)])
    for name in ("yuyv", "yuv422_yuy2"):
        yield raw(name, yuyv, padding, big), BGR
    for name in ("uyvy", "yuv422"):
        yield raw(name, yuyv[:, :, ::-1], padding, big), BGR
    for name, chroma in {"nv12": uv[::2, ::2], "nv21": uv[::2, ::2, ::-1], "nv24": uv}.items():
        yield raw(name, luma, padding, big, chroma), BGR


def rvl(pixels):
    numbers, previous = [], 0
    for filled, run in groupby(pixels.ravel().tolist(), bool):
        run = list(run)
        numbers += [0] * (filled and not numbers) + [len(run)]
        for value in run if filled else ():
            numbers.append(
                2 * (value - previous) if value >= previous else 2 * (previous - value) - 1
            )
            previous = value
    digits = ""
    for number in numbers + [0] * (not filled):
        while number > 7:
            digits, number = digits + f"{8 | number & 7:x}", number >> 3
        digits += f"{number:x}"
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4")
    return struct.pack("<II", COLUMNS, ROWS) + words.astype("<u4").tobytes()


def every_depth():
    scale, offset = 10100.0, -1009.0
    inverse = np.where(METRES > 0, scale / METRES.clip(0.1) + offset, 0).round().astype(np.uint16)
    header = struct.pack("<iff", 0, scale, offset)
    return [
        raw("16UC1", MILLIMETRES),
        raw("mono16", MILLIMETRES, padding=3, big=True),
        raw("32FC1", METRES, padding=1),
        raw("32FC1", METRES, big=True),
        compressed("16UC1; png compressed ", MILLIMETRES),
        compressed("16UC1; compressedDepth", MILLIMETRES, prefix=bytes(12)),
        compressed("32FC1; compressedDepth png", inverse, prefix=header),
        SimpleNamespace(format="16UC1; compressedDepth rvl", data=bytes(12) + rvl(MILLIMETRES)),
        SimpleNamespace(format="32FC1; compressedDepth rvl", data=header + rvl(inverse)),
    ]


@pytest.mark.parametrize(("padding", "big"), [(0, False), (8, False), (3, False), (3, True)])
def test_every_encoding_shows_the_same_picture(padding, big):
    for message, shown in every_encoding(padding, big):
        frame = decode_frame(message)
        exact = not any(kind in message.encoding for kind in ("bayer", "yu", "uy", "nv"))
        assert (frame.dtype, frame.shape) == (np.uint8, shown.shape), message.encoding
        assert np.abs(frame.astype(int) - shown).mean() <= (0 if exact else 3), message.encoding


def test_a_planar_step_that_counts_every_plane():
    for message, shown in every_encoding():
        if message.encoding.startswith("nv"):
            message.step = len(message.data) // ROWS
            assert cv2.absdiff(decode_frame(message), shown).mean() < 3


def test_what_needs_no_conversion_is_not_copied():
    for message, decode in [
        (raw("bgr8", BGR, 8), decode_frame),
        (raw("32FC1", METRES), decode_depth),
    ]:
        assert np.shares_memory(decode(message), np.frombuffer(message.data, np.uint8))


@pytest.mark.parametrize(
    "message",
    [
        compressed("rgb8; jpeg compressed bgr8", BGR, ".jpg"),
        compressed("jpeg", BGR, ".png"),
        compressed("", BGR * np.uint16(257)),
        compressed("bayer_grbg8; png compressed ", mosaic("grbg")),
        compressed("bayer_grbg8; png compressed bgr8", BGR),
    ],
    ids=lambda message: message.format,
)
def test_a_compressed_payload_outranks_its_label(message):
    assert cv2.absdiff(decode_frame(message), BGR).mean() < 3


@pytest.mark.parametrize("message", every_depth())
def test_every_depth_encoding_gives_metres(message):
    depth = decode_depth(message)
    assert depth.dtype == np.float32
    np.testing.assert_allclose(np.nan_to_num(depth), METRES, atol=0.001)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoding": "h264"}, "h264"),
        ({"encoding": "32FC1"}, "32FC1"),
        ({"encoding": "bgra8"}, "mislabelled"),
        ({"step": 0}, "mislabelled"),
        ({"data": b"short"}, "cut short"),
        ({"width": 0}, "empty"),
        ({"height": 2**32 - 1}, "megapixels"),
        ({"encoding": "yuyv", "width": 63}, "even"),
        ({"encoding": "nv12", "height": 7}, "even"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(change, cause):
    with pytest.raises(ObjrecError, match=cause):
        decode_frame(SimpleNamespace(**vars(raw("bgr8", BGR)) | change))


def test_colour_is_not_depth():
    for message in (raw("bgr8", BGR), compressed("jpeg", GREY, ".jpg")):
        with pytest.raises(ObjrecError, match="depth image"):
            decode_depth(message)


def test_fuzzed_messages_give_an_image_or_a_refusal():
    rng, decoded = np.random.default_rng(2), 0
    seeds = [message for message, _ in every_encoding()] + 3 * every_depth()
    labels = [vars(seed).get("encoding") or seed.format for seed in seeds]
    for _ in range(3000):
        fields = dict(vars(seeds[rng.integers(len(seeds))]))
        for key in rng.choice(list(fields), 2):
            if key == "data":
                data = bytearray(fields[key])
                if data:
                    data[rng.integers(min(len(data), rng.choice([40, 10**6])))] = rng.integers(256)
                fields[key] = bytes(data[: rng.choice([len(data), rng.integers(len(data) + 1)])])
            elif isinstance(fields[key], str):
                fields[key] = str(rng.choice(labels))
            else:
                fields[key] = int(rng.choice([0, 1, 2, 3, 47, 48, 63, 64, 193, 2**31, 2**32 - 1]))
        for decode, dtype in ((decode_frame, np.uint8), (decode_depth, np.float32)):
            with suppress(ObjrecError):
                assert decode(SimpleNamespace(**fields)).dtype == dtype
                decoded += 1
    assert 100 < decoded < 3000


def through_zstd(message):
    layout = (message.height, message.width, message.is_bigendian, message.step)
    head = struct.pack("<IIBII", *layout, len(message.encoding)) + message.encoding.encode()
    return SimpleNamespace(format="zstd", data=head + gzip.compress(bytes(message.data)))


def test_the_zstd_transport_gives_the_raw_image():
    colour = through_zstd(raw("bgr8", BGR, padding=2))
    assert np.array_equal(decode_frame(colour), BGR)
    depth = raw("16UC1", MILLIMETRES, big=True)
    assert np.array_equal(decode_depth(through_zstd(depth)), decode_depth(depth))
    for length in range(0, len(colour.data) - 20, 97):
        with pytest.raises(ObjrecError, match=r"damaged|cut short"):
            decode_frame(SimpleNamespace(format="zstd", data=colour.data[:length]))
