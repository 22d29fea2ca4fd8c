"""Labelled sensor windows, and the data sets they come from."""

from typing import TYPE_CHECKING

from harlab.data._combine import combine
from harlab.data._errors import DataError, DataWarning
from harlab.data._load import load
from harlab.data._windows import Windows

if TYPE_CHECKING:
    from harlab.data._csv import read_csv

__all__ = ["DataError", "DataWarning", "Windows", "combine", "load", "read_csv"]


def __getattr__(name: str) -> object:  # the CSV reader is slow to import, and `load` never uses it
    if name == "read_csv":
        from harlab.data._csv import read_csv

        return read_csv
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
