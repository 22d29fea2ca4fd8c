"""Which files make one recording, and what phyphox and Sensor Logger say about it."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import numpy as np

from harlab._validate import listing
from harlab.data._csv import _cells
from harlab.data._csv._files import File
from harlab.data._csv._job import Job
from harlab.data._csv._names import sensor_file
from harlab.data._csv._table import Table, read_records, read_table
from harlab.data._csv._units import is_sensor_logger

#: Files of an export that have an x, a y and a z too, but not of the phone's own motion.
_OTHER_SENSOR = re.compile(
    r"magnet|orientation|attitude|compass|location|watch\w|wristmotion|headphone|\w+uncalibrated",
    re.IGNORECASE,
)
#: Files in which the apps describe a recording.
_ABOUT = re.compile(r"(^|/)(meta/(device|time)|metadata)\.csv$", re.IGNORECASE)


@dataclass
class Export:
    """A table, or the files of several sensors that logged together."""

    path: PurePosixPath  # without a sensor's name
    folder: PurePosixPath
    tables: list[Table] = field(default_factory=list)
    #: -1 if acceleration points the other way than on Android; None if nothing says.
    sign: int | None = None
    #: The times, in microseconds, at which the recording was paused and its clock stood still.
    pauses: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def name(self) -> str:
        return str(self.path) if self.path.parts and len(self.tables) > 1 else self.tables[0].name


def read_exports(files: list[File], job: Job) -> list[Export]:
    by_path = {str(file.path).lower(): file for file in files}
    folders = {file.path.parent for file in files if not sensor_file(file.path.stem)[1]}
    exports: dict[PurePosixPath, Export] = {}
    unread: dict[str, list[str]] = {}
    for file in files:
        folder, rest = file.path.parent, sensor_file(file.path.stem)[1]
        if _ABOUT.search(str(file.path)):
            continue
        if not file.is_table:
            job.note("left out, since only CSV is read", str(file.path), warn=True)
            continue
        in_export = bool(rest) and folder in folders
        table = None if in_export and _OTHER_SENSOR.match(rest) else read_table(file, job)
        if table is None or not table.sensors:
            job.note(_left_out(in_export), str(file.path), warn=not in_export)
            unread[str(file.path)] = table.header if table else []
            continue
        export = exports.setdefault(folder / rest, Export(folder / rest, folder))
        export.tables.append(table)
    if not exports:
        raise ValueError(_nothing_found(files, unread))

    for export in exports.values():
        folder = export.folder
        about = by_path.get(str(folder / "metadata.csv").lower())
        if about and (export.path == folder or is_sensor_logger(export.tables[0])):
            export.sign = _sensor_logger_sign(about)
        if events := by_path.get(str(folder / "meta" / "time.csv").lower()):
            export.pauses = _phyphox_pauses(events)
            if len(export.pauses) and job.source_rate:
                finding = "was paused, and with source_rate windows cross the pause"
                job.note(finding, export.name, warn=True)
    return list(exports.values())


def _left_out(in_export: bool) -> str:
    if in_export:
        return "left out, as other parts of an export"
    return "left out, since no column is an accelerometer's or a gyroscope's (see columns=)"


def _nothing_found(files: list[File], unread: dict[str, list[str]]) -> str:
    if not unread:
        found = listing((file.path for file in files), 3) or "nothing"
        return f"There is no CSV file to read: found {found}. Export or save your data as CSV."
    name = max(unread, key=lambda name: len(unread[name]))
    return (
        f"{name} has no accelerometer columns. Its header seems to be: "
        f"{listing(unread[name], 30) or 'missing'}. A row above the numbers must name the columns."
        " Say which is which with columns={'acc_x': ..., 'acc_y': ..., 'acc_z': ...}."
    )


def _sensor_logger_sign(file: File) -> int | None:
    """On an iPhone, Sensor Logger keeps Apple's signs unless it was told to standardise."""
    about = read_records(file)
    if "platform" not in about:
        return None
    first = about.iloc[0].astype(str).str.strip().str.lower()
    if first.get("standardisation") == "true":
        return 1
    return {"android": 1, "ios": -1}.get(first["platform"])


def _phyphox_pauses(file: File) -> np.ndarray:
    events = read_records(file)
    if not {"event", "experimenttime"} <= set(events):
        return np.empty(0)
    seconds = _cells.numbers(events["experimenttime"], f"{file.path}: column 'experiment time'")
    return seconds[events["event"] == "START"][1:] * 1e6
