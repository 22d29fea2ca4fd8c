"""Figures and widgets about refusing to answer."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from harlab import metrics
from harlab.experiments import Result
from harlab.experiments._open_set import closed_set, is_known
from harlab.models._abstainer import UNKNOWN
from harlab.views._explorer import Explorer, dropdown, slider
from harlab.views._scores import categories, level, named
from harlab.views._signals import line
from harlab.views._style import BLUE, GREY, INK, ORANGE, PALETTE, axis, caption, figure

_POSITIONS = 200  # of the threshold slider, across the histogram


class _Score:
    """One result's confidences, laid along an axis that shows them."""

    def __init__(self, result: Result) -> None:
        table = result.predictions
        known, scores = is_known(table), table["confidence"].to_numpy()
        if known.all() or len(result.runs()) > 1:
            raise ValueError("Each result must be one run on a split from splits.open_set.")
        self.known, self.unknown = scores[known], scores[~known]
        self.roc = metrics.roc_curve(self.known, self.unknown, positive="ood")
        self.auroc = metrics.auroc(self.known, self.unknown)
        # Squared distances span powers of ten, and would pile up in one bar on a linear axis.
        self.log = scores.max() < 0 and np.median(scores) < -10
        places = self.place(scores)
        margin = 0.01 * np.ptp(places) or 0.5
        self.positions = np.linspace(places.min() - margin, places.max() + margin, _POSITIONS + 1)
        kept = scores[table["y_pred"] != UNKNOWN]
        start = np.searchsorted(self.positions, self.place(kept.min())) - 1 if len(kept) else 0
        self.start = int(start)

    def place(self, scores: Any) -> Any:
        return -np.log10(-scores) if self.log else scores

    def threshold(self, position: int) -> float:
        return -(10 ** -self.positions[position]) if self.log else self.positions[position]

    def histogram(self, scores: np.ndarray, name: str, colour: str) -> dict[str, Any]:
        edges = self.positions[::5]
        shares = 100 * np.histogram(self.place(scores), edges)[0] / len(scores)
        bars = {"x": (edges[1:] + edges[:-1]) / 2, "y": shares, "marker": {"color": colour}}
        return {"type": "bar", "name": name, "opacity": 0.65, "hoverinfo": "skip", **bars}

    def ticks(self) -> dict[str, Any]:
        if not self.log:
            return {"tickmode": "auto"}
        values = -np.outer(10.0 ** np.arange(12), [1, 3]).ravel()
        texts = [f"{value:,.0f}" for value in values]
        return {"tickmode": "array", "tickvals": self.place(values).tolist(), "ticktext": texts}


def threshold_explorer(results: Mapping[str, Result]) -> Explorer:
    """Slide a threshold over the scores of known and unknown windows.

    `results` maps a score's name to one run on an open-set split. The slider starts beside the
    threshold that validation chose.

    >>> split = harlab.splits.open_set(data, harlab.splits.hold_out(data, val_size=2), "pendulum")
    >>> guard = harlab.Abstainer(harlab.FeatureForest(n_estimators=5), "max_softmax")
    >>> refusing = harlab.evaluate(guard, data, split)
    >>> list(threshold_explorer({"max-softmax": refusing}).controls)
    ['score', 'position']
    """
    scores = {name: _Score(result) for name, result in named(results).items()}

    def draw(score: str, position: int) -> go.Figure:
        s = scores[score]
        threshold = s.threshold(position)
        refused = [int((values < threshold).sum()) for values in (s.known, s.unknown)]
        fpr, tpr = 100 * refused[0] / len(s.known), 100 * refused[1] / len(s.unknown)
        roc: dict[str, Any] = {"xaxis": "x2", "yaxis": "y2", "showlegend": False}
        curve = 100 * s.roc.iloc[np.linspace(0, len(s.roc) - 1, 400).astype(int)]
        here = {"x": [fpr], "y": [tpr], "marker": {"color": INK, "size": 12}, "cliponaxis": False}
        cut = {"x0": s.positions[position], "x1": s.positions[position], "y0": 0, "y1": 1}
        return figure(
            [
                s.histogram(s.known, "known", BLUE),
                s.histogram(s.unknown, "unknown", ORANGE),
                line([0, 100], [0, 100], "chance", GREY, **roc),
                line(curve["fpr"], curve["tpr"], "ROC", BLUE, 2.5, cliponaxis=False, **roc),
                {"type": "scatter", "mode": "markers", "name": "threshold", **here, **roc},
            ],
            f"Below {threshold:.4g}: {tpr:.0f}% of unknown and {fpr:.0f}% of known windows are "
            "refused",
            f"Known: {len(s.known) - refused[0]:,} kept, {refused[0]:,} refused. "
            f"Unknown: {len(s.unknown) - refused[1]:,} kept, {refused[1]:,} refused.",
            height=460,
            margin={"l": 60, "r": 20, "t": 105, "b": 50},
            barmode="overlay",
            bargap=0,
            legend={"x": 0, "y": 1, "yanchor": "bottom", "orientation": "h"},
            shapes=[{"type": "line", "yref": "paper", "line": {"color": INK}, **cut}],
            annotations=[caption(f"ROC, positive = unknown. AUROC {s.auroc:.2f}", 0.66, 1.01)],
            xaxis=axis(
                f"{score} score (left of the line is refused)",
                domain=[0, 0.55],
                range=s.positions[[0, -1]].tolist(),
                **s.ticks(),
            ),
            yaxis=axis("Share of that kind (%)"),
            xaxis2=axis("FPR: known refused (%)", domain=[0.66, 1], range=[0, 100], anchor="y2"),
            yaxis2=axis("TPR: unknown refused (%)", range=[0, 100], anchor="x2"),
        )

    choice = dropdown("Score", list(scores))
    position = slider("Threshold", scores[choice.value].start, 0, _POSITIONS, 1)
    position.readout = False  # the title gives the threshold itself

    def calibrated(_change: Any = None) -> None:
        position.value = scores[choice.value].start

    choice.observe(calibrated, "value")
    buttons = [("Back to the validation threshold", calibrated)]
    return Explorer(draw, {"score": choice, "position": position}, buttons)


