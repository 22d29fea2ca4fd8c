"""`Result`: every test prediction of an experiment, and the tables made from them."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from harlab import metrics
from harlab._files import atomic_write
from harlab._validate import listing
from harlab.experiments._open_set import closed_set, refusals, separation

_FORMAT, _VERSION = "harlab-result", 1
#: A meta column with one of these names gets "_meta" after it.
OWN_COLUMNS = ("split", "seed", "window", "y_true", "y_pred", "confidence", "y_closed", "known")


class Result:
    """What `evaluate` returns.

    Attributes
    ----------
    predictions : DataFrame
        A row for each test window of each run: ``split``, ``seed``, ``window`` (its position in
        the data), ``y_true``, ``y_pred``, ``confidence`` (NaN if the model has none), and the
        window's meta columns. An open-set split adds ``known``. For an `Abstainer`, ``y_pred``
        may be "unknown", and ``y_closed`` is what its classifier said.
    models : list
        With ``keep_models=True``, the fitted models in the order of `runs`. They are not saved.
    cached : int
        How many of the runs came from the cache.

    Examples
    --------
    >>> result = Result(pd.DataFrame({
    ...     "split": "demo", "seed": 0, "window": [0, 1, 2], "subject": [1, 1, 2],
    ...     "y_true": ["sit", "walk", "sit"], "y_pred": ["sit", "sit", "sit"]}))
    >>> result.by("subject").accuracy.tolist()
    [0.5, 1.0]
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result.save(f"{folder}/result.json")
    ...     again = Result.load(f"{folder}/result.json")
    >>> again.runs().worst_group.tolist()
    [0.5]
    """

    def __init__(
        self, predictions: pd.DataFrame, *, groups: str = "subject", model: str = "", data: str = ""
    ) -> None:
        self.predictions = predictions
        self.groups = groups
        self.model = model
        self.data = data
        self.models: list[Any] = []
        self.cached = 0

    def runs(self) -> pd.DataFrame:
        """A row a split and seed: ``n`` test windows, and the columns of `metrics.summary`.

        Those always score the classifier on the known activities, as if it never abstained. An
        `Abstainer` adds ``known_kept`` and ``unknown_refused``. An open-set split adds
        ``n_unknown``, ``auroc``, ``oscr``, and FPR at 95% TPR in both conventions:
        ``fpr95_ood_positive`` and ``fpr95_id_positive``.
        """
        rows = []
        for (split, seed), run in self._each_run():
            known = closed_set(run)
            scores = metrics.summary(known["y_true"], known["y_pred"], _column(known, self.groups))
            row = {"split": split, "seed": seed, "n": len(known), **scores}
            rows.append(row | refusals(run) | separation(run))
        return pd.DataFrame(rows)

    def by(self, column: str) -> pd.DataFrame:
        """A row for each value of a meta column (or ``activity``): n, accuracy, macro_f1.

        The scores pool the predictions of all runs. ``n`` counts each window once however often
        it was predicted, because another seed is not more evidence about that person. As in
        `runs`, they cover the known activities, and an `Abstainer` adds its two shares.
        """
        known = closed_set(self.predictions)
        group = _column(known, column)
        scores = metrics.by_group(known["y_true"], known["y_pred"], group)
        scores["n"] = known["window"].groupby(group, observed=False).nunique()
        if "y_closed" in self.predictions:
            groups = self.predictions.groupby(_column(self.predictions, column), observed=True)
            shares = pd.DataFrame({name: refusals(rows) for name, rows in groups}).T
            scores = scores.join(shares, how="outer").rename_axis(column)
            scores["n"] = scores["n"].fillna(0).astype(int)
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the predictions to one JSON file, which `Result.load` reads."""
        columns = [_encode(name, values) for name, values in self.predictions.items()]
        about = {"groups": self.groups, "model": self.model, "data": self.data}
        content = {"format": _FORMAT, "version": _VERSION, **about, "columns": columns}
        with atomic_write(Path(path)) as file:
            file.write(json.dumps(content, default=str, separators=(",", ":")).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Result":
        """Read a file that `save` wrote. Reading runs no code from the file."""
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

    def _each_run(self) -> Any:
        return self.predictions.groupby(["split", "seed"], sort=False, dropna=False)

    def __repr__(self) -> str:
        runs = self.runs()
        cached = f" ({self.cached} from the cache)" if self.cached else ""
        return (
            f"<Result of {self.model} on {self.data}: {len(runs)} run{'s' * (len(runs) > 1)}"
            f"{cached}, mean accuracy {runs['accuracy'].mean():.1%}, "
            f"worst {self.groups} {self.by(self.groups)['accuracy'].min():.1%}>"
        )


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    for source in (f"{name}_meta", name, "y_true" if name == "activity" else name):
        if source in table:
            return table[source].rename(name)
    others = table.columns.difference(["start", *OWN_COLUMNS[2:]])
    raise ValueError(
        f"No column {name!r} in this result. It can be grouped by: activity, {listing(others)}."
    )


def _check_whole(table: pd.DataFrame) -> None:
    if table[["split", "window", "y_true", "y_pred"]].isna().any(axis=None) or "seed" not in table:
        raise ValueError("some predictions are missing")


def _encode(name: Any, values: pd.Series) -> dict[str, Any]:
    column = {"name": name, "dtype": str(values.dtype)}
    if isinstance(values.dtype, pd.CategoricalDtype):
        column |= {"categories": values.cat.categories.tolist(), "ordered": values.cat.ordered}
    return column | {"values": values.astype(object).where(values.notna(), None).tolist()}


def _decode(column: dict[str, Any]) -> pd.Series:
    if column["dtype"] == "category":
        kind = pd.CategoricalDtype(column["categories"], column["ordered"])
        return pd.Series(column["values"], dtype=kind)
    if column["dtype"] == "str":  # pandas 3's default for text, which pandas 2 lacks
        return pd.Series(column["values"])
    return pd.Series(column["values"], dtype=object).astype(column["dtype"])
