"""Which picture formats are read, and what to say of the files that are taken for pictures."""

from __future__ import annotations

import re
from contextlib import suppress
from importlib import import_module

from PIL import Image, TiffImagePlugin

from ..api.extras import how_to_install

FORMATS = "JPEG, PNG, HEIC, AVIF, WebP, GIF, TIFF, BMP or PNM"
PREFIX_BYTES = 1024  # of a file's start; an SVG's first tag may follow a long prologue
# Pillow knows more, but some of those run other programs.
_PLUGINS = ("Jpeg", "Png", "WebP", "Gif", "Tiff", "Bmp", "Ppm", "Avif")
_NAMES = (*map(str.upper, _PLUGINS), "HEIF")
# Pillow goes by two letters here, with which a text may begin.
_NOT_TEXT = {"BMP": rb"BM....\0\0\0\0", "PPM": rb"P[1-6]\s"}
_EXPORT = "export it as PNG, at 1000 pixels or more."
_OTHERS = {
    rb"....ftypavi[fs]": "an AVIF picture. " + how_to_install("'pillow>=11.3'"),
    rb"....ftyp(hei|hev|mif1|msf1)": "a HEIC picture. " + how_to_install("pillow-heif"),
    rb"%PDF-": f"a PDF document, not a picture; {_EXPORT}",
    rb"(\xef\xbb\xbf)?\s*(<[?!].*)?<svg\b": f"an SVG drawing, not a picture; {_EXPORT}",
    rb"%!PS|\xc5\xd0\xd3\xc6": f"a PostScript drawing, not a picture; {_EXPORT}",
    rb"8BPS": f"a Photoshop document; {_EXPORT}",
    rb"\xff\x0a|....JXL ": f"a JPEG XL picture, which is not supported; {_EXPORT}",
}


def formats_for(prefix: bytes) -> list[str]:
    """Pillow's names of the readable formats that begin so."""
    prefix = prefix[:16].ljust(16)
    accepting = ((name, Image.OPEN[name][1]) for name in _NAMES if name in Image.OPEN)
    # An answer in words means that Pillow was built without the decoder.
    names = (name for name, accept in accepting if accept and accept(prefix) is True)
    return [name for name in names if re.match(_NOT_TEXT.get(name, b""), prefix, re.S)]


def describe_other(prefix: bytes) -> str | None:
    """What an unreadable file is, and the remedy, if it is of a kind that holds pictures."""
    return next((text for start, text in _OTHERS.items() if re.match(start, prefix, re.S)), None)


def _install_decoders() -> None:
    for plugin in _PLUGINS:
        with suppress(ImportError):
            import_module(f"PIL.{plugin}ImagePlugin")
    with suppress(ImportError):
        import_module("pillow_heif").register_heif_opener()
    for order in (TiffImagePlugin.II, TiffImagePlugin.MM):
        # Layouts that Pillow's table lacks: grey with premultiplied alpha, and depth in doubles.
        TiffImagePlugin.OPEN_INFO.setdefault((order, 1, (1,), 1, (8, 8), (1,)), ("LA", "LA"))
        TiffImagePlugin.OPEN_INFO.setdefault((order, 1, (3,), 1, (64,), ()), ("F", "F;64NF"))


_install_decoders()
