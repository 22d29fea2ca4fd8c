"""A widget about where to put the threshold below which a model refuses to answer."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from harlab import metrics
from harlab._validate import as_scores, number
from harlab.experiments import Result, is_known
from harlab.models import UNKNOWN
from harlab.views._abstention import confidence_of
from harlab.views._colours import BLUE, GREY, INK, ORANGE
from harlab.views._explorer import Explorer, dropdown, slider
from harlab.views._scores import named
from harlab.views._style import Json, axis, caption, figure_dict, percent
from harlab.views._traces import SECOND_PANEL, dots, histogram, line, vertical

OwnScores = tuple[ArrayLike, ArrayLike, float]
_BINS = 40
_ON_ROC = SECOND_PANEL | {"showlegend": False, "cliponaxis": False}


def _of_result(result: Result) -> tuple[np.ndarray, np.ndarray, float]:
    """Known and unknown scores, and a threshold that refuses just what the result refused."""
    table = result.predictions
    known = is_known(table)
    if known.all() or len(result.runs()) > 1:
        raise ValueError("Each result must be one run on a split from splits.open_set.")
    scores = confidence_of(result)
    return scores[known], scores[~known], scores[table["y_pred"] != UNKNOWN].min(initial=np.inf)


def _of_tuple(name: str, given: OwnScores) -> tuple[np.ndarray, np.ndarray, float]:
    """The same, from someone's own arrays."""
    if not isinstance(given, tuple | list) or len(given) != 3:
        raise TypeError(
            f"{name!r} must be a Result, or a tuple of three things: "
            "(known_scores, unknown_scores, threshold)."
        )
    known = as_scores(given[0], f"known_scores of {name!r}")
    unknown = as_scores(given[1], f"unknown_scores of {name!r}")
    scores, threshold = np.r_[known, unknown], number(given[2], f"The threshold of {name!r}")
    if np.isinf(scores).any():
        raise ValueError(f"Some scores of {name!r} are infinite. Is there a logarithm of zero?")
    # Compare as the caller would: in float32, a score of 0.9 is a little below the number 0.9.
    answered = np.concatenate([np.asarray(values) >= given[2] for values in given[:2]])
    return known, unknown, scores[answered].min(initial=threshold)


