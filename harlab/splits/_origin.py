"""What a split remembers of its data, so that it can refuse other data."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from harlab.data import Windows


class Origin:
    """Enough of some windows to recognise them again, each at its position.

    Windows stay the same windows if their signals are changed (rotated, filtered, other channels),
    as long as they are described as before. They also stay the same if their people are renamed or
    their labels are changed, as long as the signals are as before.
    """

    def __init__(self, data: Windows, columns: Iterable[str | None] = ()) -> None:
        compared = {"subject", "recording", "start", *columns}
        self.meta = data.meta[[name for name in data.meta if name in compared]].copy()
        self.labels = pd.factorize(data.y)[0]
        self.signals = _one_sample_of_each(data)

    def difference(self, data: Windows) -> str | None:
        """In words, why `data` is not these windows. None if it is."""
        if len(data) != len(self.meta):
            return f"{len(self.meta):,} windows, but {data.name} has {len(data):,}"
        same_signals = np.array_equal(self.signals, _one_sample_of_each(data))
        for name in self.meta.columns.intersection(data.meta.columns):
            then, now = self.meta[name].to_numpy(), data.meta[name].to_numpy()
            codes = pd.factorize(np.concatenate([then, now], dtype=object))[0]
            old, new = np.split(codes, 2)
            if (old == new).all() or (same_signals and _only_renamed(old, new)):
                continue
            row = np.argmax(old != new)
            return (
                f"other windows, or for these in another order: window {row} had {name} "
                f"{then[row]}, and now has {now[row]}"
            )
        if same_signals or _only_renamed(self.labels, data.y):
            return None
        return "other windows, or for these in another order: both signals and activities differ"


def _one_sample_of_each(data: Windows) -> np.ndarray:
    return data.X[:, 0, data.X.shape[2] // 2].copy()


def _only_renamed(old: np.ndarray, new: np.ndarray) -> bool:
    """Whether windows that had one value still have one value. Two values may have been merged."""
    return bool((pd.Series(new).groupby(old).nunique() <= 1).all())
