import io
import os
import struct
import subprocess
import sys
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from PIL import Image

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.io import images
from ros_objrec.core.io.images import check_image, decode_image, read_image

# Pillow warns of the tags that these tests damage.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")

SUFFIXES = [".png", ".jpg", ".webp", ".tiff", ".bmp", ".ppm"]
PICTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8), (64, 48))
WITH_ALPHA = np.dstack([PICTURE, PICTURE[:, :, 0] | 1])
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def encoded(picture, suffix, *settings):
    return cv2.imencode(suffix, np.ascontiguousarray(picture), settings)[1].tobytes()


def saved(picture, kind, **options):
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    return stream.getvalue()


def exif(orientation):
    return b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 274, 3, 1, orientation, 0, 0)


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_exif(picture, suffix, orientation):
    data, tags = encoded(picture, suffix), exif(orientation)
    if suffix == ".jpg":
        return (
            data[:2]
            + b"\xff\xe1"
            + struct.pack(">H", len(tags) + 8)
            + b"Exif\0\0"
            + tags
            + data[2:]
        )
    if suffix == ".png":
        return data[:33] + png_chunk(b"eXIf", tags) + data[33:]
    sides = b"".join((side - 1).to_bytes(3, "little") for side in picture.shape[1::-1])
    body = b"WEBPVP8X" + struct.pack("<II", 10, 0x18) + sides + data[12:]
    body += b"EXIF" + struct.pack("<I", len(tags)) + tags
    return b"RIFF" + struct.pack("<I", len(body)) + body


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_format_is_read_whatever_the_file_is_called(tmp_path, suffix):
    path = tmp_path / "café au lait.JPG"
    path.write_bytes(encoded(PICTURE, suffix))
    assert cv2.absdiff(read_image(path), PICTURE).mean() <= (3 if suffix == ".jpg" else 0)


