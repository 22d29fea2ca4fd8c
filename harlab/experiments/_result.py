"""`Result`: every test prediction of an experiment, and the tables made from them."""

import json
import os
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harlab import metrics
from harlab._files import atomic_write
from harlab._validate import listing
from harlab.experiments._open_set import closed_set, refusals, separation
from harlab.experiments._table import BOOKKEEPING, complete

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_FORMAT, _VERSION = "harlab-result", 1
#: A meta column with one of these names gets "_meta" after it.
OWN_COLUMNS = ("split", "seed", "window", "y_true", "y_pred", "confidence", "y_closed", "known")


class Result:
    """Every test prediction of an experiment, and the tables that are made from them.

    `evaluate` returns one. You can also make one from the predictions of any other program.

    Parameters
    ----------
    predictions : DataFrame, or dict of columns
        One row per test window, with ``y_true``, ``y_pred`` and the column that `groups` names.
        The labels may be names or numbers. Any other column, such as ``device``, can be used to
        group by. These columns are optional:

        - ``split`` and ``seed`` tell the runs apart. Without them, the table is one run.
        - ``window`` identifies a window. Give it if several splits test the same window, so
          that `by` counts that window once.
        - ``confidence`` is higher where the model is more sure.
        - ``known`` is false for a window of an activity that training did not have.
        - ``y_closed`` is the classifier's own label, if ``y_pred`` may be "unknown".
    groups : str
        The column whose worst group is reported.
    model, data : str
        Descriptions, which are shown and saved with the result.

    Attributes
    ----------
    predictions : DataFrame
        The table above, always with ``split``, ``seed``, ``window`` and ``confidence`` (NaN if
        there is none). From `evaluate`, ``window`` is the position in the data, and the window's
        meta columns are there too.
    models : list
        With ``keep_models=True``, the fitted models in the order of `runs`. They are not saved.
    cached : int
        How many of the runs came from the cache.

    Warns
    -----
    DataWarning
        If ``y_true`` and ``y_pred`` seem to use different labels for the same activity.

    Examples
    --------
    >>> Result({"subject": ["ann", "ann", "bo", "bo"],
    ...         "y_true": ["sit", "walk", "sit", "walk"],
    ...         "y_pred": ["sit", "sit", "sit", "walk"]}, model="my LSTM")
    <Result of my LSTM: 1 run, mean accuracy 75.0%, worst subject 50.0%>
    """

    def __init__(
        self,
        predictions: pd.DataFrame | Mapping[str, object],
        *,
        groups: str = "subject",
        model: str = "",
        data: str = "",
    ) -> None:
        self.predictions = complete(predictions)
        self.groups = groups
        self.model = model
        self.data = data
        self.models: list[BaseEstimator] = []
        self.cached = 0
        if len(known := closed_set(self.predictions)):
            made_elsewhere = any(name not in predictions for name in BOOKKEEPING)
            metrics.encode(known["y_true"], known["y_pred"], strict=made_elsewhere)

    def runs(self) -> pd.DataFrame:
        """The scores of each run. A run is one model, trained on one split with one seed.

        Returns
        -------
        DataFrame
            One row per run: ``split``, ``seed``, ``n`` (its test windows), and the scores of
            `metrics.summary`. Those are always of the classifier on the known activities, as if it
            never abstained. An `Abstainer` adds ``known_kept`` and ``unknown_refused``. An
            open-set split adds ``n_unknown``, ``auroc``, ``oscr``, and FPR at 95% TPR in both
            conventions: ``fpr95_ood_positive`` and ``fpr95_id_positive``.

        Examples
        --------
        >>> result = Result({"split": ["a", "a", "b", "b"], "seed": 0, "subject": [1, 2, 3, 4],
        ...                  "y_true": ["sit", "walk", "sit", "walk"],
        ...                  "y_pred": ["sit", "sit", "sit", "walk"]})
        >>> result.runs()[["split", "seed", "n", "accuracy", "worst_group"]]
          split  seed  n  accuracy  worst_group
        0     a     0  2       0.5          0.0
        1     b     0  2       1.0          1.0
        """
        rows = []
        each = self.predictions.groupby(["split", "seed"], sort=False, dropna=False, observed=True)
        for (split, seed), run in each:
            scores = dict.fromkeys(metrics.CLASSIFICATION, np.nan)
            if len(known := closed_set(run)):
                group = column_of(known, self.groups)
                scores = metrics.summary(known["y_true"], known["y_pred"], group)
            row = {"split": split, "seed": seed, "n": len(known), **scores}
            rows.append(row | refusals(run) | separation(run))
        return pd.DataFrame(rows)

    def by(self, column: str) -> pd.DataFrame:
        """The scores of each person, each activity, or each value of any other column.

        The scores pool the predictions of all runs. As in `runs`, they cover the known activities.

        Parameters
        ----------
        column : str
            A column of `predictions`, or "activity" for the true labels.

        Returns
        -------
        DataFrame
            One row per value, with ``n``, ``accuracy`` and ``macro_f1``. ``n`` counts each window
            once, however often it was predicted, because another seed is not more evidence about
            that person. By activity, ``accuracy`` is that activity's recall, and ``macro_f1`` is
            its F1: see `metrics.by_group`. An `Abstainer` adds ``known_kept`` and
            ``unknown_refused``.

        Examples
        --------
        >>> result = Result({"subject": ["ann", "ann", "bo", "bo"],
        ...                  "y_true": ["sit", "walk", "sit", "walk"],
        ...                  "y_pred": ["sit", "sit", "sit", "walk"]})
        >>> result.by("subject").round(2)
                 n  accuracy  macro_f1
        subject
        ann      2       0.5      0.33
        bo       2       1.0      1.00
        >>> result.by("activity").round(2)
                  n  accuracy  macro_f1
        activity
        sit       2       1.0      0.80
        walk      2       0.5      0.67
        """
        known = closed_set(self.predictions)
        group = column_of(known, column)
        scores = metrics.by_group(known["y_true"], known["y_pred"], group)
        # Another program may number its windows from 0 for each person, or for each recording.
        windows = known.filter(["window", "subject", "recording", "y_true"])
        repeated = windows.assign(group=group.array).duplicated().to_numpy()
        scores["n"] = group[~repeated].value_counts()
        if "y_closed" in self.predictions:
            groups = self.predictions.groupby(column_of(self.predictions, column), observed=True)
            shares = pd.DataFrame({name: refusals(rows) for name, rows in groups}).T
            scores = scores.join(shares, how="outer").rename_axis(column)
            scores["n"] = scores["n"].fillna(0).astype(int)
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the predictions to one JSON file, which `Result.load` reads.

        Parameters
        ----------
        path : str or Path
            A file that is already there is replaced. Fitted models are not saved.

        Examples
        --------
        >>> import tempfile
        >>> result = Result({"subject": [1, 2], "y_true": [0, 1], "y_pred": [0, 0]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.save(f"{folder}/result.json")
        ...     os.listdir(folder)
        ['result.json']
        """
        columns = [_encode(name, values) for name, values in self.predictions.items()]
        about = {"groups": self.groups, "model": self.model, "data": self.data}
        content = {"format": _FORMAT, "version": _VERSION, **about, "columns": columns}
        with atomic_write(Path(path)) as file:
            file.write(json.dumps(content, default=_for_json, separators=(",", ":")).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Result":
        """Read a file that `save` wrote. Reading runs no code from the file.

        Parameters
        ----------
        path : str or Path

        Returns
        -------
        Result

        Examples
        --------
        >>> import tempfile
        >>> result = Result({"subject": [1, 2], "y_true": [0, 1], "y_pred": [0, 0]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.save(f"{folder}/result.json")
        ...     Result.load(f"{folder}/result.json")
        <Result: 1 run, mean accuracy 50.0%, worst subject 0.0%>
        """
        raw = Path(path).read_bytes()
        try:
            content = json.loads(raw)
            if content["format"] != _FORMAT:
                raise ValueError(f"its format is {content['format']!r}")
            if content["version"] <= _VERSION:
                table = pd.DataFrame({c["name"]: _decode(c) for c in content["columns"]})
                _check_whole(table)
                about = {key: content[key] for key in ("groups", "model", "data")}
                return cls(table, **about)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"{path} is not a whole harlab result ({type(error).__name__}: {error}). "
                "Use a file written by Result.save."
            ) from None
        raise ValueError(
            f"{path} has format version {content['version']}, and this harlab reads up to "
            f"{_VERSION}. Upgrade harlab."
        )

    def __repr__(self) -> str:
        name = "Result"
        if self.model:
            name += f" of {self.model}"
        if self.data:
            name += f" on {self.data}"
        try:
            runs, worst = self.runs(), self.by(self.groups)["accuracy"].min()
        except ValueError as error:
            return f"<{name}: {len(self.predictions):,} predictions. {error}>"
        count = "1 run" if len(runs) == 1 else f"{len(runs)} runs"
        if self.cached:
            count += f" ({self.cached} from the cache)"
        return (
            f"<{name}: {count}, mean accuracy {runs['accuracy'].mean():.1%}, "
            f"worst {self.groups} {worst:.1%}>"
        )


def column_of(table: pd.DataFrame, name: str) -> pd.Series:
    for source in (f"{name}_meta", name, "y_true" if name == "activity" else name):
        if source in table:
            return table[source].rename(name)
    others = table.columns.difference(["start", "activity", *OWN_COLUMNS[2:]], sort=False)
    raise ValueError(
        f"No column {name!r} in this result. It can be grouped by: activity, {listing(others)}. "
        f"If your own table has another name for it, rename that column to {name!r}."
    )


def _check_whole(table: pd.DataFrame) -> None:
    if table[["split", "window", "y_true", "y_pred"]].isna().any(axis=None) or "seed" not in table:
        raise ValueError("some predictions are missing")


def _encode(name: Hashable, values: pd.Series) -> dict[str, object]:
    column: dict[str, object] = {"name": name, "dtype": str(values.dtype)}
    if isinstance(values.dtype, pd.CategoricalDtype):
        column |= {"categories": values.cat.categories.tolist(), "ordered": values.cat.ordered}
    return column | {"values": values.astype(object).where(values.notna(), None).tolist()}


def _for_json(value: object) -> object:
    """NumPy's and torch's numbers stay numbers. Anything else that JSON lacks becomes text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _decode(column: Mapping[str, object]) -> pd.Series:
    if column["dtype"] == "category":
        kind = pd.CategoricalDtype(column["categories"], column["ordered"])
        return pd.Series(column["values"], dtype=kind)
    if column["dtype"] == "str":  # pandas 3's default for text, which pandas 2 lacks
        return pd.Series(column["values"])
    return pd.Series(column["values"], dtype=object).astype(column["dtype"])
