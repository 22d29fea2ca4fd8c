"""The wrap-up of the core course: ten numbers to measure on handwritten digits."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from harlab import metrics
from harlab.course._exercise import Measured, Personal, Variant
from harlab.course._handwriting import FEATURES, handwriting
from harlab.course._lesson import Lesson

_HIDDEN, _GIVEN_THRESHOLD = 4, -7


def _distances(rows: pd.DataFrame, stored: pd.DataFrame) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(rows[FEATURES], stored[FEATURES])


def _right(rows: pd.DataFrame, stored: pd.DataFrame, neighbours: int = 1) -> pd.Series:
    """Whether nearest neighbours reads each row correctly. A tied vote goes to the lowest digit."""
    nearest = np.argsort(_distances(rows, stored), axis=1)[:, :neighbours]
    votes = np.eye(10)[stored["digit"].to_numpy()[nearest]].sum(axis=1)
    return rows["digit"] == votes.argmax(axis=1)


@lru_cache(maxsize=4)
def _facts(draw: int) -> dict[str, Any]:
    """The right answers, and the numbers that common mistakes give."""
    table = handwriting(draw)
    train, test = table[~table["in_test"]], table[table["in_test"]]
    leaked, reported = test["scan"].isin(train["scan"]), _right(test, train)
    scans = table[~table["is_copy"]]

    def leave_one_out(rows: pd.DataFrame, neighbours: int = 1) -> pd.Series:
        return pd.concat(
            _right(own, rows[rows["writer"] != writer], neighbours)
            for writer, own in rows.groupby("writer")
        )

    right = leave_one_out(scans)
    each = right.groupby(scans["writer"]).mean()
    errors = (~right).groupby(scans["writer"]).sum()
    gain = leave_one_out(scans, 25).groupby(scans["writer"]).mean() - each

    known, writer = scans["digit"] != _HIDDEN, scans["writer"]
    score = pd.Series(-_distances(scans, scans[known & (writer <= 7)]).min(axis=1), scans.index)
    validation, tested = writer.between(8, 10), writer >= 11

    def threshold(scores: pd.Series) -> float:
        return max(t for t in scores if np.mean(scores >= t) >= 0.9)

    refused = score < _GIVEN_THRESHOLD
    return {
        "reported": reported.mean(),
        "trained on everything": 1.0,
        "errors": 1 - reported.mean(),
        "leaked": leaked.sum(),
        "not leaked": (~leaked).sum(),
        "test rows": len(test),
        "copies in test": test["is_copy"].sum(),
        "on originals": reported[~test["is_copy"]].mean(),
        "without leak": reported[~leaked].mean(),
        "with leak": reported[leaked].mean(),
        "pooled": right.mean(),
        "mean of writers": each.mean(),
        "pooled with copies": leave_one_out(table).mean(),
        "worst writer": each.index[each == each.min()],
        "position of worst writer": each.argmin(),
        "best writer": each.idxmax(),
        "most errors": errors.idxmax(),
        "worst": each.min(),
        "best": each.max(),
        "hurt": (gain < 0).sum(),
        "helped": (gain > 0).sum(),
        "not helped": (gain <= 0).sum(),
        "threshold": threshold(score[validation & known]),
        "threshold with unknown": threshold(score[validation]),
        "threshold on test": threshold(score[tested & known]),
        "threshold as a distance": -threshold(score[validation & known]),
        "quantile": score[validation & known].quantile(0.1),
        "most refused": refused[tested & known].groupby(writer).mean().max(),
        "refused in all": refused[tested & known].mean(),
        "refused with unknown": refused[tested].groupby(writer).mean().max(),
        "auroc": metrics.auroc(score[tested & known], score[tested & ~known]),
        "auroc turned round": metrics.auroc(score[tested & ~known], score[tested & known]),
        "auroc on everybody": metrics.auroc(score[known], score[~known]),
    }


def _fact(name: str) -> Callable[[int], Any]:
    return lambda draw: _facts(draw)[name]


def _question(id: str, kind: Any, right: str, hints: list[str], slips: dict[str, str]) -> Measured:
    mistakes = {feedback: _fact(name) for name, feedback in slips.items()}
    return Measured(id=id, kind=kind, right=_fact(right), hints=tuple(hints), mistakes=mistakes)


def _own_numbers(rng: np.random.RandomState) -> Variant:
    first, second = rng.randint(600, 990, (2, 9))
    gain = (second - first) / 10
    return Variant(
        "Nine writers were tested with two models. `first` and `second` are their accuracies, in "
        "thousandths. Take the gain of the second model for each writer, in points. Give "
        "`[the mean gain, its standard deviation (dividing by n - 1), the lowest gain]`.",
        {"first": first.tolist(), "second": second.tolist()},
        np.round([gain.mean(), gain.std(ddof=1), gain.min()], 4).tolist(),
    )


LESSON = Lesson(
    id="05b",
    edition=2,
    title="Wrap-up",
    question="Can you do all this on new data, by yourself?",
    headline="",
    personal=Personal("my_comparison", _own_numbers),
    exercises=(
        _question(
            "reported_accuracy",
            "share",
            "reported",
            [
                "`table[table.in_test]` are the test rows, and `table[~table.in_test]` the others.",
                "Fit the model on `train[ink]` and `train.digit`, and then call its `score`.",
            ],
            {
                "trained on everything": "The model has seen the test rows. Train on the others.",
                "errors": "That is the share of errors. Give the share that is right.",
            },
        ),
        _question(
            "leaked_rows",
            "whole number",
            "leaked",
            [
                "An original and its copy have the same number in the column `scan`.",
                "`test.scan.isin(train.scan)` is a mask over the test rows. Count its True values.",
            ],
            {
                "copies in test": "An original leaks too, if its copy is in training. Use `scan`.",
                "not leaked": "Those are the test rows whose scan is not in training.",
                "test rows": "That is every test row. Look for their scans in training only.",
            },
        ),
        _question(
            "accuracy_without_leak",
            "share",
            "without leak",
            [
                "Keep the model of question 1. Only the test rows change.",
                "Score it on the rows where the mask of question 2 is False.",
            ],
            {
                "on originals": "An original leaks too, if its copy is in training. Use `scan`.",
                "with leak": "That is the accuracy on the rows that leaked. Take the others.",
                "reported": "That is the accuracy on all test rows. Leave out those that leaked.",
            },
        ),
        _question(
            "accuracy_in_use",
            "share",
            "pooled",
            [
                "What will be new in use? Keep exactly that out of training (lab 02).",
                "`cross_val_predict` with `LeaveOneGroupOut` gives one prediction per scan (lab "
                "03). The groups are the writers.",
            ],
            {
                "mean of writers": "That is the mean over writers. Count every scan once instead.",
                "pooled with copies": "Your split is right. Use `scans`, which has no copies.",
                "trained on everything": "The model has seen the rows that it is tested on.",
            },
        ),
        _question(
            "worst_writer",
            "whole number",
            "worst writer",
            [
                "Group `predicted == scans.digit` by writer, and take the mean.",
                "`idxmin()` gives the index of the smallest value of a Series.",
            ],
            {
                "best writer": "That writer has the highest accuracy.",
                "most errors": "Writers differ in their number of scans. Compare shares.",
                "position of worst writer": "Is that a position in a list? Give the writer's id.",
            },
        ),
        _question(
            "worst_accuracy",
            "share",
            "worst",
            [
                "Use the accuracies per writer from the question before.",
                "Take their minimum.",
            ],
            {
                "best": "That is the highest accuracy of any writer.",
                "pooled": "That is the accuracy over all scans. Group by writer first.",
            },
        ),
        _question(
            "writers_hurt",
            "whole number",
            "hurt",
            [
                "Compute one accuracy per writer for each of the two models, on the same folds.",
                "Compare the two Series with `<`, and count the True values.",
            ],
            {
                "not helped": "Do not count the writers for whom the two models are equal.",
                "helped": "That is the number of writers for whom 25 neighbours are better.",
            },
        ),
        _question(
            "my_threshold",
            "number",
            "threshold",
            [
                "Fit `NearestNeighbors(n_neighbors=1)` on the known digits of writers 1 to 7. The "
                "score is minus the distance that `kneighbors` gives.",
                "Use the scores of the known digits of writers 8 to 10. Try each as the "
                "threshold, as in lab 05.",
            ],
            {
                "threshold with unknown": "You used scans of the 4. In use, you would have none.",
                "threshold on test": "You used the test writers. They must stay untouched.",
                "threshold as a distance": "That is the distance. The score is minus the distance.",
                "quantile": "`quantile` gives a number between two scores. Give one of the scores.",
            },
        ),
        _question(
            "most_refused",
            "share",
            "most refused",
            [
                "Take the scores of the known digits of writers 11 to 14.",
                "Group `score < -7` by writer, take each mean, and then the maximum.",
            ],
            {
                "refused in all": "That is the share over all test writers. Group by writer first.",
                "refused with unknown": "You counted scans of the 4 too. Those should be refused.",
            },
        ),
        _question(
            "distance_auroc",
            "share",
            "auroc",
            [
                "Take all scans of writers 11 to 14, with the 4s.",
                "`roc_auc_score(is_known, scores)` takes the labels first.",
            ],
            {
                "auroc turned round": "It is the wrong way round. Known digits score higher.",
                "auroc on everybody": "You included the training writers. Use writers 11 to 14.",
            },
        ),
    ),
)
