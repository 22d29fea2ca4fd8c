"""Widgets about who is tested, and how they fare."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from harlab.data._windows import Windows, column, distinct
from harlab.experiments import Result
from harlab.experiments._open_set import closed_set
from harlab.splits._builders import _shuffled
from harlab.splits._split import split_of
from harlab.views._explorer import Explorer, dropdown, slider
from harlab.views._scores import categories, commonest_error, confusion_trace, level
from harlab.views._signals import three_axes, typical
from harlab.views._style import BLUE, GREY, INK, ORANGE, axis, caption, figure


def split_explorer(data: Windows, splits: Mapping[str, Any]) -> Explorer:
    """Which of one person's windows each named split trains on, and which it tests on.

    >>> explorer = split_explorer(data, {"mine": harlab.splits.hold_out(data, test=[2])})
    >>> explorer.figure.layout.title.text
    '<b>Subject 1 has 433 windows in training and 0 in test...'
    """
    subjects, recording, start = (column(data, name) for name in ("subject", "recording", "start"))
    sides = {name: tuple(split_of(data, split)) for name, split in splits.items()}

    def draw(split: str, subject: Any) -> go.Figure:
        own = pd.Index(pd.unique(recording[subjects == subject]))
        traces, counts = [], []
        for rows, name, colour, symbol in zip(
            sides[split], ("training", "test"), (BLUE, ORANGE), ("square", "diamond"), strict=True
        ):
            rows = rows[subjects[rows] == subject]
            place = {"x": start[rows] / data.rate, "y": own.get_indexer(recording[rows]) + 1}
            marker = {"color": colour, "symbol": symbol, "size": 8}
            traces.append({"mode": "markers", "name": name, "marker": marker, **place})
            counts.append(len(rows))
        return figure(
            traces,
            f"Subject {subject} has {counts[0]} windows in training and {counts[1]} in test",
            "A row is one recording, and a mark is one window. Neighbours in a row overlap.",
            height=480,
            showlegend=True,
            xaxis=axis("Start of the window (s)"),
            yaxis=axis("Recording", range=[len(own) + 1, 0]),
        )

    controls = {
        "split": dropdown("Split", list(splits)),
        "subject": dropdown("Subject", distinct(subjects)),
    }
    return Explorer(draw, controls)


def _ranked(result: Result) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The subjects, worst first, and a bar for each."""
    scores = result.by("subject").sort_values("accuracy", kind="stable")
    scores = scores.assign(percent=100 * scores["accuracy"], label=scores.index.astype(str))
    bars = {"type": "bar", "x": scores["label"].tolist(), "y": scores["percent"].tolist()}
    hover = "Subject %{x}: %{y:.1f}%<extra></extra>"
    return scores, bars | {"hovertemplate": hover, "showlegend": False}


def lottery_explorer(result: Result) -> Explorer:
    """Draw or click test subjects, and watch the headline accuracy move.

    `result` should score every subject as unseen, as leave-one-subject-out does. Nothing is
    retrained, so this shows the effect of who is tested and not of who is trained on.

    >>> lottery_explorer(result).figure.layout.title.text
    '<b>With these 2 test subjects you would report ...'
    """
    scores, bars = _ranked(result)
    everyone = scores.index.tolist()
    if len(everyone) < 2:
        raise ValueError("A lottery needs two or more subjects. Use splits.leave_one_out.")
    hits, sizes = (scores["percent"] * scores["n"]).to_numpy(), scores["n"].to_numpy()
    orders = np.random.default_rng(0).random((2000, len(everyone))).argsort(axis=1)
    headlines = hits[orders].cumsum(axis=1) / sizes[orders].cumsum(axis=1)  # a column a size
    edges = np.linspace(scores["percent"].min() - 0.5, scores["percent"].max() + 0.5, 50)

    def draw(size: float, chosen: tuple[Any, ...]) -> go.Figure:
        picked = scores.index.isin(chosen)
        headline, possible = hits[picked].sum() / sizes[picked].sum(), headlines[:, len(chosen) - 1]
        heights = 100 * np.histogram(possible, edges)[0] / len(possible)
        low, high = np.percentile(possible, [2.5, 97.5])
        whom = f"these {len(chosen)} test subjects" if len(chosen) > 1 else "this test subject"
        right = {"xaxis": "x2", "yaxis": "y2", "hoverinfo": "skip"}
        spread = {"x": (edges[1:] + edges[:-1]) / 2, "y": heights, "marker": {"color": GREY}}
        yours = {"x": [headline] * 2, "y": [0, heights.max()], "line": {"color": BLUE, "width": 3}}
        return figure(
            [
                bars | {"marker": {"color": np.where(picked, BLUE, GREY).tolist()}},
                {"type": "bar", **spread, **right},
                {"type": "scatter", "mode": "lines", **yours, **right},
            ],
            f"With {whom} you would report {headline:.1f}%",
            f"95% of random draws of {len(chosen)} give {low:.1f}% to {high:.1f}%. "
            "Click a bar to add or remove that person.",
            showlegend=False,
            bargap=0.1,
            shapes=[level(headline)],
            xaxis=categories(
                "Subject (blue: tested)", scores["label"], domain=[0, 0.64], tickfont={"size": 11}
            ),
            yaxis=axis("Accuracy (%)", range=[0, 101]),
            xaxis2=axis("Headline accuracy (%)", domain=[0.73, 1], range=[edges[0], edges[-1]]),
            yaxis2=axis("Share of draws (%)", anchor="x2"),
        )

    seeds, most = count(), len(everyone)
    size = slider("Test subjects", max(1, round(0.3 * most)), 1, most, 1)
    chosen = widgets.SelectMultiple(options=everyone, layout={"display": "none"})

    def take(order: list[Any]) -> None:
        chosen.value = tuple(order[: size.value])

    def draw_again() -> None:
        take(_shuffled(everyone, next(seeds)))

    def resize(change: Any) -> None:
        if change.new != len(chosen.value):
            draw_again()

    def toggle(label: Any, _: Any) -> None:
        picked = set(chosen.value) ^ {everyone[scores["label"].tolist().index(str(label))]}
        if picked:
            chosen.value = tuple(picked)
            size.value = len(picked)

    draw_again()
    # Registered before the explorer's own observer, so the draw is made before it is shown.
    size.observe(resize, "value")
    buttons = [
        ("Draw again", draw_again),
        ("Luckiest", lambda: take(everyone[::-1])),
        ("Unluckiest", lambda: take(everyone)),
    ]
    explorer = Explorer(draw, {"size": size, "chosen": chosen}, buttons)
    explorer.on_click([0], toggle)
    return explorer


