"""The numbers that a class reported."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from harlab.views._style import axis, figure, labelled_rows
from harlab.views._traces import row_of_dots


def class_lottery(reported: Mapping[str, Sequence[float]], what: str) -> go.Figure:
    """A row of dots for each data set, with one dot per student."""
    labels = [
        f"{name} (n = {len(x)})\n{min(x):.1f} to {max(x):.1f}" for name, x in reported.items()
    ]
    return figure(
        [row_of_dots(values, row, name) for row, (name, values) in enumerate(reported.items())],
        "The lottery, played by the class",
        "A dot is what one student's notebook reported. It is unchecked, and earns no mark.",
        height=160 + 80 * len(labels),
        showlegend=False,
        xaxis=axis(f"{what} (%)"),
        yaxis=labelled_rows(labels),
    )
