"""Reading a table of predictions in which some windows are unknown, or refused."""

import numpy as np
import pandas as pd

from harlab.metrics import ABSTENTION, OPEN_SET
from harlab.models import UNKNOWN


def is_known(table: pd.DataFrame) -> np.ndarray:
    return table["known"].to_numpy() if "known" in table else np.ones(len(table), dtype=bool)


def closed_set(table: pd.DataFrame) -> pd.DataFrame:
    """The known windows, with the classifier's own label where it was made to abstain."""
    if "y_closed" in table:
        table = table.assign(y_pred=table["y_closed"])
    return table[is_known(table)]


def refusals(table: pd.DataFrame) -> dict[str, float]:
    """What an abstainer's threshold did. NaN where there is no window of a kind."""
    if "y_closed" not in table:
        return {}
    refused, known = table["y_pred"] == UNKNOWN, is_known(table)
    return {name: m.score(refused[known], refused[~known]) for name, m in ABSTENTION.items()}


def separation(run: pd.DataFrame) -> dict[str, float]:
    """How well the confidence separates known from unknown, at any threshold."""
    if "known" not in run:
        return {}
    known, unknown = closed_set(run), run[~is_known(run)]
    scores = dict.fromkeys(OPEN_SET, np.nan)
    if len(known) and len(unknown) and run["confidence"].notna().all():
        given = known["confidence"], unknown["confidence"], known["y_true"] == known["y_pred"]
        scores = {name: metric.score(*given) for name, metric in OPEN_SET.items()}
    return {"n_unknown": len(unknown), **scores}
