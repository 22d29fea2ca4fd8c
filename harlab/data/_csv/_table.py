"""One file in, one table out, whatever its encoding, separator and title."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from harlab._validate import listing
from harlab.data._csv import _cells, _names
from harlab.data._csv._files import File
from harlab.data._csv._job import Job

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SEPARATORS = ",;\t| "
_TOP = 100  # the header is within this many lines


@dataclass
class Table:
    """The columns that have a role, under the role's name."""

    name: str
    header: list[str]
    rows: pd.DataFrame
    titles: dict[str, str]  # for each role, what the file calls it
    units: dict[str, str | None]
    #: A column of names, without a role, whose value keeps changing from row to row.
    alternating: str | None = None

    @property
    def sensors(self) -> list[str]:
        return [sensor for sensor in _names.SENSORS if f"{sensor}_x" in self.titles]

    def where(self, role: str) -> str:
        return f"{self.name}: column {self.titles[role]!r}"


def read_table(file: File, job: Job) -> Table:
    """Read a file. If it has no motion sensor's columns, the table has only its header."""
    name, text = str(file.path), _decode(file)
    separator, line, header = _header(text, job)
    if separator == ",":  # some loggers end each row with a semicolon
        text = text.replace(";\n", "\n").removesuffix(";")
    roles = _names.assign(header, job.columns, name)
    titles = {role: header[at] for role, at in roles.items()}
    units = {role: _names.meaning(title)[2] for role, title in titles.items()}
    table = Table(name, header, pd.DataFrame(), titles, units)
    signals = [role for role in roles if role not in (*_names.LABELS, "time")]
    if not signals:
        return table
    for sensor in {role[:-2] for role in signals}:
        if absent := [axis for axis in _names.axes(sensor) if axis not in roles]:
            raise ValueError(
                f"{name} has no column for {listing(absent)}. It has: {listing(header, 30)}. "
                f"Name the column with columns={{{absent[0]!r}: ...}}."
            )

    cells = _cells_below(text, separator, line, len(header), [roles[r] for r in signals], name)
    first = roles[signals[0]]
    keep = cells.notna().sum(axis=1) > 1
    if job.source_rate:  # then each row is a tick of the clock, even one that says NaN throughout
        lines = pd.Series(text.split("\n"), range(1, text.count("\n") + 2)).reindex(cells.index)
        spelt = lines.str.contains(separator, regex=False) & lines.str.contains(r"\w")
        labels = [at for role, at in roles.items() if role in _names.LABELS]
        silent = cells[[roles[role] for role in signals]].isna().all(axis=1)
        keep |= spelt & silent & cells[labels].notna().all(axis=1) & keep.cummax()
    cells = cells[keep & (cells[first] != header[first])]
    if len(cells) and _names.unit_named(str(cells[first].iloc[0])):  # a row of units
        units |= {role: _names.unit_named(str(cells[at].iloc[0])) for role, at in roles.items()}
        cells = cells.iloc[1:]
    table.rows = pd.DataFrame(index=cells.index)
    for role, at in roles.items():
        if role == "time":
            values, dated = _cells.times(cells[at], table.where(role))
            units[role] = "date" if dated else units[role]
        elif role in signals:
            values = _cells.numbers(cells[at], table.where(role))
        else:
            table.rows[role] = _cells.names(cells[at])
            continue
        table.rows[role] = np.where(np.isfinite(values), values, np.nan)
    spare = (at for at in range(len(header)) if at not in roles.values())
    table.alternating = next((header[at] for at in spare if _alternates(cells[at])), None)
    return table


def read_records(file: File) -> pd.DataFrame:
    """One of the small tables in which an app describes a recording, as text."""
    text = _decode(file)
    separator = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.DictReader(io.StringIO(text), delimiter=separator)
    return pd.DataFrame(list(rows)).rename(columns=lambda name: _names.squash(str(name)))


def _decode(file: File) -> str:
    match = from_bytes(file.read(), cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise ValueError(f"{file.path} is not text that harlab can read. Save it as CSV (UTF-8).")
    return str(match).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _header(text: str, job: Job) -> tuple[str, int, list[str]]:
    """The separator, line number and cells of the line that names the most columns we know."""
    chosen = {_names.squash(name) for name in job.columns.values() if name}

    def score(candidate: tuple[str, int, list[str]]) -> tuple[bool, int, int]:
        separator, _, cells = candidate
        words = [cell for cell in cells if not re.fullmatch(r"[\d\W]*(?:[eE][\d\W]+)*", cell)]
        known = sum(_names.squash(w) in chosen or bool(_names.meaning(w)[0]) for w in words)
        known = known if known >= 3 else 0
        # Blanks separate only if nothing else does: a title has blanks too.
        return bool(known) and separator != " ", known, sum(map(bool, cells)) * (separator != " ")

    return max(_candidates(text), key=score, default=(",", 0, []))


def _candidates(text: str) -> Iterator[tuple[str, int, list[str]]]:
    for number, line in enumerate(text[:100_000].split("\n")[:_TOP], start=1):
        for separator in _SEPARATORS:
            if separator in line:
                bare = line.replace("\0", "").lstrip("# ").rstrip(" ")
                cells = next(csv.reader([bare], delimiter=separator, skipinitialspace=True))
                yield separator, number, [cell.strip() for cell in cells]


def _cells_below(
    text: str, separator: str, line: int, width: int, signals: list[int], name: str
) -> pd.DataFrame:
    """The rows below the header, indexed by line. Only clean signals are numbers already."""
    # With a blank row of our own on top, pandas cannot mistake a long first row for an index.
    body = (f'""{separator}' * width + '""\n' + "".join(text.split("\n", line)[line:])).encode()
    advice = "Each row needs one value a column. With decimal commas, separate by semicolons."
    try:
        cells = pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            names=range(width + 1),
            dtype={at: object for at in range(width + 1) if at not in signals},
            na_values=_cells.MISSING,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise ValueError(
            f"{name} is not a regular table (counting its header as line 1: "
            f"{str(error).split('C error: ')[-1].strip()}). {advice}"
        ) from None
    cells.index += line
    if (longer := cells[width].dropna()).empty:
        return cells
    counter = pd.to_numeric(cells[0].dropna(), errors="coerce")
    if len(counter) == len(longer) > 1 and (np.diff(counter) == 1).all():
        # R numbers the rows in a column that the header does not mention.
        cells = _cells_below(text, separator, line, width + 1, [at + 1 for at in signals], name)
        return cells.drop(columns=0).rename(columns=lambda at: at - 1)
    raise ValueError(f"{name}: line {longer.index[0]} has more values than the header. {advice}")


def _alternates(cells: pd.Series) -> bool:
    top = cells.dropna().head(2000)
    if len(top) < 50 or not 1 < top.nunique() <= 20 or not top.str.match(r"[^\W\d]").all():
        return False
    return bool((top != top.shift()).mean() > 0.4)
