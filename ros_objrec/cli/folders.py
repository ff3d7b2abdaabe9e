"""What a folder holds: pictures, folders, and files that are neither."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from ..core.io.images import holds_picture

# A damaged file with such a name gets a refusal, and is not overlooked.
PICTURE_SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .png .webp .tif .tiff .bmp .ppm .pgm .pnm .heic .heif .avif .gif".split()  # noqa: SIM905
)
_SYSTEMS_OWN = ("Thumbs.db", "desktop.ini", "__MACOSX", "@eaDir")


class Contents(NamedTuple):
    pictures: list[Path]
    folders: list[Path]
    others: list[Path]


def contents_of(folder: Path) -> Contents:
    """All that is directly in it and not hidden, with 2.png before 10.png."""
    contents = Contents([], [], [])
    for path in sorted(folder.iterdir(), key=natural_order):
        if path.name.startswith(".") or path.name in _SYSTEMS_OWN:
            continue
        if path.is_dir():
            contents.folders.append(path)
        elif path.suffix.lower() in PICTURE_SUFFIXES or holds_picture(path):
            contents.pictures.append(path)
        else:
            contents.others.append(path)
    return contents


def natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name