@pytest.mark.parametrize(
    "data",
    [
        encoded(PICTURE, ".webp", cv2.IMWRITE_WEBP_QUALITY, 90),
        encoded(PICTURE, ".jpg", cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
        encoded(PICTURE, ".jpg") + b"a motion photo's video",
        encoded(PICTURE, ".ppm").replace(b"P6\n", b"P6\n# 999 999\n", 1),
    ],
    ids=["lossy WebP", "progressive", "trailer", "comment"],
)
def test_variations_of_the_formats(data):
    assert cv2.absdiff(decode_image(data), PICTURE).mean() < 4


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_exif_turns_the_picture_upright_and_keeps_alpha(suffix, orientation):
    upright = PICTURE if suffix == ".jpg" else WITH_ALPHA
    found = decode_image(with_exif(STORED[orientation](upright), suffix, orientation))
    assert found.shape == upright.shape
    assert cv2.absdiff(found, upright).mean() < 3


def test_a_48_megapixel_phone_photo():
    found = decode_image(with_exif(cv2.resize(np.rot90(PICTURE).copy(), (8000, 6000)), ".jpg", 6))
    assert found.shape == (8000, 6000, 3)
    assert cv2.absdiff(cv2.resize(found, (64, 48)), PICTURE).mean() < 3


@pytest.mark.parametrize("picture", [PICTURE, WITH_ALPHA, PICTURE[:, :, 0]], ids=np.shape)
def test_16_bits_give_the_same_as_8(picture):
    assert np.array_equal(decode_image(encoded(picture * np.uint16(257), ".png")), picture)


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_sensor_with_fewer_bits_is_not_black(bits):
    sensed = (PICTURE / 255 * (2**bits - 1)).round().astype(np.uint16)
    assert np.array_equal(check_image(sensed), PICTURE)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_a_sensors_colour_file_with_fewer_bits_is_not_black(suffix):
    sensed = (WITH_ALPHA * np.array([4095, 4095, 4095, 65535]) / 255).round().astype(np.uint16)
    assert np.array_equal(decode_image(encoded(sensed[:, :, :3], suffix)), PICTURE)
    assert np.array_equal(check_image(sensed), WITH_ALPHA)


@pytest.mark.parametrize("seed", range(20))
def test_hot_pixels_change_no_other_pixel(seed):
    rng = np.random.default_rng(seed)
    clean = cv2.resize(PICTURE, (640, 480))[:, :, (slice(3), 0)[seed % 2]]
    sensed = (clean / 255 * (2 ** rng.choice([8, 10, 12, 14]) - 1)).round().astype(np.uint16)
    hot = rng.random(clean.shape[:2]) < rng.choice([1e-5, 1e-3])
    hot[(slice(None), 7)[seed % 3 > 0], rng.integers(640)] = True  # a column, or one more pixel
    sensed[hot] = 65535
    found = check_image(sensed)
    assert np.array_equal(found[~hot], clean[~hot]) and (found[hot] == 255).all()


def test_a_small_bright_object_in_a_dark_frame_sets_the_scale():
    scene = np.full((1080, 1920), 3, np.uint8)
    scene[100:148, 200:264] = PICTURE[:, :, 0]
    assert np.array_equal(check_image(scene * np.uint16(257)), scene)


GREY = np.maximum(PICTURE[:, :, 0], 1)
MASK = cv2.circle(np.zeros_like(GREY), (30, 24), 20, 255, -1)


def keyed(pixels):
    """A grey PNG in which 0 is transparent."""
    data = encoded(pixels, ".png")
    return data[:33] + png_chunk(b"tRNS", bytes(2)) + data[33:]


def premultiplied():
    data = saved(Image.fromarray(np.dstack([GREY & MASK, MASK])), "TIFF")
    straight, associated = (struct.pack("<HHIH", 338, 3, 1, kind) for kind in (2, 1))
    assert straight in data
    return data.replace(straight, associated)


def paletted():
    picture = Image.fromarray(GREY & MASK)
    picture.putpalette(np.repeat(np.arange(256), 3).tolist())
    return picture


@pytest.mark.parametrize(
    "make",
    [
        lambda: keyed(GREY & MASK),
        lambda: keyed((GREY & MASK) * np.uint16(257)),
        lambda: saved(Image.fromarray(np.dstack([GREY, MASK])), "TIFF"),
        lambda: saved(Image.fromarray(np.dstack([GREY, MASK])), "TIFF", compression="tiff_lzw"),
        lambda: saved(Image.fromarray(np.dstack([GREY, MASK])), "PNG"),
        lambda: saved(Image.fromarray(GREY & MASK).convert("RGB"), "PNG", transparency=(0, 0, 0)),
        lambda: saved(paletted(), "PNG", transparency=0),
        lambda: saved(paletted(), "GIF", transparency=0),
        premultiplied,
    ],
    ids=["tRNS", "tRNS 16", "TIFF", "LZW TIFF", "grey+alpha", "RGB tRNS", "palette", "GIF", "La"],
)
def test_every_way_to_store_transparency_gives_the_same(make):
    found = decode_image(make())
    assert np.array_equal(found[:, :, 3], MASK)
    assert (found[MASK > 0, :3] == GREY[MASK > 0, None]).all()


@pytest.mark.parametrize(("kind", "mode"), [("GIF", "RGB"), ("JPEG", "CMYK"), ("TIFF", "CMYK")])
def test_other_colour_spaces(kind, mode):
    data = saved(Image.fromarray(PICTURE[:, :, ::-1]).convert(mode), kind)
    assert cv2.absdiff(decode_image(data)[:, :, :3], PICTURE).mean() < 6


@pytest.mark.parametrize(("kind", "module"), [("HEIF", "pillow_heif"), ("AVIF", "PIL._avif")])
def test_a_phones_formats_are_read_upright(tmp_path, kind, module):
    pytest.importorskip(module, reason=f"{kind} needs a package from pip")
    stored = Image.fromarray(STORED[6](PICTURE)[:, :, ::-1])
    (tmp_path / "photo").write_bytes(saved(stored, kind, quality=95, exif=b"Exif\0\0" + exif(6)))
    assert cv2.absdiff(read_image(tmp_path / "photo"), PICTURE).mean() < 4


def test_without_its_package_a_heic_file_gets_the_instruction(tmp_path):
    (tmp_path / "photo.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(100))
    script = "import sys; sys.modules['pillow_heif'] = None; "
    script += "import ros_objrec.core.io.images as i; "
    command = [sys.executable, "-c", script + "i.read_image(sys.argv[1])", tmp_path / "photo.heic"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert "is a HEIC picture" in said and "pip install pillow-heif" in said and "venv" in said


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"%PDF-1.7\n", "a PDF"),
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "an SVG"),
        (b'<?xml version="1.0"?>\n<!-- by an editor -->\n<svg/>', "an SVG"),
    ],
)
def test_artwork_is_refused_as_what_it_is(tmp_path, data, kind):
    (tmp_path / "label.png").write_bytes(data)
    for read in (lambda: decode_image(data), lambda: read_image(tmp_path / "label.png")):
        with pytest.raises(ObjrecError, match=f"is {kind}.*export it as PNG"):
            read()


@pytest.mark.parametrize("seed", range(12))
def test_a_jpeg_may_lack_its_end_marker_but_nothing_more(seed):
    rng = np.random.default_rng(seed)
    picture = rng.integers(0, 256, (*rng.integers(30, 90, 2), 3), np.uint8)
    settings = (cv2.IMWRITE_JPEG_PROGRESSIVE, seed % 2, cv2.IMWRITE_JPEG_RST_INTERVAL, seed % 3)
    data = encoded(picture, ".jpg", *settings)
    assert np.array_equal(decode_image(data[:-2]), decode_image(data))
    with pytest.raises(ObjrecError, match="cut short"):
        decode_image(data[: -rng.integers(20, 200)])


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["TIFF", "PNG"])
@pytest.mark.parametrize("grey", [GREY, GREY * np.uint16(257)], ids=["8 bits", "16 bits"])
def test_grey_files_are_turned_once(grey, kind, orientation):
    stored = np.ascontiguousarray(STORED[orientation](grey))
    data = with_exif(stored, ".png", orientation)
    if kind == "TIFF":
        data = saved(Image.fromarray(stored), kind, tiffinfo={274: orientation})
    assert np.array_equal(decode_image(data), GREY)


