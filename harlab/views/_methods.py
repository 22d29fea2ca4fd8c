"""Figures and widgets that compare ways of training."""

from collections.abc import Hashable, Mapping
from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from harlab import metrics
from harlab._validate import same_length
from harlab.experiments import Result
from harlab.views._colours import BLUE, GREY, INK, PALETTE, RED, SYMBOLS
from harlab.views._explorer import Explorer, dropdown, slider
from harlab.views._heat_maps import columns_axis, heat_map, rows_axis, wrapped
from harlab.views._scores import percentages
from harlab.views._style import ABOVE, Json, axis, capital, caption, figure, figure_dict, percent
from harlab.views._traces import dots, line, vertical


def gains(results: Mapping[str, Result], by: str = "subject") -> go.Figure:
    """Is each result really better than the first?

    The left panel has each result's gain, paired by subject, with the interval of
    `metrics.compare`. The right panel has its average beside its worst group.

    Parameters
    ----------
    results : dict of Result
        Two or more, by name, on the same subjects. The first is the baseline.
    by : str
        The column whose worst group is shown.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> people = {"subject": [1, 2, 3, 4, 5] * 2, "y_true": ["sit"] * 5 + ["walk"] * 5}
    >>> old = harlab.Result(people | {"y_pred": "sit"})
    >>> new = harlab.Result(people | {"y_pred": people["y_true"]})
    >>> gains({"old": old, "new": new}).layout.title.text
    '<b>Above old: new</b>...'
    """
    people = percentages(results, "subject")
    base, *others = names = list(people)
    if not others:
        raise ValueError("A comparison needs two or more results, with the baseline first.")
    paired = pd.DataFrame([metrics.compare(people[n], people[base]) for n in others], others)
    clear = {f"Above {base}": paired["low"] > 0, f"Below {base}": paired["high"] < 0}
    title = ". ".join(
        f"{side}: {', '.join(paired.index[c])}" for side, c in clear.items() if c.any()
    )
    title = title or f"No interval excludes zero: nothing is clearly above or below {base}"
    if paired["low"].isna().all():
        title = "Under five test subjects are too few for intervals"

    means = [scores.mean() for scores in people.values()]
    worst = [scores.min() for scores in percentages(results, by).values()]
    gain = paired["difference"]
    interval = {"array": paired["high"] - gain, "arrayminus": gain - paired["low"], "color": INK}
    return figure(
        [
            # The first dots are the larger, so that a tie shows both.
            dots(means, names, "mean of subjects", BLUE, size=16) | {"xaxis": "x2"},
            dots(worst, names, f"worst {by}", RED, symbol="diamond") | {"xaxis": "x2"},
            dots(gain, others, "gain", INK) | {"error_x": interval, "showlegend": False},
        ],
        title,
        f"Left: the mean gain over {paired['n'].iloc[0]} test subjects, with its 95% interval.",
        height=200 + 40 * len(names),
        shapes=[vertical(0, GREY)],
        legend=ABOVE,
        xaxis=axis(f"Gain over {base} (points)", domain=[0, 0.46]),
        xaxis2=axis("Accuracy (%)", domain=[0.54, 1], anchor="y"),
        yaxis=axis(None, type="category", range=[len(names) - 0.5, -0.5]),
    )