def risk_coverage(results: Mapping[str, Result]) -> go.Figure:
    """Error rate against the share of windows answered. Answering an unknown one is an error.

    >>> risk_coverage({"forest": result}).data[0].name
    'forest...'
    """
    traces, areas = [], {}
    styles = zip(cycle(PALETTE), cycle(["solid", "dash", "dot"]))
    for (name, result), (colour, dash) in zip(named(results).items(), styles, strict=False):
        table = result.predictions
        right = table["y_true"] == table.get("y_closed", table["y_pred"])
        curve = 100 * metrics.risk_coverage(table["confidence"], right)
        areas[name] = 100 * metrics.aurc(table["confidence"], right)
        traces.append(line(curve["coverage"], curve["risk"], f"{name} ({areas[name]:.1f})", colour))
        traces[-1]["line"] |= {"dash": dash, "width": 2.5}
    return figure(
        traces,
        f"Here {pd.Series(areas).idxmin()} has the lowest risk on average",
        "Windows are answered from the most confident down. Answering an unknown one is an error.",
        showlegend=True,
        legend={"title": {"text": "Score (mean risk, %)"}},
        xaxis=axis("Coverage: windows answered (%)", range=[0, 100]),
        yaxis=axis("Risk: errors among those (%)", rangemode="tozero"),
    )


def refusals(result: Result, by: str = "subject") -> go.Figure:
    """The share of each group's known windows that an `Abstainer` refused.

    >>> split = harlab.splits.open_set(data, harlab.splits.hold_out(data, val_size=2), "pendulum")
    >>> guard = harlab.Abstainer(harlab.FeatureForest(n_estimators=5), "max_softmax")
    >>> refusing = harlab.evaluate(guard, data, split)
    >>> len(refusals(refusing).data[0].x)  # a bar a test subject
    3
    """
    if "y_closed" not in result.predictions:
        raise ValueError("Nothing in this result can be refused. Evaluate a harlab.Abstainer.")
    shares = (100 * (1 - result.by(by)["known_kept"])).dropna().sort_values(ascending=False)
    known = result.predictions.loc[closed_set(result.predictions).index]
    overall = 100 * (known["y_pred"] == UNKNOWN).mean()
    return figure(
        [{"type": "bar", "x": shares.index.astype(str), "y": shares, "marker": {"color": BLUE}}],
        f"{overall:.0f}% of known windows are refused. For {by} {shares.idxmax()} it is "
        f"{shares.max():.0f}%.",
        "The model was trained on every one of these activities. The dashed line is the average.",
        shapes=[level(overall)],
        xaxis=categories(f"{by.capitalize()}, most refused first", shares.index.astype(str)),
        yaxis=axis("Known windows refused (%)"),
    )
