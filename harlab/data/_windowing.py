"""From raw recordings to windows: one pipeline for every data set that comes unwindowed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from math import ceil

import numpy as np
import pandas as pd

from harlab._validate import positive_number, whole_number
from harlab.data._release import FIRST_RELEASE
from harlab.data._resampling import MAX_GAP, lines, ratio, resample, spline
from harlab.data._windows import SIX_AXES, Windows

#: Multiply by these to get g and rad/s.
UNITS = {"g": 1.0, "mg": 1e-3, "m/s^2": 1 / 9.80665, "rad/s": 1.0, "deg/s": np.pi / 180}


@dataclass
class Recording:
    """What one sensor logged in one go. It has either a steady `rate` or timestamps."""

    signal: np.ndarray  # (samples, channels)
    labels: np.ndarray | str  # one per sample, or one for all; "" means unlabelled
    meta: Mapping[str, object]  # subject, recording, and whatever else is known
    rate: float | None = None
    seconds: np.ndarray | None = None
    acc_unit: str = "g"
    gyro_unit: str = "rad/s"
    straight: bool = False  # whether straight lines join stamped samples, in place of a spline


def cut(
    recordings: Iterable[Recording],
    *,
    name: str,
    window: int,
    step: int,
    rate: float,
    channels: Sequence[str] = SIX_AXES,
) -> Windows:
    """Convert, resample and window. No window crosses a recording, a gap or a label change."""
    window, step = whole_number(window, "window"), whole_number(step, "step")
    rate = positive_number(rate, "rate")
    dropped: Counter[str] = Counter()
    blocks, labels, rows = [], [], []
    for recording in recordings:
        unit = [recording.gyro_unit if "gyro" in c else recording.acc_unit for c in channels]
        scale = np.array([UNITS[u] for u in unit])
        sample_labels = np.broadcast_to(recording.labels, len(recording.signal))
        bouts = _number_bouts(sample_labels, recording.seconds)
        for part, (signal, source) in enumerate(_resampled_stretches(recording, rate, dropped)):
            meta = dict(recording.meta)
            if part:  # after a gap, the parts of walk are walk.1, walk.2 and so on
                meta["recording"] = f"{meta['recording']}.{part}"
            for first, end in _stretches(np.diff(bouts[source]) != 0):
                label = str(sample_labels[source[first]])
                starts = np.arange(first, end - window + 1, step)
                if not label:
                    dropped["unlabelled samples"] += end - first
                elif not len(starts):
                    dropped["samples in bouts shorter than a window"] += end - first
                else:
                    covered = window + (len(starts) - 1) * min(step, window)
                    dropped["samples left over in longer bouts"] += end - first - covered
                    block = signal[starts[:, None] + np.arange(window)] * scale
                    blocks.append(block.transpose(0, 2, 1).astype(np.float32, order="C"))
                    labels += [label] * len(starts)
                    rows += [{**meta, "start": start} for start in starts]
    if not blocks and not dropped:
        raise ValueError(f"This copy of {name} holds no complete recording. Get a whole copy.")
    if not blocks:
        raise ValueError(
            f"No labelled bout of {name} lasts {window} samples at {rate:g} Hz "
            f"({window / rate:g} s). Choose a shorter window."
        )
    data = Windows(np.concatenate(blocks), labels, pd.DataFrame(rows), channels, rate, name=name)
    data.dropped = {reason: int(count) for reason, count in dropped.items() if count}
    return data


def _number_bouts(labels: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
    """Number each row's bout, which is a stretch of one activity.

    The numbers keep two bouts apart, even if resampling skips a very short one between them.
    """
    order = slice(None) if seconds is None else np.argsort(seconds, kind="stable")
    in_time, bouts = labels[order], np.empty(len(labels), dtype=int)
    bouts[order] = np.cumsum(np.r_[False, in_time[1:] != in_time[:-1]])
    return bouts


def _stretches(breaks: np.ndarray) -> Iterator[tuple[int, int]]:
    """(first, end) of each stretch, where ``breaks[i]`` separates item i from item i + 1."""
    return pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(breaks) + 1])


def _resampled_stretches(
    recording: Recording, rate: float, dropped: Counter[str]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each unbroken stretch at `rate`, with the source row nearest to each new sample."""
    usable = np.isfinite(recording.signal).all(axis=1)
    if recording.seconds is not None:
        usable &= np.isfinite(recording.seconds)
    dropped["rows with missing values"] += int((~usable).sum())
    rows = np.flatnonzero(usable)
    if not len(rows):
        return
    if recording.seconds is None:
        source_rate = positive_number(recording.rate, "The recording's rate")
        # The labels must follow the ratio that is really used, or they drift in a long recording.
        used = float(Fraction(rate) / ratio(source_rate, rate))
        used = source_rate if FIRST_RELEASE.get() else used
        for first, end in _stretches(np.diff(rows) > 1):
            signal = resample(recording.signal[rows[first:end]], source_rate, rate)
            nearest = np.rint(np.arange(len(signal)) * used / rate).astype(int)
            yield signal, rows[np.minimum(first + nearest, end - 1)]
        return

    rows = rows[np.argsort(recording.seconds[rows], kind="stable")]
    seconds, firsts, counts = np.unique(
        recording.seconds[rows], return_index=True, return_counts=True
    )
    dropped["rows averaged with another of the same timestamp"] += len(rows) - len(seconds)
    values = np.add.reduceat(recording.signal[rows], firsts) / counts[:, None]
    for first, end in _stretches(np.diff(seconds) > MAX_GAP):
        elapsed = seconds[first:end] - seconds[first]
        signal, nearest = _on_even_clock(elapsed, values[first:end], rate, recording.straight)
        yield signal, rows[firsts[first + nearest]]


def _on_even_clock(
    seconds: np.ndarray, values: np.ndarray, rate: float, straight: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate onto a grid at least as fine as the sensor's, then filter down to `rate`."""
    native = rate
    if len(intervals := np.diff(seconds)):  # rows stamped in bursts make the median far too short
        native = 1 / max(np.median(intervals), intervals.mean() / 10)
    factor = max(1, ceil(native / rate - 1e-6))
    grid = np.arange(int(seconds[-1] * rate * factor + 1e-6) + 1) / (rate * factor)
    fine = lines(grid, seconds, values) if straight else spline(grid, seconds, values, MAX_GAP)
    nearest = np.rint(np.interp(grid[::factor], seconds, np.arange(len(seconds)))).astype(int)
    return resample(fine, rate * factor, rate), nearest