class _Score:
    """The scores of known and unknown windows, with the slider's stops and all that stays still."""

    def __init__(self, known: np.ndarray, unknown: np.ndarray, threshold: float) -> None:
        self.known, self.unknown = known, unknown
        self.auroc = metrics.auroc(known, unknown)
        scores = np.r_[known, unknown]
        self.lowest, self.highest = scores.min(), scores.max()
        # Squared distances span powers of ten, and would pile up in one bar on a linear axis.
        self.log = self.highest < 0 and np.median(scores) < -10
        self.edges = np.histogram_bin_edges(self.on_axis(scores), _BINS)
        roc = metrics.roc_curve(known, unknown, positive="ood")
        roc = 100 * roc.iloc[np.linspace(0, len(roc) - 1, 400).astype(int)]
        self.traces = [
            histogram(self.on_axis(known), self.edges, BLUE, name="known", opacity=0.65),
            histogram(self.on_axis(unknown), self.edges, ORANGE, name="unknown", opacity=0.65),
            line([0, 100], [0, 100], "chance", GREY, **_ON_ROC),
            line(roc["fpr"], roc["tpr"], "ROC", BLUE, 2.5, **_ON_ROC),
        ]

        # For each kind of window, a stop is the first score that refuses 1%, 2%, ... of them.
        cuts = np.r_[np.unique(scores), np.inf]
        last_refused = np.concatenate(
            [np.sort(kind)[(np.arange(1, 101) * len(kind) - 1) // 100] for kind in (known, unknown)]
        )
        quantiles = cuts[np.searchsorted(cuts, last_refused, side="right")]
        # The validation threshold takes the place of a stop that refuses the same windows.
        threshold = threshold if threshold <= self.highest else np.inf
        stops = np.setdiff1d(np.r_[self.lowest, quantiles], cuts[np.searchsorted(cuts, threshold)])
        self.stops = np.union1d(stops, [threshold])
        self.start = int(np.searchsorted(self.stops, threshold))

    def on_axis(self, scores: np.ndarray) -> np.ndarray:
        return -np.log10(-scores) if self.log else scores

    def rule(self, position: int) -> str:
        """Which scores are refused, with enough digits to tell this stop from its neighbours."""
        if np.isinf(threshold := self.stops[position]):
            return "At every score"
        near = np.unique([*self.stops[max(0, position - 1) : position + 2], self.highest])
        digits = next(d for d in range(4, 18) if len({f"{v:.{d}g}" for v in near}) == len(near))
        return f"Below {threshold:.{digits}g}"

    def ticks(self) -> Json:
        if not self.log:
            return {"tickmode": "auto"}
        values = -np.outer(10.0 ** np.arange(12), [1, 3]).ravel()
        texts = [f"{value:,.0f}" for value in values]
        return {"tickmode": "array", "tickvals": self.on_axis(values), "ticktext": texts}


def threshold_explorer(results: Mapping[str, Result | OwnScores]) -> Explorer:
    """Slide a threshold over the scores of known and unknown windows.

    A higher score means more familiar, and a window is answered if its score is at least the
    threshold. The slider starts at the threshold that validation chose. It stops wherever one more
    percent of the known or of the unknown windows is refused. Equal scores are refused together.

    Parameters
    ----------
    results : dict
        Under each score's name: a `Result` with one run on an open-set split, or a tuple of your
        own, ``(known_scores, unknown_scores, threshold)``.

    Returns
    -------
    Explorer
        With the controls ``score`` and ``position`` (the number of the slider's stop).

    Examples
    --------
    >>> mine = ([0.6, 0.8, 0.9, 1.0], [0.5, 0.7], 0.7)
    >>> threshold_explorer({"my score": mine}).figure.layout.title.text
    '<b>Below 0.7: 50% of unknown and 25% of known windows are refused</b>...'
    """
    scores = {
        name: _Score(*(_of_result(given) if isinstance(given, Result) else _of_tuple(name, given)))
        for name, given in named(results).items()
    }

    def draw(score: str, position: int) -> Json:
        s = scores[score]
        threshold = s.stops[position]
        refused = [int((values < threshold).sum()) for values in (s.known, s.unknown)]
        fpr, tpr = 100 * refused[0] / len(s.known), 100 * refused[1] / len(s.unknown)
        unknown, known = (percent(rate / 100, 1).replace(".0%", "%") for rate in (tpr, fpr))
        span = s.edges[[0, -1]] + 0.01 * np.ptp(s.edges) * np.array([-1, 1])
        return figure_dict(
            [*s.traces, dots([fpr], [tpr], "threshold", INK, size=12) | _ON_ROC],
            f"{s.rule(position)}: {unknown} of unknown and {known} of known windows are refused",
            f"Known: {len(s.known) - refused[0]:,} kept, {refused[0]:,} refused. "
            f"Unknown: {len(s.unknown) - refused[1]:,} kept, {refused[1]:,} refused.",
            height=460,
            top=105,
            barmode="overlay",
            bargap=0,
            legend={"x": 0, "y": 1, "yanchor": "bottom", "orientation": "h"},
            shapes=[vertical(float(s.on_axis(np.clip(threshold, s.lowest, s.highest))), INK)],
            annotations=[caption(f"ROC, positive = unknown. AUROC {s.auroc:.2f}", 0.66, 1.01)],
            xaxis=axis(
                f"{score} score (left of the line is refused)",
                domain=[0, 0.55],
                range=span.tolist(),
                **s.ticks(),
            ),
            yaxis=axis("Share of that kind (%)"),
            xaxis2=axis("FPR: known refused (%)", domain=[0.66, 1], range=[0, 100], anchor="y2"),
            yaxis2=axis("TPR: unknown refused (%)", range=[0, 100], anchor="x2"),
        )

    choice = dropdown("Score", list(scores))
    position = slider("Threshold", 0, 0, 1, 1)
    position.layout.width, position.style.description_width = "400px", "initial"
    position.readout = False  # the title gives the threshold itself

    def reset(_change: object = None) -> None:
        position.max = len(scores[choice.value].stops) - 1
        position.value = scores[choice.value].start

    reset()
    choice.observe(reset, "value")
    buttons = {"Back to the validation threshold": reset}
    return Explorer(draw, {"score": choice, "position": position}, buttons)
