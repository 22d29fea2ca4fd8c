"""What can go wrong with a data set."""


class DataError(OSError):
    """A data set could not be fetched or read. The message says what to do.

    >>> import harlab
    >>> harlab.read_csv("nowhere.csv")
    Traceback (most recent call last):
    harlab.data._errors.DataError: nowhere.csv does not exist. Give a CSV file, a zip or a folder.
    """


class UnknownArchiveError(DataError):
    """An archive arrived whole, but only the user can say whether it is the right one."""


class DataWarning(UserWarning):
    """A data set was loaded, but it is not what you may think it is.

    To make each such doubt stop your program:

    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=DataWarning):
    ...     warnings.warn("This copy is partial.", DataWarning)
    Traceback (most recent call last):
    harlab.data._errors.DataWarning: This copy is partial.
    """
