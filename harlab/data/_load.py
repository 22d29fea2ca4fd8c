"""`load`: a data set's name in, windows out."""

import os
from pathlib import Path

from harlab._validate import whole_number
from harlab.data import _parsed, _store
from harlab.data._catalogue import find
from harlab.data._copy import open_copy
from harlab.data._errors import DataError
from harlab.data._windowing import cut
from harlab.data._windows import Windows


def load(
    name: str,
    *,
    path: str | os.PathLike[str] | None = None,
    window: int | None = None,
    step: int | None = None,
    rate: float | None = None,
) -> Windows:
    """Load a published data set as windows.

    The first call downloads the data set, checks that it is the published one, and cuts its
    recordings into windows. Later calls take the windows from the cache. No window crosses a gap
    in a recording or a change of activity.

    Parameters
    ----------
    name : str
        ``harlab data list`` shows the names. ``"watch"`` is built in, and needs no download.
    path : path, optional
        Read this copy instead: the publisher's zip, the zip inside it, or an unpacked folder.
        A partial or edited copy loads with a warning.
    window : int, optional
        Samples per window. Each data set has its own default.
    step : int, optional
        Samples from one window's start to the next. If you give only `window`, neighbouring
        windows overlap by the same share as they do by default.
    rate : float, optional
        Resample to this many samples per second before cutting.

    Returns
    -------
    Windows
        Acceleration in g and rotation in rad/s. Its ``dropped`` counts what was left out.

    Raises
    ------
    DataError
        If the data set cannot be downloaded or read. The message says how to bring it by hand.

    Examples
    --------
    >>> load("watch")
    <Windows of watch: 3,605 windows, 6 channels, 128 samples at 50 Hz; 10 subjects, 7 activities>

    Windows of two seconds that do not overlap:

    >>> load("watch", window=100, step=100).X.shape
    (2369, 6, 100)
    """
    entry = find(name)
    window = entry.window if window is None else whole_number(window, "window")
    step = max(1, window * entry.step // entry.window) if step is None else step
    rate = entry.rate if rate is None else rate

    if path is not None:
        source = Path(path).expanduser()
    else:
        source = _store.location(name) if _store.on_disk(name) else _store.get(name)
    key = _parsed.key_of(entry, source, window, step, rate)
    if key and (known := _parsed.recall(key)) is not None:
        return known
    try:
        with open_copy(source, entry.manifest) as copy:
            data = entry.read(copy)
            if not isinstance(data, Windows):
                data = cut(data, name=name, window=window, step=step, rate=rate)
                data.dropped |= {reason: int(n) for reason, n in copy.dropped.items() if n}
            elif (window, step, rate) != (entry.window, entry.step, entry.rate):
                raise ValueError(
                    f"{name} comes already cut (window={entry.window}, step={entry.step}, "
                    f"rate={entry.rate:g}). Leave those arguments out."
                )
    except DataError as error:
        if path is not None or not entry.urls:
            raise
        raise DataError(
            f"{error} Run: harlab data remove {name}, then: harlab data get {name}"
        ) from None

    # A stored copy was verified, or accepted by the user, when it was stored.
    warned = _store.warn_of_doubts(entry, copy, source, accepted=path is None)
    if key and not warned:  # a doubtful copy must warn every time
        _parsed.remember(key, data)
    return data
