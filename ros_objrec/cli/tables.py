"""CSV files that a spreadsheet opens without running or rewriting anybody's text."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Formulas; then names that would become another number (007, a barcode, 1e5) or a date (3-4).
_MISREAD = re.compile(r"\s*[=+\-@'].*|[\t\r].*|0\d+|\d{12,}|\d+(?:[-/.,:eE]\d+)+", re.DOTALL)


def as_text(cell: Any) -> Any:
    """Text that a spreadsheet would not keep as it is gets an apostrophe in front."""
    return "'" + cell if isinstance(cell, str) and _MISREAD.fullmatch(cell) else cell


@contextmanager
def csv_table(path: Path, header: Sequence[str]) -> Iterator[Callable[[Iterable[Any]], None]]:
    """Yields the function that writes a row."""
    # Without the byte order mark, Excel garbles accents.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:
        csv.writer(stream).writerow(header)
        # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a name.
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        yield lambda row: writer.writerow(map(as_text, row))
