"""What the titles of a table of sizes mean, and the units that it states."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..core.api.errors import ObjrecError
from .lengths import METRES_PER_UNIT

_OF = r"(?:(?:product|item|object|article|pack|package|packaging|box) ?)"
# A column's role, and its titles from the surest on.
_TITLES = {
    "file": (
        r"file ?(name)?|picture|image",
        rf"{_OF}?(image|picture|photo) ?(file)? ?(name|path)?",
    ),
    "name": (r"name", rf"{_OF}name|object|product"),
    "item": (r"item|article",),
    "sku": (rf"{_OF}?sku",),
    "code": (rf"{_OF}(id|code|number|no)", r"id", r"ean", r"gtin", r"upc", r"barcode"),
    "width": (r"width", rf"{_OF}width"),
    "thickness": (r"thickness|depth", rf"{_OF}(thickness|depth)"),
    "diameter": (r"diameter|dia|ø", rf"({_OF}|can ?|bottle ?)diameter"),
    "unit": (
        r"((size|length|width|dimension)s? )?units?",
        r"uom|units? of (measure(ment)?|length)",
    ),
}
KEY_ROLES = ("file", "name", "item", "sku", "code")
LENGTH_ROLES = ("width", "thickness", "diameter")
_DIMENSION = re.compile(rf"{_OF}?(width|height|length|depth|thickness|diameter)")
# Not after a number, as in "12 inch records", nor within a date's pattern.
_UNIT_IN_PROSE = re.compile(
    r"(?<!\d)(?<!\d )(?<![/\w])(?<!dd[-.])(?<!yy[-.])(?<!hh:)"
    r"(inches|feet|(?:centi|milli)?met(?:re|er)s|cm|mm)\b"
    r"|(?:\bin |[(\[:=] ?|^)(m|in|inch|ft)\W*$"
)


class Column(NamedTuple):
    position: int
    unit: str | None


def is_header(cells: list[str]) -> bool:
    if not re.search("width|dia|ø", "".join(cells).lower()):
        return False
    roles = {role for cell in cells for role, _ in _roles(_split_unit(cell)[0])}
    return not roles.isdisjoint(("width", "diameter")) and not roles.isdisjoint(KEY_ROLES)


def columns_by_role(header: list[str]) -> dict[str, Column]:
    found: dict[str, list[tuple[int, int, str | None]]] = {}
    for position, cell in enumerate(header):
        title, unit = _split_unit(cell)
        for role, rank in _roles(title):
            found.setdefault(role, []).append((rank, position, unit))
    columns = {}
    for role, candidates in found.items():
        (rank, position, unit), *others = sorted(candidates)
        if others and others[0][0] == rank and role != "code":
            titles = f"{header[position]!r} and {header[others[0][1]]!r}"
            raise ObjrecError(f"it has both {titles} for the {role}; keep one of them.")
        columns[role] = Column(position, unit)
    return columns


def units_of_dimensions(header: list[str]) -> set[str]:
    """The units in the titles of all sizes, such as the height, which is not used."""
    titles = map(_split_unit, header)
    return {unit for title, unit in titles if unit and _DIMENSION.fullmatch(title)}


def units_in_notes(notes: Iterable[str]) -> set[str]:
    """The units in sentences such as "All sizes in inches"."""
    return {"".join(found) for note in notes for found in _UNIT_IN_PROSE.findall(note.lower())}


def _split_unit(cell: str) -> tuple[str, str | None]:
    words = re.findall(r'[^\W_]+|"', cell.lower())
    unit = words.pop() if len(words) > 1 and words[-1] in METRES_PER_UNIT else None
    return " ".join(words).removesuffix(" in"), unit  # "width in cm"


def _roles(title: str) -> list[tuple[str, int]]:
    """The title's role with its rank, if it has one."""
    return [
        (role, rank)
        for role, patterns in _TITLES.items()
        for rank, pattern in enumerate(patterns)
        if re.fullmatch(pattern, title)
    ][:1]
