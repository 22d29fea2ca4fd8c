"""Trace a loss of accuracy to channels, frequency bands and windows."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from harlab import metrics
from harlab._validate import listing
from harlab.data import Windows
from harlab.models import signals_for

_BAND_EDGES = (0, 2, 5, 10)  # Hz


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Which parts of the signal make a model fail after a shift.

    Attributes
    ----------
    channels, bands : DataFrame
        Accuracy on the home windows with that part taken from another home window (``control``)
        or from an away window (``swapped``), and ``damage``, which is control minus swapped.
    windows : DataFrame
        The away windows, worst first: ``window`` (its position in `away`), ``y_true``,
        ``y_pred``, ``p_true`` (the probability given to the truth), and their meta columns.
    home, away : Windows
    """

    channels: pd.DataFrame
    bands: pd.DataFrame
    windows: pd.DataFrame
    home: Windows
    away: Windows

    def __repr__(self) -> str:
        channel, band = self.channels["damage"].idxmax(), self.bands["damage"].idxmax()
        return f"<Trace: the most damaging channel is {channel}, and band {band}>"


def trace(model: BaseEstimator, home: Windows, away: Windows, *, seed: int = 0) -> Trace:
    """Find which part of the signal makes a fitted model fail on `away` when it works on `home`.

    In each home window, one channel or one frequency band is replaced by that of an away window
    of the same activity (and the same person, where there is one). Any replacement lowers the
    accuracy a little, so the control takes the part from another home window instead. The damage
    is the difference. Damages do not add up, and they describe this model, not the devices.

    Parameters
    ----------
    model : fitted classifier with ``predict_proba``
    home, away : Windows
        Windows that the model was not trained on: from its own device, and from the other.
    seed : int
        For choosing the windows that the parts come from.

    Returns
    -------
    Trace
        Tables of the damage per channel (``channels``) and per frequency band (``bands``), and
        the away windows, worst first (``windows``).

    Examples
    --------
    >>> import harlab
    >>> data = harlab.load("watch")
    >>> train, home = data.where(subject=[1, 2, 3]), data.where(subject=4)
    >>> model = harlab.FeatureForest(n_estimators=20).fit(train.X, train.y)
    >>> away = data.where(subject=4)
    >>> away.X[:, 1] += 3
    >>> trace(model, home, away)
    <Trace: the most damaging channel is acc_y, and band constant>
    """
    if len({(tuple(data.channels), data.rate, data.X.shape[2]) for data in (home, away)}) > 1:
        raise ValueError(
            "home and away need the same channels, rate and window length. Use harlab.combine."
        )
    if not hasattr(model, "predict_proba"):
        raise TypeError(f"trace needs a fitted model with predict_proba, not {model!r}.")
    signals_for(model, home)  # warns if the model was trained at another rate
    if not set(home.y.tolist()) & set(model.classes_):
        raise ValueError(
            f"The model's classes ({listing(model.classes_)}) are none of home's activities "
            f"({listing(np.unique(home.y))}). Train it on the labels of your Windows."
        )
    scored = home[np.isin(home.y, away.y)]
    if not len(scored):
        raise ValueError(f"away has none of home's activities ({listing(np.unique(home.y))}).")
    rng = np.random.default_rng(seed)
    changes = {
        "control": scored.X[_donors(scored, scored, rng)] - scored.X,
        "swapped": away.X[_donors(scored, away, rng)] - scored.X,
    }

    def table(
        parts: dict[str, np.ndarray],
        take: Callable[[np.ndarray, np.ndarray], np.ndarray],
        name: str,
    ) -> pd.DataFrame:
        def accuracy(change: np.ndarray, part: np.ndarray) -> float:
            return metrics.accuracy(scored.y, model.predict(scored.X + take(change, part)))

        rows = {n: {k: accuracy(c, part) for k, c in changes.items()} for n, part in parts.items()}
        scores = pd.DataFrame(rows).T.rename_axis(name)
        return scores.assign(damage=scores["control"] - scores["swapped"])

    channels = dict(zip(home.channels, np.eye(len(home.channels), dtype=np.float32), strict=True))
    return Trace(
        table(channels, lambda change, only: change * only[:, None], "channel"),
        table(_bands(home), _band_pass, "band"),
        _worst_first(model, away),
        home,
        away,
    )


def _donors(takers: Windows, givers: Windows, rng: np.random.Generator) -> np.ndarray:
    """For each taker, a giver with the same activity, and from the same person if possible."""

    def by_activity_and_person(data: Windows) -> dict[tuple[str, object], np.ndarray]:
        return data.meta.groupby([data.y, data.meta["subject"].to_numpy()]).indices

    donors, pools = np.empty(len(takers), dtype=int), by_activity_and_person(givers)
    for key, rows in by_activity_and_person(takers).items():
        pool = pools[key] if key in pools else np.flatnonzero(givers.y == key[0])
        donors[rows] = rng.choice(pool, len(rows))
    return donors


def _bands(data: Windows) -> dict[str, np.ndarray]:
    """A mask over the window's frequencies for each band that has any."""
    hertz = np.fft.rfftfreq(data.X.shape[2], 1 / data.rate)
    bands = {"constant": hertz == 0}
    bands |= {f"{a}-{b} Hz": (hertz > a) & (hertz <= b) for a, b in pairwise(_BAND_EDGES)}
    bands[f"over {_BAND_EDGES[-1]} Hz"] = hertz > _BAND_EDGES[-1]
    return {name: mask for name, mask in bands.items() if mask.any()}


def _band_pass(X: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.fft.irfft(np.fft.rfft(X) * mask, X.shape[2])


def _worst_first(model: BaseEstimator, away: Windows) -> pd.DataFrame:
    is_truth = away.y[:, None] == np.asarray(model.classes_)
    scores = {
        "window": np.arange(len(away)),
        "y_true": away.y,
        "y_pred": model.predict(away.X),
        "p_true": (model.predict_proba(away.X) * is_truth).sum(axis=1),
    }
    table = pd.concat(
        [pd.DataFrame(scores), away.meta.drop(columns=scores, errors="ignore")], axis=1
    )
    return table.sort_values("p_true", kind="stable", ignore_index=True)
