"""Widgets that look at the recordings themselves."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from harlab.data import Windows, column, distinct
from harlab.splits import SplitOrPair, split_of
from harlab.views._colours import BLUE, INK, ORANGE, activity_colour
from harlab.views._explorer import Explorer, dropdown, slider
from harlab.views._style import Json, axis, channel_label, figure_dict
from harlab.views._traces import SENSOR_LABELS, dots, line, three_axes


def stream(data: Windows, rows: np.ndarray) -> np.ndarray:
    """Join windows together again, and return the longest unbroken stretch: (channels, time)."""
    if not len(rows):
        return np.empty((len(data.channels), 0))
    if not {"recording", "start"} <= set(data.meta):
        return data.X[rows[0]]
    meta, length = data.meta.iloc[rows], data.X.shape[2]
    start = meta["start"].to_numpy()
    # The subject counts too, because recordings may be numbered from 1 for each person.
    whose = np.array([pd.factorize(meta[name], sort=True)[0] for name in ("recording", "subject")])
    order = np.lexsort([start, *whose])
    breaks = np.diff(whose[:, order]).any(axis=0) | (np.diff(start[order]) > length)
    longest = max(np.split(order, np.flatnonzero(breaks) + 1), key=len)
    signal = np.empty((len(data.channels), np.ptp(start[longest]) + length))
    for row, first in zip(rows[longest], start[longest] - start[longest].min(), strict=True):
        signal[:, first : first + length] = data.X[row]
    return signal


def signal_explorer(data: Windows) -> Explorer:
    """Choose a subject and an activity, and see ten seconds of both sensors.

    Parameters
    ----------
    data : Windows

    Returns
    -------
    Explorer
        With the controls ``subject`` and ``activity``.

    Examples
    --------
    >>> explorer = signal_explorer(data)
    >>> explorer.controls["activity"].value = "pendulum"
    >>> explorer.figure.layout.title.text
    '<b>Subject 1: pendulum</b>...'
    """
    subjects = column(data, "subject")
    # Fixed scales, or a still posture's tiny tremor would fill the panel like a brisk walk.
    limits = {}
    for sensor in SENSOR_LABELS:
        own = [i for i, name in enumerate(data.channels) if name.startswith(sensor)]
        sample = data.X[:: max(1, len(data) // 1000), own]
        limits[sensor] = np.quantile(sample, [0.0002, 0.9998]).tolist() if own else None

    def draw(subject: Hashable, activity: str) -> Json:
        rows = np.flatnonzero((subjects == subject) & (data.y == activity))
        signal = stream(data, rows)[:, : int(10 * data.rate)]
        traces = three_axes(data, signal, "acc")
        traces += three_axes(data, signal, "gyro", yaxis="y2", showlegend=False)
        return figure_dict(
            traces,
            f"Subject {subject}: {activity}",
            "A stretch of one recording." if len(rows) else "This person did not record that.",
            height=460,
            xaxis=axis("Time (s)", anchor="y2"),
            yaxis=axis(SENSOR_LABELS["acc"], domain=[0.54, 1], range=limits["acc"]),
            yaxis2=axis(SENSOR_LABELS["gyro"], domain=[0, 0.46], range=limits["gyro"]),
            legend={"title": {"text": "Axis"}},
        )

    subject = dropdown("Subject", distinct(subjects))
    activity = dropdown("Activity", distinct(data.y), _liveliest(data))
    return Explorer(draw, {"subject": subject, "activity": activity})


def _liveliest(data: Windows) -> str:
    """The activity in which the first channel varies most."""
    return str(pd.Series(data.X[:, 0].std(axis=1)).groupby(data.y).mean().idxmax())


def window_explorer(data: Windows) -> Explorer:
    """Cut one recording into windows, with sliders for their length and their overlap.

    Parameters
    ----------
    data : Windows
        Up to twelve seconds of its liveliest activity are shown.

    Returns
    -------
    Explorer
        With the controls ``length`` (in samples) and ``overlap`` (in percent).

    Examples
    --------
    >>> explorer = window_explorer(data.where(activity="pendulum"))
    >>> explorer.controls["overlap"].value = 0
    >>> explorer.figure.layout.title.text
    '<b>4 windows from the same 12 seconds of pendulum</b>...'
    """
    activity = _liveliest(data)
    signal = stream(data, np.flatnonzero(data.y == activity))[0, : int(12 * data.rate)]
    seconds, duration = np.arange(len(signal)) / data.rate, len(signal) / data.rate
    recording = line(seconds, signal, activity, activity_colour(activity))

    def draw(length: int, overlap: int) -> Json:
        step = max(1, round(length * (1 - overlap / 100)))
        starts = np.arange(0, len(signal) - length + 1, step)
        x = np.add.outer(starts, [0, length, np.nan]).ravel() / data.rate  # a NaN ends each bar
        y = np.repeat(np.arange(1, len(starts) + 1), 3)
        return figure_dict(
            [recording, line(x, y, "window", INK, 4 if len(starts) < 30 else 1.5, yaxis="y2")],
            f"{len(starts)} windows from the same {duration:.0f} seconds of {activity}",
            f"Each bar is a window of {length / data.rate:.2f} s. One starts every {step} samples.",
            height=440,
            showlegend=False,
            xaxis=axis("Time (s)", anchor="y2", range=[0, duration]),
            yaxis=axis(channel_label(data.channels[0]), domain=[0.55, 1]),
            yaxis2=axis("Window", domain=[0, 0.48], range=[len(starts) + 1, 0]),
        )

    length = slider("Length (samples)", 128, 32, 256, 16)
    return Explorer(draw, {"length": length, "overlap": slider("Overlap (%)", 50, 0, 90, 5)})


def split_explorer(data: Windows, splits: Mapping[str, SplitOrPair]) -> Explorer:
    """Which of one person's windows a split trains on, and which it tests on.

    Parameters
    ----------
    data : Windows
        With the meta columns ``recording`` and ``start``.
    splits : dict of Split
        Each under the name to show. A pair of (train, test) positions will do too.

    Returns
    -------
    Explorer
        With the controls ``split`` and ``subject``.

    Examples
    --------
    >>> explorer = split_explorer(data, {"mine": harlab.splits.hold_out(data, test=[2])})
    >>> explorer.figure.layout.title.text
    '<b>Subject 1 has 433 windows in training and 0 in test</b>...'
    """
    subjects, recording, start = (column(data, name) for name in ("subject", "recording", "start"))
    sides = {name: split_of(data, split) for name, split in splits.items()}

    def draw(split: str, subject: Hashable) -> Json:
        train, test = (rows[subjects[rows] == subject] for rows in sides[split])
        own = pd.Index(pd.unique(recording[subjects == subject]))
        x, y = start / data.rate, own.get_indexer(recording) + 1
        trained = dots(x[train], y[train], "training", BLUE, symbol="square", size=8)
        return figure_dict(
            [trained, dots(x[test], y[test], "test", ORANGE, symbol="diamond", size=8)],
            f"Subject {subject} has {len(train)} windows in training and {len(test)} in test",
            "A row is one recording, and a dot is one window. Neighbours in a row overlap.",
            height=480,
            showlegend=True,
            xaxis=axis("Start of the window (s)"),
            yaxis=axis("Recording", range=[len(own) + 1, 0]),
        )

    split, subject = dropdown("Split", list(splits)), dropdown("Subject", distinct(subjects))
    return Explorer(draw, {"split": split, "subject": subject})
