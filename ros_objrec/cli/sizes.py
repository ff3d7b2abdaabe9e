"""The table of sizes for a folder of pictures, as spreadsheets save it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.api.errors import ObjrecError
from ..core.model.view import FACES
from .lengths import METRES_PER_UNIT, parse_length, stated_unit
from .size_columns import (
    KEY_ROLES,
    LENGTH_ROLES,
    columns_by_role,
    is_header,
    units_in_notes,
    units_of_dimensions,
)
from .table_files import Row, Sheet, clean, read_sheets

_ACROSS = ("width", "diameter")
_ABOUT_SIZES = re.compile(r"\b(size|dimension|measure|unit|width|length|diameter)", re.IGNORECASE)


@dataclass(frozen=True)
class SizeRow:
    place: str
    keys: tuple[str, ...]  # what its picture or folder may be called, the surest first
    name: str | None  # of the object, where the picture is called otherwise
    width: float | None
    thickness: float | None
    diameter: float | None

    @property
    def key(self) -> str:
        return self.keys[0] if self.keys else ""


def read_sizes(path: Path, encoding: str = "utf-8-sig") -> list[SizeRow]:
    """The table's rows. A doubtful value refuses the whole table before anything is taught."""
    sheets = read_sheets(path, encoding, is_header)
    if not (sheets := [each for each in sheets if any(is_header(row.cells) for row in each.rows)]):
        raise ObjrecError(
            f"{path} has no header row; give it the columns 'name' (or 'file') and 'width' "
            "or 'diameter', such as name,width_mm."
        )
    try:
        return [row for sheet in sheets for table in _tables(sheet) for row in table.rows()]
    except ObjrecError as error:
        raise ObjrecError(f"{path}, {error}") from None


def match_rows(
    rows: Sequence[SizeRow], callings: Mapping[Path, Iterable[str]]
) -> tuple[dict[Path, SizeRow], list[SizeRow]]:
    """The row of each path, given what it may be called, and the rows left over.

    Letter case counts only where it must.
    """
    exact: dict[str, list[Path]] = {}
    folded: dict[str, list[Path]] = {}
    for path, keys in callings.items():
        for key in set(map(clean, keys)):
            exact.setdefault(key, []).append(path)
            folded.setdefault(key.casefold(), []).append(path)
    matched: dict[Path, SizeRow] = {}
    spare = []
    for row in rows:
        if not (key := next((key for key in row.keys if key.casefold() in folded), "")):
            spare.append(row)
            continue
        if key == row.name and len(row.keys) > 1:  # found by its name, so it keeps its spelling
            row = replace(row, name=None)
        for path in exact.get(key) or folded[key.casefold()]:
            first = matched.setdefault(path, row)
            if replace(first, place=row.place, keys=row.keys) != row:
                raise ObjrecError(
                    f"The sizes disagree about {path.name}, in {first.place} and {row.place}; "
                    "keep one of them."
                )
    return matched, spare


def _tables(sheet: Sheet) -> list[_Table]:
    """A header may come again further down, with other columns or units."""
    starts = [at for at, row in enumerate(sheet.rows) if is_header(row.cells)]
    notes = [sheet.title, *(cell for row in sheet.rows[: starts[0]] for cell in row.cells)]
    notes += [" ".join(row.cells) for row in sheet.rows[starts[0] :] if _is_note(row)]
    return [
        _Table(sheet.rows[start], sheet.rows[start + 1 : stop], units_in_notes(notes))
        for start, stop in zip(starts, [*starts[1:], len(sheet.rows)])
    ]


def _is_note(row: Row) -> bool:
    """A sentence about the unit, among or below the objects."""
    text = " ".join(row.cells)
    says_unit = _ABOUT_SIZES.search(text) and units_in_notes([text])
    return bool(says_unit) and not is_header(row.cells) and not re.search(r"\d", text)


class _Table:
    def __init__(self, header: Row, body: list[Row], noted_units: set[str]) -> None:
        self._width = len(header.cells)
        try:
            self._columns = columns_by_role(header.cells)
        except ObjrecError as error:
            raise ObjrecError(f"{header.place}: {error}") from None
        self._body = [row for row in body if not _is_note(row)]
        self._units = {role: column.unit for role, column in self._columns.items()}
        if self._body and any(_as_unit(self._text(self._body[0], role)) for role in _ACROSS):
            below = self._body.pop(0)  # a row of units
            for role in LENGTH_ROLES:
                self._units[role] = _as_unit(self._text(below, role)) or self._units.get(role)
        # For a size without a unit of its own.
        self._common_units = noted_units | units_of_dimensions(header.cells)
        self._common_units |= {unit for unit in [self._units.get("width")] if unit}
        cells = (self._text(row, role) for row in self._body for role in LENGTH_ROLES)
        self._mixed = any(METRES_PER_UNIT[stated_unit(cell) or "m"] != 1 for cell in cells)

    def rows(self) -> list[SizeRow]:
        return [self._row(row) for row in self._body]

    def _row(self, row: Row) -> SizeRow:
        try:
            if any(row.cells[self._width :]) and row.place.startswith("line"):
                raise ObjrecError(
                    "it has more cells than the header; quote values that hold a comma."
                )
            if (width := self._length(row, "width")) == 0:
                raise ObjrecError("the width is 0; give the real one, or leave the cell empty.")
            thickness = self._length(row, "thickness") or None
            diameter = self._length(row, "diameter") or None
        except ObjrecError as error:
            raise ObjrecError(f"{row.place}: {error}") from None
        file, *names, code = (self._text(row, role) for role in KEY_ROLES)
        keys = _endings(file) if file else tuple(filter(None, (*names, code)))
        name = next(filter(None, names), None) if file or len(keys) > 1 else None
        # A catalogue gives a can's diameter as its width too. Only a wider one is a flat label's.
        width = None if diameter and width and width < 1.1 * diameter else width
        return SizeRow(row.place, keys, name, width, thickness, diameter)

    def _text(self, row: Row, role: str) -> str:
        there = role in self._columns and self._columns[role].position < len(row.cells)
        return row.cells[self._columns[role].position] if there else ""

    def _length(self, row: Row, role: str) -> float | None:
        if not (text := self._text(row, role)):
            return None
        if stated_unit(text):
            return parse_length(text)
        in_row = self._text(row, "unit")
        units = {unit for unit in (_as_unit(in_row), self._units.get(role)) if unit}
        units = units or self._common_units
        if len({METRES_PER_UNIT[unit] for unit in units}) > 1:
            raise ObjrecError(
                f"the {role} {text!r} could be in {' or '.join(sorted(units))}; "
                "state one unit in its title or its cell."
            )
        if units:
            return parse_length(text, min(units))
        if in_row:
            raise ObjrecError(f"{in_row!r} is not a unit of length; write m, cm, mm or in.")
        metres = parse_length(text)
        others = (stated_unit(self._text(row, each)) for each in _ACROSS)
        beside = any(METRES_PER_UNIT[unit or "m"] != 1 for unit in others)
        if metres and (beside or (self._mixed and metres >= 1)):
            raise ObjrecError(f"the {role} {text!r} has no unit, while others do; add it.")
        return metres


def _endings(file: str) -> tuple[str, ...]:
    """A path, and what is left as its folders are dropped. Any product may have a front.jpg."""
    parts = re.split(r"[/\\]", file)
    last = len(parts) - (len(parts) > 1 and parts[-1].lower().startswith(FACES))
    return tuple("/".join(parts[start:]) for start in range(last))


def _as_unit(text: str) -> str | None:
    unit = text.lower().strip("()[]. ")
    return unit if unit in METRES_PER_UNIT else None