@pytest.mark.parametrize(
    ("suffix", "dtype"),
    [(".png", "u2"), (".pgm", "u2"), (".tiff", "u2"), (".tiff", "f4"), (".tiff", "f8")],
)
def test_depth_keeps_its_values(suffix, dtype):
    depth = (GREY * 17.25).astype(dtype)
    data = encoded(depth, suffix).replace(b"\n65535\n", b"\n10000\n", 1)
    found = images.decode_pixels(data)
    assert found.dtype == depth.dtype and np.array_equal(found, depth)


def test_a_good_array_is_not_copied():
    assert check_image(PICTURE) is PICTURE


@pytest.mark.parametrize(
    "array",
    [None, "a.png", PICTURE / 255, PICTURE[:0], PICTURE[:, :, :2], PICTURE[0, 0], PICTURE[None]],
    ids=["none", "path", "float", "empty", "two channels", "row", "batch"],
)
def test_what_is_no_image_is_refused(array):
    with pytest.raises(ObjrecError, match="The image"):
        check_image(array)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.95])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_truncated_file_is_refused(suffix, share):
    data = encoded(PICTURE, suffix)
    with pytest.raises(ObjrecError, match=r"cut short|damaged|no supported format"):
        decode_image(data[: int(share * len(data))])


def test_other_paths_all_get_the_same_refusal(tmp_path):
    (tmp_path / "text").write_text("password=hunter2")
    for text in ("P", "Python notes", "BMW parts"):
        (tmp_path / text).write_text(text)
    (tmp_path / "empty").touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "text")
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "large").open("wb") as stream:
        stream.truncate(2 * images.MAX_FILE_BYTES)
    messages = set()
    for name in ["missing", "nul\0", "x" * 300, *(path.name for path in tmp_path.iterdir())]:
        with pytest.raises(ObjrecError) as refusal:
            read_image(tmp_path / name)
        messages.add(str(refusal.value).replace(str(tmp_path / name), ""))
    assert len(messages) == 1


def declaring(suffix, side):
    data = encoded(PICTURE, suffix)
    if suffix == ".png":
        return (
            data[:8] + png_chunk(b"IHDR", struct.pack(">II", side, side) + data[24:29]) + data[33:]
        )
    old, new = {
        ".jpg": (struct.pack(">HH", 48, 64), struct.pack(">HH", side, side)),
        ".bmp": (struct.pack("<ii", 64, 48), struct.pack("<ii", side, -side)),
        ".ppm": (b"64 48", b"%d %d" % (side, side)),
        ".webp": (data[21:25], struct.pack("<I", side << 14 | side)),
        ".tiff": (struct.pack("<HHIH", 256, 3, 1, 64), struct.pack("<HHIH", 256, 3, 1, 4 * side)),
    }[suffix]
    assert old in data
    return data.replace(old, new, 1)


def test_huge_images_are_refused_under_a_memory_cap(tmp_path):
    for suffix in SUFFIXES:
        (tmp_path / f"huge{suffix}").write_bytes(declaring(suffix, 16_000))
    with (tmp_path / "long.png").open("wb") as stream:
        stream.write(encoded(PICTURE, ".png"))
        stream.truncate(images.MAX_FILE_BYTES + 1)
    script = """
import pathlib, resource, sys
from ros_objrec.core.io.images import ObjrecError, read_image
def memory(key):
    return 1000 * int(pathlib.Path("/proc/self/status").read_text().split(key)[1].split()[0])
def refuse(paths):
    for path in paths:
        try:
            read_image(path)
        except ObjrecError as error:
            print(error)
files = set(pathlib.Path(sys.argv[1]).iterdir())
# An older Pillow reserves addresses for a WebP as it opens it. It must not use them.
reserving = {path for path in files if path.suffix == ".webp"}
peak = memory("VmHWM:")
refuse(reserving)
assert memory("VmHWM:") < peak + 50_000_000
resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize:") + 50_000_000,) * 2)
refuse(files - reserving)
"""
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert said.count("at most 120 megapixels") == len(SUFFIXES)
    assert "long.png is over 400 MB" in said


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_fuzzed_files_give_an_image_or_a_refusal(suffix):
    rng, decoded = np.random.default_rng(1), 0
    small = PICTURE[:12, :16]
    data = with_exif(small, suffix, 6) if suffix in SUFFIXES[:3] else encoded(small, suffix)
    for _ in range(300):
        fuzzed = np.frombuffer(data, np.uint8).copy()
        fuzzed[rng.integers(len(data))] = rng.choice([0, 255, rng.integers(256)])
        with suppress(ObjrecError):
            assert decode_image(fuzzed.tobytes()).dtype == np.uint8
            decoded += 1
    assert 0 < decoded < 300
