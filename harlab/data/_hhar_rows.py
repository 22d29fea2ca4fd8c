"""HHAR's files are too large for memory, so their rows are sorted by phone into a scratch file."""

from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import numpy as np
import pandas as pd

from harlab._validate import listing
from harlab.data._copy import Copy
from harlab.data._errors import reading

#: The files' labels, and our names for them.
ACTIVITIES = {
    "null": "",
    "bike": "cycling",
    "sit": "sitting",
    "stand": "standing",
    "walk": "walking",
    "stairsup": "upstairs",
    "stairsdown": "downstairs",
}
_COLUMNS = {
    **dict.fromkeys(["Arrival_Time", "Creation_Time"], "int64"),  # float64 would lose digits
    **dict.fromkeys("xyz", "float32"),
    **dict.fromkeys(["User", "Device", "gt"], "category"),
}
_ROW = np.dtype([("arrived_ms", "i8"), ("created_ns", "i8"), ("xyz", "f4", 3), ("label", "i1")])
CHUNK = 200_000  # rows in memory at a time


class Rows:
    """One sensor's file, to be read back one (user, unit) at a time."""

    def __init__(self, copy: Copy, name: str, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        #: For each user and unit, where its pieces begin in the scratch file.
        self.offsets: dict[tuple[str, str], list[int]] = defaultdict(list)
        for chunk in _chunks(copy, name):
            rows = np.empty(len(chunk), _ROW)
            rows["arrived_ms"], rows["created_ns"] = chunk["Arrival_Time"], chunk["Creation_Time"]
            rows["xyz"] = chunk[["x", "y", "z"]]
            rows["label"] = chunk["gt"].cat.set_categories(list(ACTIVITIES)).cat.codes
            for key, which in chunk.groupby(["User", "Device"], observed=True).indices.items():
                self.offsets[key].append(scratch.tell())
                np.save(scratch, rows[which])

    def of(self, user: str, unit: str) -> np.ndarray:
        pieces = [np.empty(0, _ROW)]
        for offset in self.offsets.get((user, unit), []):
            self._scratch.seek(offset)
            pieces.append(np.load(self._scratch))
        return np.concatenate(pieces)


def _chunks(copy: Copy, name: str) -> Iterator[pd.DataFrame]:
    with reading(name, OverflowError), copy.stream(name) as file:
        # Without na_filter=False, pandas would read the label "null" as a missing value.
        for chunk in pd.read_csv(file, dtype=_COLUMNS, na_filter=False, chunksize=CHUNK):
            if absent := [column for column in _COLUMNS if column not in chunk]:
                raise ValueError(f"its first line lacks the columns {listing(absent)}")
            _check_values(chunk["gt"], "|".join(ACTIVITIES))
            _check_values(chunk["User"], "[a-z]")
            _check_values(chunk["Device"], r"[a-z0-9]+_\d")
            yield chunk


def _check_values(column: pd.Series, pattern: str) -> None:
    values = column.cat.categories.astype(str)
    if strange := [repr(value) for value in values[~values.str.fullmatch(pattern)]]:
        raise ValueError(f"its column {column.name} holds {listing(strange, 3)}")
