"""Objects' names, and the identifiers that are made from them."""

from __future__ import annotations

import hashlib
import re
import unicodedata

from .errors import ObjrecError

MAX_NAME_LENGTH = 255  # characters; every file name fits
_PLAIN = re.compile(r"[A-Za-z0-9]+(_[A-Za-z0-9]+)*")
_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")  # controls, undecodable bytes and line breaks


def check_name(name: str) -> str:
    """The name as it is stored: without outer spaces, and with accents composed.

    macOS spells "é" in file names as two code points, and a keyboard as one.
    """
    if not isinstance(name, str) or not name.strip():
        raise ObjrecError("The object has no name; give it one, such as 'cereal'.")
    name = unicodedata.normalize("NFC", name.strip())
    if len(name) > MAX_NAME_LENGTH:
        raise ObjrecError(f"The name has {len(name)} characters; use at most {MAX_NAME_LENGTH}.")
    if any(unicodedata.category(letter) in _UNPRINTABLE for letter in name):
        raise ObjrecError(f"The name {name!r} has an unprintable character; use plain text.")
    return name


def frame_token(name: str) -> str:
    """Letters, digits and underscores for a TF frame; distinct names give distinct tokens."""
    # No plain name has two underscores in a row, so the two forms never meet.
    return name if _PLAIN.fullmatch(name) else f"{_slug(name)}__{_digest(name)}"


def file_stem(name: str) -> str:
    """A short file name without a path, distinct even where the file system ignores case."""
    return f"{_slug(name).lower()}-{_digest(name)}"


def _slug(name: str) -> str:
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[A-Za-z0-9]+", unaccented))[:48].rstrip("_") or "object"


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:12]