def mixture_explorer(results: Mapping[str, Result], by: str) -> Explorer:
    """Change one group's share of the users, and see each result's accuracy follow.

    The other groups keep their proportions. Nothing is retrained: a mixture only gives other
    weights to the accuracies of the groups.

    Parameters
    ----------
    results : dict of Result
        Each under the name to show, as in ``{"CNN": result, "forest": other}``.
    by : str
        The column that names the groups.

    Returns
    -------
    Explorer
        With the controls ``group`` and ``share`` (in percent).

    Examples
    --------
    >>> result = harlab.Result({"hand": ["left", "right"], "subject": [1, 2],
    ...                         "y_true": "sit", "y_pred": ["walk", "sit"]})
    >>> explorer = mixture_explorer({"mine": result}, "hand")
    >>> explorer.controls["share"].value = 10
    >>> explorer.figure.layout.title.text
    '<b>If 10% of windows are left, mine leads with 90.0%</b>...'
    """
    scores = pd.DataFrame(percentages(results, by))
    sizes = next(iter(results.values())).by(by)["n"]
    if len(sizes) < 2:
        raise ValueError(f"A mixture needs two or more values of {by!r} among the test windows.")
    shares = np.arange(0, 101, 5)
    lines = {}
    for group in sizes.index:
        rest = sizes.drop(group) @ scores.drop(group) / sizes.drop(group).sum()
        lines[group] = rest.to_numpy() + np.outer(shares / 100, scores.loc[group] - rest)

    def draw(group: Hashable, share: int) -> Json:
        now, traces = lines[group][share // 5], []
        for name, y, colour, symbol in zip(scores, lines[group].T, cycle(PALETTE), cycle(SYMBOLS)):
            marker = {"symbol": symbol, "size": np.where(shares == share, 11, 0)}
            traces.append(line(shares, y, name, colour, 2, mode="lines+markers", marker=marker))
        return figure_dict(
            traces,
            f"If {share}% of windows are {group}, {scores.columns[now.argmax()]} leads with "
            f"{percent(now.max() / 100, 1)}",
            f"The last is {scores.columns[now.argmin()]}, with {percent(now.min() / 100, 1)}. "
            f"In the test set, {percent(sizes[group] / sizes.sum())} of windows are {group}.",
            showlegend=True,
            xaxis=axis(f"Share of {group} among the users' windows (%)", range=[-3, 103]),
            yaxis=axis("Accuracy (%)"),
        )

    group = dropdown(capital(by), sizes.index.tolist(), scores.iloc[:, 0].idxmin())
    return Explorer(draw, {"group": group, "share": slider("Its share (%)", 50, 0, 100, 5)})


def latent_domains(domains: ArrayLike, known: pd.DataFrame) -> go.Figure:
    """What the domains that `Diversify` found have in common with what you know of the windows.

    Parameters
    ----------
    domains : array-like of int
        The fitted model's ``latent_domains_``. Windows with a negative number are left out.
    known : DataFrame
        One row per window. Each column, such as the subject or the activity, gets a panel.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> known = pd.DataFrame({"subject": [1, 1, 2, 2], "activity": ["sit", "walk", "sit", "walk"]})
    >>> latent_domains([0, 0, 1, 1], known).layout.title.text
    '<b>The latent domains follow subject most closely</b>...'
    """
    from sklearn.metrics import adjusted_mutual_info_score

    domains = np.asarray(domains)
    same_length(domains=domains, known=known)
    known, domains = known[domains >= 0], domains[domains >= 0]
    agreement = {name: adjusted_mutual_info_score(known[name], domains) for name in known}
    traces, captions, layout = [], [], {}
    for n, name in enumerate(known, start=1):
        table = 100 * pd.crosstab(known[name].to_numpy(), domains, normalize="index")
        left = (n - 0.64) / known.shape[1] if n > 1 else 0  # leaves room for the names of the rows
        traces.append(heat_map(table, xaxis=f"x{n}", yaxis=f"y{n}"))
        captions.append(caption(f"{capital(name)}: agreement {agreement[name]:.2f}", left, 1))
        span = [left, n / known.shape[1]]
        layout[f"xaxis{n}"] = columns_axis("Latent domain", domain=span, anchor=f"y{n}")
        layout[f"yaxis{n}"] = rows_axis(None, anchor=f"x{n}", **wrapped(table.index))
    return figure(
        traces,
        f"The latent domains follow {max(agreement, key=agreement.__getitem__)} most closely",
        "A row adds up to 100% of its windows. Agreement is 0 for chance, and 1 for the same "
        "groups.",
        height=460,
        top=105,
        annotations=captions,
        **layout,
    )