def subject_explorer(result: Result, data: Windows) -> Explorer:
    """Click a subject to see their confusion matrix, and the signal behind their worst error.

    >>> subject_explorer(result, data).figure.layout.title.text
    '<b>Subject ... gets ...'
    """
    scores, bars = _ranked(result)
    table = closed_set(result.predictions)
    if table["window"].max() >= len(data) or (data.y[table["window"]] != table["y_true"]).any():
        raise ValueError("This result was made from other data. Pass the data given to evaluate.")
    labels = np.union1d(table["y_true"], table["y_pred"]).tolist()
    correct = table[table["y_true"] == table["y_pred"]]

    def example(rows: pd.DataFrame) -> np.ndarray:
        return typical(data.X[rows["window"].to_numpy()[:: max(1, len(rows) // 300)]])

    def draw(subject: Any) -> go.Figure:
        own = table[table["subject"] == subject]
        error = commonest_error(own["y_true"], own["y_pred"])
        true, called = error or (own["y_true"].iloc[0],) * 2
        theirs = example(own[(own["y_true"] == true) & (own["y_pred"] == called)])
        usual = example(correct[(correct["y_true"] == true) & (correct["subject"] != subject)])
        finding = f"their {true} is most often mistaken for {called}" if error else "no errors"
        return figure(
            [
                bars | {"marker": {"color": np.where(scores.index == subject, INK, GREY).tolist()}},
                confusion_trace(own["y_true"], own["y_pred"], labels, xaxis="x2", yaxis="y2"),
                *three_axes(data, theirs, "acc", xaxis="x3", yaxis="y3"),
                *three_axes(data, usual, "acc", xaxis="x3", yaxis="y4", showlegend=False),
            ],
            f"Subject {subject} gets {scores['percent'][subject]:.0f}%: {finding}",
            "Click a bar to look at someone else.",
            height=680,
            annotations=[
                caption("What each activity was called (%)", 0.1, 0.6),
                caption(f"This person's {true}, called {called}", 0.58, 0.6),
                caption(f"Someone else's {true}, recognised", 0.58, 0.26),
            ],
            legend={"y": 0.6, "title": {"text": "Axis"}, "traceorder": "normal"},
            xaxis=categories("Subject, worst first", scores["label"]),
            yaxis=axis("Accuracy (%)", domain=[0.76, 1], range=[0, 101]),
            xaxis2=axis("Predicted", domain=[0.1, 0.47], anchor="y2", showgrid=False),
            yaxis2=axis("True", domain=[0, 0.6], anchor="x2", autorange="reversed", showgrid=False),
            xaxis3=axis("Time (s)", domain=[0.58, 1], anchor="y4"),
            yaxis3=axis("Acceleration (g)", domain=[0.34, 0.6], anchor="x3"),
            yaxis4=axis("Acceleration (g)", domain=[0, 0.26], anchor="x3", matches="y3"),
        )

    choice = dropdown("Subject", distinct(scores.index), scores.index.tolist()[0])
    by_label = dict(zip(scores["label"], scores.index.tolist(), strict=True))
    explorer = Explorer(draw, {"subject": choice})
    explorer.on_click([0], lambda label, _: setattr(choice, "value", by_label[str(label)]))
    return explorer
