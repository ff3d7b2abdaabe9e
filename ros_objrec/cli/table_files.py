"""The cells of a CSV file or an Excel workbook, as text."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..core.api.errors import ObjrecError, decoding

MAX_TABLE_BYTES = 20_000_000
_MAX_UNPACKED_BYTES = 100_000_000  # of a workbook's XML; its pictures are never read
_DELIMITERS = "\t;|,"  # the likeliest first, since a title may itself hold a comma


class Row(NamedTuple):
    place: str  # such as "line 3"
    cells: list[str]


class Sheet(NamedTuple):
    title: str
    rows: list[Row]  # without the empty ones


def read_sheets(path: Path, encoding: str, is_header: Callable[[list[str]], bool]) -> list[Sheet]:
    """A workbook's visible sheets, or a CSV file as one. Its header tells its delimiter."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ObjrecError(f"{path} is over {MAX_TABLE_BYTES // 10**6} MB; keep only the sizes.")
    if (suffix := path.suffix.lower()) in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ObjrecError(f"{path}: {suffix} files are not read; save it as .xlsx or 'CSV UTF-8'.")
    sheets = _workbook(path) if suffix in (".xlsx", ".xlsm") else [_csv(path, encoding, is_header)]
    return [Sheet(title, [row for row in rows if any(row.cells)]) for title, rows in sheets]


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _csv(path: Path, encoding: str, is_header: Callable[[list[str]], bool]) -> Sheet:
    try:
        text = path.read_text(encoding=encoding)
        # Titles and notes would mislead the sniffer, so it sees the header alone.
        lines = re.sub(r'"([^"]*)"', lambda quoted: clean(quoted[1]), text).split("\n")
        header = next((x for x in lines if is_header(re.split(f"[{_DELIMITERS}]", x))), "a,b")
        sniffer = csv.Sniffer()
        sniffer.preferred = list(_DELIMITERS)
        delimiter = sniffer.sniff(header, _DELIMITERS).delimiter
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        return Sheet("", [Row(f"line {reader.line_num}", [*map(clean, row)]) for row in reader])
    except (UnicodeError, LookupError, csv.Error) as error:
        raise ObjrecError(
            f"{path} is not a table in {encoding.removesuffix('-sig')}. Save it as 'CSV UTF-8', "
            "or give its --encoding, such as cp1252 or utf-16."
        ) from error


def _workbook(path: Path) -> list[Sheet]:
    import openpyxl

    def damage(error: Exception) -> str:
        return (
            f"{path} is not a readable workbook ({error}); save the sizes alone, as .xlsx without "
            "a password or as 'CSV UTF-8'."
        )

    with decoding(str(path), damage), path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not needed
        parts = zipfile.ZipFile(stream).infolist()
        if sum(x.file_size for x in parts if "media/" not in x.filename) > _MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {_MAX_UNPACKED_BYTES // 10**6} MB")
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        return [_sheet(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _sheet(sheet: Any) -> Sheet:
    sheet.reset_dimensions()  # some programs declare too few rows
    rows = [
        Row(f"row {number} of {sheet.title!r}", [*map(_shown, cells)])
        for number, cells in enumerate(sheet.iter_rows(), 1)
    ]
    return Sheet(sheet.title, rows)


def _shown(cell: Any) -> str:
    """The value, with what its format adds to its meaning: leading zeros, or a unit."""
    if type(cell.value) not in (int, float):
        return clean(str(cell.value or ""))
    form = (cell.number_format or "").split(";")[0]
    digits = f"{cell.value:.15g}".zfill(len(form) if set(form) == {"0"} else 0)
    literals = re.findall(r'"([^"]*)"|\\(.)', form)
    return clean(f"{digits} {''.join(map(''.join, literals))}")
