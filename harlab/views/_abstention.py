"""Plain figures about refusing to answer."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from harlab import metrics
from harlab._validate import as_scores
from harlab.experiments import Result, is_known
from harlab.models import UNKNOWN
from harlab.views._colours import BLUE, PALETTE
from harlab.views._scores import named
from harlab.views._style import axis, capital, categories, figure, percent
from harlab.views._traces import bars, horizontal, line


def confidence_of(result: Result) -> np.ndarray:
    if result.predictions["confidence"].isna().any():
        raise ValueError(
            "This figure needs a confidence for every window. Evaluate a model that has "
            "predict_proba, or give your own table a column 'confidence'."
        )
    return as_scores(result.predictions["confidence"], "confidence")


def risk_coverage(results: Mapping[str, Result]) -> go.Figure:
    """The error rate against the share of windows answered, from the most confident window down.

    Answering a window of an unknown activity is an error. A lower curve is better.

    Parameters
    ----------
    results : dict of Result
        Each under the name to show, as in ``{"CNN": result, "forest": other}``. Each needs a
        confidence for every window.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> result = harlab.Result({"subject": 1, "confidence": [0.9, 0.6],
    ...                         "y_true": ["sit", "walk"], "y_pred": ["sit", "sit"]})
    >>> curve = risk_coverage({"mine": result}).data[0]
    >>> curve.x.tolist(), curve.y.tolist()
    ([50.0, 100.0], [0.0, 50.0])
    """
    traces, areas = [], {}
    styles = zip(cycle(PALETTE), cycle(["solid", "dash", "dot"]))
    for (name, result), (colour, dash) in zip(named(results).items(), styles, strict=False):
        table = result.predictions
        right = table["y_true"] == table.get("y_closed", table["y_pred"])
        curve = 100 * metrics.risk_coverage(confidence_of(result), right)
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
    """Who pays for abstention: the share of each group's known windows that were refused.

    Parameters
    ----------
    result : Result
        Of an `Abstainer`.
    by : str
        The column to group by, or "activity".

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> result = harlab.Result({"subject": ["ann", "ann", "bo", "bo"], "y_true": "sit",
    ...                         "y_closed": "sit", "y_pred": ["sit", "unknown", "sit", "sit"]})
    >>> refusals(result).layout.title.text
    '<b>25% of known windows are refused. For subject ann it is 50%.</b>...'
    """
    if "y_closed" not in result.predictions:
        raise ValueError("Nothing in this result can be refused. Evaluate a harlab.Abstainer.")
    shares = (100 * (1 - result.by(by)["known_kept"])).dropna().sort_values(ascending=False)
    known = result.predictions[is_known(result.predictions)]
    overall = 100 * (known["y_pred"] == UNKNOWN).mean()
    return figure(
        [bars(shares.index.astype(str), shares, BLUE)],
        f"{percent(overall / 100)} of known windows are refused. For {by} {shares.idxmax()} it is "
        f"{percent(shares.max() / 100)}.",
        "The model was trained on every one of these activities. The dashed line is the average.",
        shapes=[horizontal(overall)],
        xaxis=categories(f"{capital(by)}, most refused first", shares.index.astype(str)),
        yaxis=axis("Known windows refused (%)"),
    )
