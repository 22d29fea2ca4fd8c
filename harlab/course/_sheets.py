"""CSV files that people open, and save again, in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from harlab._files import atomic_write

Row = dict[str, str]


def write_sheet(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """The byte-order mark tells Excel that this is UTF-8. None becomes an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)
    with atomic_write(path) as file:
        file.write(text.getvalue().encode("utf-8-sig", "replace"))


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return f"{value:g}"
    formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    return "'" * formula + value.replace("\0", "")


def read_sheet(path: Path, key: str) -> list[Row]:
    """The rows under the first line that has a column `key`. Headings come back in lower case."""
    decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    headers = []
    for delimiter in ";\t,":
        try:
            lines = list(csv.reader(io.StringIO(str(decoded), newline=""), delimiter=delimiter))
        except csv.Error:
            continue
        for number, line in enumerate(lines):
            names = [name.strip().lower() for name in line]
            # A one-column sheet is read with the last delimiter, so as not to mistake a wider one.
            if key in names and (len(names) > 1 or delimiter == ","):
                headers.append((number, names, lines[number + 1 :]))
                break
    if not headers:
        raise ValueError(
            f"{path} has no column called {key!r}. Add it, and save the file as CSV UTF-8."
        )
    # The earliest: under another delimiter, a line of somebody's answer can look like a header.
    _, names, below = min(headers, key=lambda header: header[0])
    rows = ([*map(str.strip, cells), *[""] * len(names)] for cells in below)
    return [dict(zip(names, row, strict=False)) for row in rows if any(row)]
