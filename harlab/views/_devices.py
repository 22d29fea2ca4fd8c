"""Figures and widgets about a change of device."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from sklearn.base import BaseEstimator

from harlab import metrics
from harlab.data import Windows
from harlab.experiments import Result, Trace, closed_set, column_of
from harlab.shifts import simulate_device
from harlab.views._colours import BLUE, GREY, RED
from harlab.views._explorer import Explorer, dropdown, position_of, slider
from harlab.views._heat_maps import (
    classes,
    columns_axis,
    confusion_map,
    confusion_shares,
    heat_map,
    rows_axis,
)
from harlab.views._scores import named
from harlab.views._style import Json, axis, caption, figure, figure_dict, percent
from harlab.views._traces import SECOND_PANEL, SENSOR_LABELS, bars, three_axes, typical

_LIVE_WINDOWS = 5000  # more would take too long to score at each position of a slider
_FAULTS = {
    "sampling_rate": "sampling rate",
    "gain": "gain",
    "bias": "bias",
    "noise": "noise",
    "clip": "clipping",
    "rotation": "rotation",
}


def transfer_explorer(results: Mapping[str, Result], by: str = "device") -> Explorer:
    """Macro-F1 by training device and test device. Click a cell for its confusion matrix.

    Parameters
    ----------
    results : dict of Result
        Under the name of each training device, a result that was tested on all the devices.
    by : str
        The column that names the test device.

    Returns
    -------
    Explorer
        With the controls ``train`` and ``test``, which start at the worst pair.

    Examples
    --------
    >>> result = harlab.Result({"device": ["phone", "phone", "watch", "watch"], "subject": 1,
    ...                         "y_true": ["sit", "walk", "sit", "walk"],
    ...                         "y_pred": ["sit", "walk", "sit", "sit"]})
    >>> transfer_explorer({"phone": result}).figure.layout.title.text
    '<b>Trained on phone, tested on watch: macro-F1 33%</b>...'
    """
    tables = {name: closed_set(result.predictions) for name, result in named(results).items()}
    scores = pd.DataFrame({name: 100 * r.by(by)["macro_f1"] for name, r in results.items()}).T
    scores = scores.rename(index=str, columns=str)
    if scores.isna().all(axis=None):
        raise ValueError(f"Each {by} has one activity only, so it has no F1. Use views.per_group.")
    labels = classes(pd.concat(tables.values()))

    def draw(train: str, test: str) -> Json:
        rows = tables[train][column_of(tables[train], by).astype(str) == test]
        x, y = scores.columns.get_loc(test), scores.index.get_loc(train)
        corners = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
        return figure_dict(
            [heat_map(scores), confusion_map(confusion_shares(rows, labels)) | SECOND_PANEL],
            f"Trained on {train}, tested on {test}: macro-F1 {percent(scores[test][train] / 100)}",
            "Click a cell on the left to see its confusion matrix on the right.",
            height=480,
            shapes=[{"type": "rect", "line": {"color": RED, "width": 4}, **corners}],
            annotations=[caption("Macro-F1 (%)", 0, 1), caption("What it was called (%)", 0.55, 1)],
            xaxis=columns_axis("Tested on", domain=[0, 0.3]),
            yaxis=rows_axis("Trained on"),
            xaxis2=columns_axis("Predicted activity", domain=[0.55, 1], anchor="y2"),
            yaxis2=rows_axis("True activity", anchor="x2"),
        )

    def choose(x: object, y: object) -> None:
        test.index, train.index = position_of(x, test.options), position_of(y, train.options)

    worst = scores.stack().idxmin()
    train = dropdown("Trained on", scores.index.tolist(), worst[0])
    test = dropdown("Tested on", scores.columns.tolist(), worst[1])
    explorer = Explorer(draw, {"train": train, "test": test})
    explorer.on_click(choose)
    return explorer


def device_explorer(model: BaseEstimator, data: Windows) -> Explorer:
    """Pass real test windows through a simulated device, and score a fitted model as you drag.

    Its numbers equal those from `shifts.simulate_device` and ``model.score``. It also names each
    fault that costs under ten points even at the ends of its slider.

    Parameters
    ----------
    model : fitted classifier
    data : Windows
        The test windows. With over 5,000 it scores 5,000 of them, and says so.

    Returns
    -------
    Explorer
        With one control for each fault of `shifts.simulate_device`.

    Examples
    --------
    A model that ignores the signal loses nothing, whatever the device does.

    >>> from sklearn.dummy import DummyClassifier
    >>> few = data.where(subject=1)
    >>> explorer = device_explorer(DummyClassifier().fit(few.X, few.y), few)
    >>> explorer.controls["gain"].value = 2
    >>> explorer.figure.layout.title.text
    '<b>Accuracy on the simulated device: 17.1% (+0.0 points)</b>...'
    """
    sample, scored = data, f"all {len(data):,}"
    if len(data) > _LIVE_WINDOWS:
        sample = data[np.linspace(0, len(data) - 1, _LIVE_WINDOWS).round().astype(int)]
        scored = f"{len(sample):,} of {len(data):,}"
    before = 100 * metrics.accuracy(sample.y, model.predict(sample.X))
    shown = np.argsort(sample.X[:, :3].std(axis=2).sum(axis=1))[int(0.9 * len(sample))]
    original = three_axes(data, sample.X[shown], "acc", showlegend=False)
    for trace in original:
        trace["line"] |= {"dash": "dot", "width": 1}
    widest = max(4, int(np.ceil(np.abs(sample.X[:, :3]).max())))
    slowest = int(np.ceil(3 * data.rate / data.X.shape[2]))

    def simulated(**faults: Any) -> tuple[np.ndarray, float]:
        X = simulate_device(sample.X, data.channels, data.rate, **faults)
        return X, 100 * metrics.accuracy(sample.y, model.predict(X))

    def draw(clip: float, **faults: Any) -> Json:
        # The top of the slider is no clipping at all, even when gain makes the signal larger.
        X, after = simulated(clip=clip if clip < widest else None, **faults)
        accuracy = bars(["real", "simulated"], [before, after], [GREY, BLUE], showlegend=False)
        accuracy |= SECOND_PANEL | {"texttemplate": "%{y:.1f}"}
        return figure_dict(
            [*original, *three_axes(data, X[shown], "acc"), accuracy],
            f"Accuracy on the simulated device: {percent(after / 100, 1)} "
            f"({after - before:+z.1f} points)",
            f"Left: one window of {sample.y[shown]}, real (dotted) and simulated (solid). "
            f"Right: {scored} test windows.\n{limits}",
            height=390,
            top=90,
            legend={"title": {"text": "Axis"}, "x": 0.66},
            xaxis=axis("Time (s)", domain=[0, 0.65]),
            yaxis=axis("Acceleration (g)"),
            xaxis2=axis("Device", domain=[0.82, 1], anchor="y2"),
            yaxis2=axis("Accuracy (%)", range=[0, 100], anchor="x2"),
        )

    rate = int(np.ceil(data.rate))
    controls = {
        "sampling_rate": slider("Sampling rate (Hz)", rate, slowest, rate, 1),
        "gain": slider("Gain", 1, 0.2, 3, 0.02),
        "bias": slider("Bias (g)", 0, -1, 1, 0.05),
        "noise": slider("Noise (g, rad/s)", 0, 0, 2, 0.05),
        "clip": slider("Clips at (g)", widest, 0.25, widest, 0.25),
        "rotation": slider("Rotation (°)", 0, -180, 180, 5),
        "axis": dropdown("Rotate about", ["z", "y", "x"]),
    }
    faultless = {name: control.value for name, control in controls.items()}

    def costs_ten_points(name: str) -> bool:
        ends = {controls[name].min, controls[name].max} - {faultless[name]}
        trials = [{name: end} for end in sorted(ends)]
        if name == "rotation":
            trials = [{name: turn, "axis": about} for turn in (180, 90, -90) for about in "zyx"]
        return any(before - simulated(**trial)[1] >= 10 for trial in trials)

    mild = [text for name, text in _FAULTS.items() if not costs_ten_points(name)]
    limits = "Each slider alone can cost ten points or more."
    if mild:
        limits = f"Never costs ten points, even at the ends of its slider: {', '.join(mild)}."

    def reset() -> None:
        for name, value in faultless.items():
            controls[name].value = value

    return Explorer(draw, controls, {"Reset": reset})


def damage(trace: Trace) -> go.Figure:
    """How many points of accuracy each channel, and each frequency band, of another device costs.

    Parameters
    ----------
    trace : Trace
        What `harlab.trace` returns.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    Here the other device adds 3 g to acc_y.

    >>> home, away = data.where(subject=1), data.where(subject=1)
    >>> away.X[:, 1] += 3
    >>> model = harlab.FeatureForest(n_estimators=20, random_state=0).fit(home.X, home.y)
    >>> damage(harlab.trace(model, home, away)).layout.title.text
    '<b>Most damaging: the channel acc_y, and the constant band</b>...'
    """
    channels, bands = 100 * trace.channels["damage"], 100 * trace.bands["damage"]

    def worst_in_red(points: pd.Series) -> Json:
        return bars(points.index, points, np.where(points.index == points.idxmax(), RED, GREY))

    return figure(
        [worst_in_red(channels), worst_in_red(bands) | {"xaxis": "x2"}],
        f"Most damaging: the channel {channels.idxmax()}, and the {bands.idxmax()} band",
        "A bar is the accuracy lost by taking just that part from the other device.",
        showlegend=False,
        xaxis=axis("Channel", type="category", domain=[0, 0.5]),
        xaxis2=axis("Frequency band, all channels", domain=[0.56, 1], anchor="y"),
        yaxis=axis("Damage (points)"),
    )


def worst_windows(trace: Trace) -> go.Figure:
    """The windows of another device that the model gets most wrong, for up to three activities.

    Each is drawn above a typical window of that activity from the device that the model knows.

    Parameters
    ----------
    trace : Trace
        What `harlab.trace` returns.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    Here the other device adds 3 g to acc_y.

    >>> home, away = data.where(subject=1), data.where(subject=1)
    >>> away.X[:, 1] += 3
    >>> model = harlab.FeatureForest(n_estimators=20, random_state=0).fit(home.X, home.y)
    >>> panels = worst_windows(harlab.trace(model, home, away)).layout.annotations
    >>> [panel.text[:4] for panel in panels]
    ['Away', 'Home', 'Away', 'Home', 'Away', 'Home']
    """
    worst = trace.windows[trace.windows["y_true"].isin(trace.home.y)]
    worst = worst.drop_duplicates("y_true").head(3)
    sensor = "gyro" if "gyro" in trace.channels["damage"].idxmax() else "acc"
    traces, captions, layout = [], [], {}
    for i, row in enumerate(worst.itertuples()):
        left, x = i / len(worst), f"x{i + 1}"
        usual = typical(trace.home.X[trace.home.y == row.y_true])
        failed = trace.away.X[row.window]
        traces += three_axes(trace.away, failed, sensor, xaxis=x, showlegend=not i)
        traces += three_axes(trace.home, usual, sensor, xaxis=x, yaxis="y2", showlegend=False)
        captions += [
            caption(f"Away: {row.y_true},\ncalled {row.y_pred}", left, 0.92),
            caption(f"Home: {row.y_true}", left, 0.4),
        ]
        domain = [left, left + 0.9 / len(worst)]
        layout[f"xaxis{i + 1}"] = axis("Time (s)", domain=domain, anchor="y2")
    return figure(
        traces,
        "The windows worst hit, and what the model was used to",
        "Above: the model gave the true activity almost no chance. Below: a typical home window."
        if worst["p_true"].max() < 0.05
        else "Above: the lowest probability for the true activity. Below: a typical home window.",
        height=500,
        annotations=captions,
        legend={"title": {"text": "Axis"}},
        yaxis=axis(SENSOR_LABELS[sensor], domain=[0.52, 0.92]),
        yaxis2=axis(SENSOR_LABELS[sensor], domain=[0, 0.4], matches="y"),
        **layout,
    )
