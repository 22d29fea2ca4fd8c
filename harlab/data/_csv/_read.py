"""`read_csv`: your own recordings in, windows out."""

import os
import warnings
from collections.abc import Mapping
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

from harlab._validate import listing, positive_number, whole_number
from harlab.data._csv import _cells, _gather, _units
from harlab.data._csv._apps import Export, read_exports
from harlab.data._csv._files import find
from harlab.data._csv._job import Job
from harlab.data._csv._labels import Pattern, label
from harlab.data._csv._names import LABELS, Column, position
from harlab.data._csv._sensors import Motion, motions
from harlab.data._errors import DataWarning
from harlab.data._windowing import cut
from harlab.data._windows import SIX_AXES, Windows

_ROLES = ("time", *SIX_AXES, *LABELS)


def read_csv(
    path: str | os.PathLike[str],
    *,
    window: int = 128,
    step: int | None = None,
    rate: float = 50,
    subject: str | int | None = None,
    activity: str | None = None,
    columns: Mapping[str, str | int | None] | None = None,
    labels: Mapping[str, str] | Mapping[int, str] | None = None,
    source_rate: float | None = None,
    units: str | Mapping[str, str] | None = None,
) -> Windows:
    """Read your own recordings as windows: tables, or exports of phyphox and Sensor Logger.

    Columns, units and the sampling rate are worked out where that is safe, and ``.notes`` on the
    result lists what was decided. Anything else is an error that names the argument to pass.
    The limits are 250 MB per file, 2 GB in all once unpacked, and 50,000 files.

    Parameters
    ----------
    path : path
        A file, a zip or a folder. Files without such columns take their labels from folders laid
        out as ``subject/activity``. For another layout, mark the labels in the path:
        ``"study/{activity}/{subject}_*.csv"``.
    window, step : int
        Samples in a window, and from one window's start to the next: by default half a window.
    rate : float
        Resample to this many samples per second before windowing.
    subject, activity : str, optional
        One label for everything that is read.
    columns : dict, optional
        Your column for each of harlab's names that was not recognised: ``{"subject": "who"}``.
        The names are ``time``, ``acc_x`` to ``gyro_z``, ``subject``, ``activity``, ``device``,
        ``position``, ``location``, ``site``, ``session``, ``trial``, ``take`` and ``recording``.
        None ignores a column that was recognised. A number is a position, counted from 0, and with
        positions a file needs no header.
    labels : dict, optional
        New names for activities, such as ``{"A": "walking", "dws": "downstairs"}``.
    source_rate : float, optional
        Rows per second, for files with no usable clock. The rows are taken as evenly spaced.
    units : dict or str, optional
        ``acc`` in "g", "mg" or "m/s^2"; ``gyro`` in "rad/s" or "deg/s"; ``time`` in "s", "ms",
        "us" or "ns". One unit needs no key. "-g" and "-m/s^2" also reverse the acceleration.

    Returns
    -------
    Windows
        Acceleration in g with gravity in it, and rotation in rad/s if every recording has it.

    Examples
    --------
    >>> import tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> file = Path(folder.name, "mine.csv")
    >>> rows = [f"{20 * i};0,0;0,0;9,81" for i in range(256)]
    >>> _ = file.write_text("\\n".join(["Time;Acc X;Acc Y;Acc Z", *rows]))
    >>> data = read_csv(file, subject="ann", activity="sitting")
    >>> data.X.shape, round(float(data.X[0, 2, 0]), 2)
    ((3, 3, 128), 1.0)
    >>> print(*data.notes, sep="\\n")
    mine.csv: took 'Time' to be in ms, from its steps.
    mine.csv: logged at about 50 Hz.
    mine.csv: took acceleration to be in m/s^2, from the size of gravity.
    >>> read_csv(file, activity="sitting")
    Traceback (most recent call last):
    ValueError: Nothing says for sure which subject mine.csv shows. ...
    >>> folder.cleanup()
    """
    window, rate = whole_number(window, "window"), positive_number(rate, "rate")
    step = max(1, window // 2) if step is None else whole_number(step, "step")
    if source_rate is not None:
        source_rate = positive_number(source_rate, "source_rate")
    for name, value in [("columns", columns), ("labels", labels)]:
        if not isinstance(value, Mapping | None):
            raise TypeError(f"{name} must be a dict, not {value!r}. See help(harlab.read_csv).")
    said = _units.parse(units or {})
    job = Job(_checked(columns or {}), _renamings(labels or {}), said, source_rate)
    given = _given(subject=subject, activity=activity)
    pattern = Pattern(Path(path).expanduser())

    with find(pattern.root, partial(pattern.wants, job=job)) as files:
        if pattern.rest and not files:
            raise ValueError(f"No file in {pattern.root} matches {pattern.rest!r}.")
        exports = read_exports(files, job)
    _refuse_unknown_columns(exports, job)
    label(exports, pattern, given, job)
    found = [motion for export in exports for motion in motions(export, job)]
    if not found:
        raise ValueError(f"{path} has no rows of acceleration. {' '.join(job.notes()[:3])}")
    channels = _gather.settle_channels(found, job)
    _gather.settle_activities(found, job)
    _gather.settle_meta(found, job)

    options: dict[str, Any] = {"window": window, "step": step, "rate": rate}
    data = cut(found, name=pattern.root.resolve().stem, channels=channels, **options)
    _note_the_unused(found, data, job)
    data.notes = job.notes()
    options |= {"columns": job.columns, "labels": job.labels, "units": job.units, **given}
    again = Path(path).expanduser().absolute()
    data._read_again = partial(read_csv, again, source_rate=source_rate, **options)
    for note in job.notes(warnings_only=True):
        warnings.warn(note, DataWarning, stacklevel=2)
    return data


def _checked(columns: Mapping[str, Column | None]) -> dict[str, Column | None]:
    for role, name in columns.items():
        if role not in _ROLES or not (isinstance(name, str | None) or str(name).isdecimal()):
            raise ValueError(
                f"columns has {role!r}: {name!r}, but it goes from harlab's name to your column's "
                "name or position (from 0), as in {'subject': 'who', 'time': 2}. "
                f"harlab's names are: {listing(_ROLES, 30)}."
            )
    return {r: c if isinstance(c, str | None) else int(c) for r, c in columns.items()}


def _renamings(labels: Mapping[str, str] | Mapping[int, str]) -> dict[str, str]:
    renamings: dict[str, str] = {}
    for old, new in labels.items():
        if not isinstance(new, str) or not new.strip():
            raise ValueError(f"labels gives {old!r} the name {new!r}. Give a word, like 'walking'.")
        if renamings.setdefault(_cells.likeness(str(old)), _cells.tidy(new)) != _cells.tidy(new):
            raise ValueError(f"labels renames {old!r} twice: harlab ignores the case of letters.")
    return renamings


def _given(**labels: object) -> dict[str, str]:
    given = {role: value for role, value in labels.items() if value is not None}
    for role, value in given.items():
        blank = _cells.NO_SUBJECT if role == "subject" else _cells.MISSING
        if not isinstance(value, str | Integral) or _cells.tidy(value) in blank:
            raise ValueError(f"{role} must be one name or number, not {value!r}.")
    return {role: _cells.tidy(value) for role, value in given.items()}


def _refuse_unknown_columns(exports: list[Export], job: Job) -> None:
    headers = [table.header for export in exports for table in export.tables]
    for role, name in job.columns.items():
        if name is not None and all(position(header, name) is None for header in headers):
            raise ValueError(
                f"columns says that {role} is {name!r}, but no file has that column. "
                f"{exports[0].tables[0].name} has: {listing(headers[0], 30)}."
            )


def _note_the_unused(found: list[Motion], data: Windows, job: Job) -> None:
    # After a gap, `cut` numbers the parts of a recording: walk, walk.1, walk.2.
    kept = set(zip(data.meta["subject"], data.meta["recording"], strict=True))
    kept |= {(subject, name.rpartition(".")[0]) for subject, name in kept}
    for motion in found:
        if (motion.meta["subject"], motion.meta["recording"]) not in kept:
            job.warn("no labelled stretch is as long as a window", motion.meta["recording"])
