"""The table of sizes for a folder of pictures, as spreadsheets save it."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ObjrecError
from .lengths import METRES_PER_UNIT, parse_length

MAX_TABLE_BYTES = 20_000_000
_HEADER_WITHIN = 50  # rows; a title and notes may come first
_ROLES = {
    **dict.fromkeys(("file", "filename", "file name", "picture", "image"), "file"),
    **dict.fromkeys(("name", "object", "product"), "name"),
    "width": "width",
    **dict.fromkeys(("thickness", "depth"), "thickness"),
}


@dataclass(frozen=True)
class SizeRow:
    line: int
    key: str  # the picture's file name, with or without its suffix
    name: str | None  # given only by a table with both a file and a name column
    width: float | None
    thickness: float | None


@dataclass(frozen=True)
class _Column:
    index: int
    unit: str | None


def read_sizes(path: Path, encoding: str = "utf-8-sig") -> list[SizeRow]:
    """The table's rows. A doubtful value refuses the whole table before anything is taught."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ObjrecError(f"{path} is over {MAX_TABLE_BYTES // 10**6} MB; keep only the sizes.")
    try:
        text = path.read_text(encoding=encoding)
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for _, header in zip(range(_HEADER_WITHIN), reader):
                if columns := _columns(header, path):
                    filled = (
                        cells for cells in reader if cells != header and "".join(cells).strip()
                    )
                    return [_row(cells, reader.line_num, header, columns, path) for cells in filled]
    except (UnicodeError, LookupError, csv.Error) as error:
        raise ObjrecError(
            f"{path} is not a table in {encoding.removesuffix('-sig')}. Save it as 'CSV UTF-8', "
            "or give its --encoding, such as cp1252 or utf-16."
        ) from error
    raise ObjrecError(
        f"{path} has no header row; give it the columns 'name' (or 'file') and 'width', "
        "such as name,width_mm."
    )


def match_rows(
    rows: Sequence[SizeRow], pictures: Sequence[Path]
) -> tuple[dict[Path, SizeRow], list[SizeRow]]:
    """Each picture's row, and the rows left over. Letter case counts only where it must."""
    exact: dict[str, list[Path]] = {}
    folded: dict[str, list[Path]] = {}
    for picture in pictures:
        for key in {_clean(picture.name), _clean(picture.stem)}:
            exact.setdefault(key, []).append(picture)
            folded.setdefault(key.casefold(), []).append(picture)
    matched: dict[Path, SizeRow] = {}
    for row in rows:
        for picture in exact.get(row.key) or folded.get(row.key.casefold(), []):
            first = matched.setdefault(picture, row)
            if (first.name, first.width, first.thickness) != (row.name, row.width, row.thickness):
                raise ObjrecError(
                    f"Lines {first.line} and {row.line} of the sizes disagree about "
                    f"{picture.name}; keep one of them."
                )
    return matched, [row for row in rows if row.key.casefold() not in folded]


def _columns(header: list[str], path: Path) -> dict[str, _Column]:
    """The columns by role, or none if this row is not the header."""
    found = []
    for index, title in enumerate(header):
        words = re.findall(r'[^\W_]+|"', title.lower())
        unit = words.pop() if words and words[-1] in METRES_PER_UNIT else None
        if role := _ROLES.get(" ".join(words).removesuffix(" in")):  # "width in cm"
            found.append((role, _Column(index, unit)))
    columns = dict(found)
    if "width" not in columns or not {"file", "name"} & columns.keys():
        return {}
    for role, column in found:
        if column != columns[role]:
            titles = f"{header[column.index]!r} and {header[columns[role].index]!r}"
            raise ObjrecError(f"{path} has both {titles} for the {role}; keep one of them.")
    return columns


def _row(
    cells: list[str], line: int, header: list[str], columns: dict[str, _Column], path: Path
) -> SizeRow:
    def text(role: str) -> str:
        there = role in columns and columns[role].index < len(cells)
        return _clean(cells[columns[role].index]) if there else ""

    def length(role: str) -> float | None:
        return parse_length(text(role), columns[role].unit) if text(role) else None

    try:
        if "".join(cells[len(header) :]).strip():
            raise ObjrecError("it has more cells than the header; quote values that hold a comma.")
        key, name = (text("file"), text("name")) if "file" in columns else (text("name"), "")
        if (width := length("width")) == 0:
            raise ObjrecError("the width is 0; give the real one, or leave the cell empty.")
        return SizeRow(line, key, name or None, width, length("thickness") or None)
    except ObjrecError as error:
        raise ObjrecError(f"{path}, line {line}: {error}") from None


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))
