"""HHAR: phones of several models in one waist pouch, so that only the hardware differs.

The watches are left out, since they change the position too. So is the Galaxy S+, which has no
gyroscope.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator

import numpy as np

from harlab.data._copy import Copy
from harlab.data._errors import DataError
from harlab.data._hhar_rows import ACTIVITIES, Rows
from harlab.data._resampling import MAX_GAP, interpolate
from harlab.data._windowing import Recording

_PHONES = ("Phones_accelerometer.csv", "Phones_gyroscope.csv")
_WATCHES = ("Watch_accelerometer.csv", "Watch_gyroscope.csv")
FILES = (*_PHONES, *_WATCHES)
_SAME_SESSION_MS = 60_000  # a phone's clock starts over when it reboots; Arrival_Time does not


def read(copy: Copy) -> Iterator[Recording]:
    for name in _PHONES:
        if name not in copy:
            raise DataError(f"This copy of hhar lacks {name}, which every window needs.")
    for name in filter(copy.__contains__, _WATCHES):
        copy.dropped["rows from the watches"] += copy.count_lines(name) - 1
    with tempfile.TemporaryFile() as scratch:
        acc, gyro = (Rows(copy, name, scratch) for name in _PHONES)
        for user, unit in sorted({*acc.offsets, *gyro.offsets}):
            yield from _bouts(user, unit, acc.of(user, unit), gyro.of(user, unit), copy.dropped)


def _bouts(
    user: str, unit: str, acc: np.ndarray, gyro: np.ndarray, dropped: Counter[str]
) -> Iterator[Recording]:
    """One recording per bout that both sensors of one phone logged."""
    model = unit.rsplit("_", 1)[0]
    if not len(acc) or not len(gyro):
        lacking = "gyroscope" if len(acc) else "accelerometer"
        dropped[f"rows from {model} with no {lacking}"] += len(acc) + len(gyro)
        return
    dropped["unlabelled rows"] += (acc["label"] == 0).sum() + (gyro["label"] == 0).sum()
    gyro = _in_order(gyro)
    unmatched = gyro["label"] != 0
    bouts = np.split(acc, np.flatnonzero(np.diff(acc["label"])) + 1)
    for number, bout in enumerate((_in_order(b) for b in bouts if b["label"][0]), start=1):
        during = _gyro_rows_during(bout, gyro)
        unmatched[during] = False
        if not len(during):
            dropped[f"rows from {model} with no gyroscope"] += len(bout)
            continue
        signal, seconds = _six_channels(bout, gyro[during])
        meta = {
            "subject": user,
            "recording": f"{user}_{unit}_{number}",
            "take": user,  # all of a person's phones recorded one session together
            "device": model,
            "unit": unit,
            "position": "waist",
        }
        label = list(ACTIVITIES.values())[bout["label"][0]]
        yield Recording(signal, label, meta, seconds=seconds, acc_unit="m/s^2")
    dropped[f"rows from {model} with no accelerometer"] += unmatched.sum()


def _in_order(rows: np.ndarray) -> np.ndarray:
    return rows[np.argsort(rows["created_ns"], kind="stable")]


def _gyro_rows_during(bout: np.ndarray, gyro: np.ndarray) -> np.ndarray:
    """Which gyroscope rows belong to a bout. The two files share a clock, not their row numbers."""
    created, arrived = bout["created_ns"], bout["arrived_ms"]
    rows = np.flatnonzero((created[0] <= gyro["created_ns"]) & (gyro["created_ns"] <= created[-1]))
    keep = gyro["label"][rows] == bout["label"][0]
    keep &= gyro["arrived_ms"][rows] > arrived.min() - _SAME_SESSION_MS
    keep &= gyro["arrived_ms"][rows] < arrived.max() + _SAME_SESSION_MS
    return rows[keep]


def _six_channels(acc: np.ndarray, gyro: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Six channels at the faster sensor's timestamps, so no sample is dropped before filtering."""
    fast, slow = (acc, gyro) if len(acc) >= len(gyro) else (gyro, acc)
    # Subtract first: nanoseconds since 1970 have more digits than a float holds.
    seconds, known = ((rows["created_ns"] - fast["created_ns"][-1]) / 1e9 for rows in (fast, slow))
    filled = interpolate(seconds, known, slow["xyz"], MAX_GAP)  # a gap in one is a gap in both
    signal = np.hstack([acc["xyz"], filled] if fast is acc else [filled, gyro["xyz"]])
    return signal, seconds + _pauses(seconds, fast["arrived_ms"])


def _pauses(seconds: np.ndarray, arrived_ms: np.ndarray) -> np.ndarray:
    """For each row, how long the phone's clock has stood still so far.

    Some phones' clocks stop during a dropout, which then shows only as rows arriving later. Rows
    also arrive late in bursts, but those catch up: only a delay that lasts is a pause.
    """
    delay = (arrived_ms - arrived_ms[0]) / 1000 - seconds
    lasting = np.minimum.accumulate(delay[::-1])[::-1]
    jumps = np.diff(lasting, prepend=lasting[0])
    return np.cumsum(np.where(jumps > MAX_GAP, jumps, 0))
