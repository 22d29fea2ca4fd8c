"""Read recordings as harlab's first release did, to check a benchmark that it recorded.

A manifest holds checksums of the windows. Since the first release, harlab has corrected how it
interpolates, how it orders late rows and what it does with impossible readings. Each of those
places asks `FIRST_RELEASE` which windows to give.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import pandas as pd

from harlab.data._windows import Windows

FIRST_RELEASE = ContextVar("first_release", default=False)
_PLACE = ["subject", "recording", "start"]


@contextmanager
def as_first_release() -> Iterator[None]:
    """Inside this block, `load` and `read_csv` give the windows of the first release."""
    token = FIRST_RELEASE.set(True)
    try:
        yield
    finally:
        FIRST_RELEASE.reset(token)


def first_release_of(data: Windows) -> Windows:
    """The first release's version of windows that `read_csv` gave, or of a selection of them.

    Any other windows come back as they are: also those that were changed after they were read,
    and those whose files have changed or gone.
    """
    if data._read_again is None or not {*_PLACE} <= {*data.meta}:
        return data
    try:
        today = data._read_again()
        with as_first_release():
            then = data._read_again()
    except (OSError, ValueError):
        return data
    rows, rows_then = (_places(whole).get_indexer_for(_places(data)) for whole in (today, then))
    if (rows < 0).any() or not np.array_equal(today.X[rows], data.X):
        return data
    if np.array_equal(data.y, today.y) and data.meta.equals(today.meta):
        then.name = data.name
        return then  # which may be cut at other places
    if (rows_then < 0).any() or len(rows_then) != len(data):
        return data
    return Windows(then.X[rows_then], data.y, data.meta, then.channels, data.rate, name=data.name)


def _places(data: Windows) -> pd.MultiIndex:
    """Where each window comes from: its subject, its recording and its first sample."""
    return pd.MultiIndex.from_frame(data.meta[_PLACE])
