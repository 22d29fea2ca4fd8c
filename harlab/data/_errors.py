"""What can go wrong with a data set."""

from collections.abc import Iterator
from contextlib import contextmanager

from harlab._walk import Refused


class DataError(OSError):
    """A data set could not be fetched or read.

    The message names the file, the cause and what to do. A `DataError` is an `OSError`.

    Parameters
    ----------
    *args : str
        The message.

    Examples
    --------
    >>> import harlab
    >>> try:
    ...     harlab.read_csv("nowhere.csv")
    ... except harlab.DataError as error:
    ...     print(error)
    nowhere.csv does not exist. Give a CSV file, a zip or a folder.
    """


class UnknownArchiveError(DataError):
    """An archive arrived whole, but only the user can say whether it is the right one."""


class DataWarning(UserWarning):
    """A data set was loaded, but it may not be what you expect.

    For example, the copy lacks some files, or a recording was too short for one window.

    Parameters
    ----------
    *args : str
        The message.

    Examples
    --------
    To make every such warning stop your program:

    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=DataWarning):
    ...     warnings.warn("This copy is partial.", DataWarning)
    Traceback (most recent call last):
    harlab.data._errors.DataWarning: This copy is partial.
    """


@contextmanager
def as_data_error() -> Iterator[None]:
    """A file that a walk refuses is a `DataError` to the user."""
    try:
        yield
    except Refused as refusal:
        raise DataError(str(refusal)) from None


@contextmanager
def reading(
    name: str, *errors: type[Exception], remedy: str = "Get a fresh copy."
) -> Iterator[None]:
    """Name the file when its parser raises a ValueError, or one of `errors`."""
    caught: tuple[type[Exception], ...] = (ValueError, *errors)
    try:
        yield
    except caught as error:
        raise DataError(f"{name} is damaged ({error}). {remedy}") from None
