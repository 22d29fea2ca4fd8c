"""A widget about overlapping windows."""

import numpy as np
import pandas as pd

from harlab.views._colours import BLUE, GREEN, ORANGE, RED
from harlab.views._explorer import Explorer, stops
from harlab.views._style import Json, axis, caption, figure_dict, percent
from harlab.views._traces import SECOND_PANEL, bars, dots

_SKETCH = [("training window", [1, 2, 4, 5, 6, 9, 10], BLUE), ("test window", [3, 7, 8], ORANGE)]


def overlap_explorer(scores: pd.DataFrame) -> Explorer:
    """Slide the overlap between windows, and see what a random split gains from it.

    Parameters
    ----------
    scores : DataFrame
        Its index is the overlap. The columns ``random`` and ``subject`` are the accuracies of the
        two splits, and ``leaked`` is the share of the random split's test windows that leak. All
        are from 0 to 1.

    Returns
    -------
    Explorer
        With the control ``overlap``.

    Examples
    --------
    >>> import pandas as pd
    >>> scores = pd.DataFrame({"random": 0.9, "subject": 0.8, "leaked": [0, 0.9]}, index=[0, 0.5])
    >>> overlap_explorer(scores).figure.layout.title.text
    '<b>At 0% overlap, a random split adds 10.0 points</b>...'
    """
    labels = [f"{100 * overlap:g}%" for overlap in scores.index]

    def draw(overlap: str) -> Json:
        row, traces = scores.iloc[labels.index(overlap)], []
        for name, numbers, colour in _SKETCH:
            starts = (np.array(numbers) - 1) * (1 - row.name)
            windows = bars(np.ones(len(numbers)), numbers, colour, name=name, base=starts)
            traces.append(windows | {"orientation": "h", "width": 0.8})
        sizes = [16 if label == overlap else 6 for label in labels]
        for by, colour, symbol in [("random", RED, "diamond"), ("subject", GREEN, "circle")]:
            curve = dots(labels, 100 * scores[by], f"{by} split", colour, symbol=symbol, size=sizes)
            traces.append(curve | SECOND_PANEL | {"mode": "lines+markers"})
        gap = round(100 * (row.random - row.subject), 1)
        return figure_dict(
            traces,
            f"At {overlap} overlap, a random split {'loses' if gap < 0 else 'adds'} "
            f"{abs(gap):.1f} points",
            f"{percent(row.leaked)} of its test windows share samples with a training window.",
            top=105,
            barmode="overlay",
            annotations=[caption("A sketch of a random split", 0, 1), caption("Measured", 0.55, 1)],
            xaxis=axis("Time (window lengths)", domain=[0, 0.44], range=[0, 10]),
            yaxis=axis("Window", range=[10.6, 0.4], showgrid=False),
            xaxis2=axis("Overlap", domain=[0.55, 1], anchor="y2", type="category"),
            yaxis2=axis("Accuracy (%)", anchor="x2"),
        )

    return Explorer(draw, {"overlap": stops("Overlap", labels, labels[0])})
