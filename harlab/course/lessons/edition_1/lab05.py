"""Lab 05: open-set abstention."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np

from harlab import metrics
from harlab.course._exercise import Answer, Computation, Personal, Variant
from harlab.course._lesson import Guess, Lesson, Question

Array = np.ndarray


def _logits(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    yield (rng.normal(size=(7, 4)),)
    yield (rng.normal(size=(5, 3)) + np.array([[0], [900], [-900], [0], [5]]),)


def _largest_share(logits: Array, axis: int | None = 1, shift: bool = True) -> Array:
    weights = np.exp(logits - shift * logits.max(axis=axis, keepdims=True))
    return (weights / weights.sum(axis=axis, keepdims=True)).max(axis=1)


def _validation(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for n, keep in [(50, 0.95), (37, 0.9), (8, 0.75)]:
        yield rng.permutation(n) + rng.uniform(0, 0.5, n), keep


def _threshold(scores: Array, keep: float) -> float:
    # Rounded first, because 0.55 * 100 is a little more than 55 in floating point.
    return np.sort(scores)[-ceil(round(keep * len(scores), 9))]


def _score_pairs(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    yield rng.normal(1, 1, 200), rng.normal(0, 1, 30)
    yield rng.integers(2, 8, 90) / 8, rng.permutation(np.arange(50) % 6) / 8  # many ties
    yield np.full(10, 0.5), np.full(10, 0.5)
    yield np.arange(0.25, 30, 0.5), rng.permutation(30).astype(float)


def _pairs_for_auroc(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    yield from _score_pairs(rng)
    yield rng.normal(0, 1, 40), rng.normal(1, 1, 25)  # worse than a coin toss


def _kth(scores: Array, rounding: Any = ceil) -> float:
    return np.sort(scores)[rounding(0.95 * len(scores)) - 1]


def _own_numbers(rng: np.random.RandomState) -> Variant:
    scores = 100 + rng.permutation(900)[:30]
    correct = (rng.uniform(0, 1000, 30) < scores) | (scores >= np.sort(scores)[-3])
    most = int(rng.choice([107, 131, 173, 211]))  # no share of 30 or fewer windows equals these
    safe = [t for t in scores if 1000 * (~correct[scores >= t]).sum() <= most * (scores >= t).sum()]
    return Variant(
        "Thirty windows have familiarity `scores`, and `correct` is 1 where the model's label is "
        "right. You answer the windows whose score is at least a threshold, which is one of the "
        "scores, and can accept a risk of `most_risk`. Give "
        "`[the threshold with the highest coverage, that coverage from 0 to 1]`.",
        {"scores": scores.tolist(), "correct": (1 * correct).tolist(), "most_risk": most / 1000},
        [int(min(safe)), round(float(np.mean(scores >= min(safe))), 4)],
    )


LESSON = Lesson(
    id="05",
    title="Open-set abstention",
    question="What does your model say about a movement that it has never seen?",
    headline="uci_har",
    personal=Personal("my_operating_point", _own_numbers),
    reported="AUROC of max-softmax, for your own draw of people",
    exercises=(
        Computation(
            id="max_softmax",
            cases=_logits,
            right=_largest_share,
            returns="one number a window: an array of shape (windows,)",
            example=([[0.0, 0.0], [1000.0, 999.0]],),
            hints=(
                "Work row by row: `axis=1`, with `keepdims=True` where you divide or subtract.",
                "`np.exp(900)` overflows. Subtracting each row's largest logit first changes no "
                "probability.",
            ),
            mistakes={
                "Right for small logits, but `np.exp` overflows on large ones. Subtract each "
                "row's maximum first.": lambda logits: _largest_share(logits, shift=False),
                "Your probabilities add up over windows. They should add up over classes.": (
                    lambda logits: _largest_share(logits, axis=0)
                ),
                "You subtract the largest logit of all. Subtract each row's own.": (
                    lambda logits: _largest_share(logits - logits.max(), shift=False)
                ),
                "That is the largest logit. Turn the logits into probabilities first.": (
                    lambda logits: logits.max(axis=1)
                ),
                "That is which class wins. Return its probability.": (
                    lambda logits: logits.argmax(axis=1)
                ),
            },
        ),
        Computation(
            id="pick_threshold",
            cases=_validation,
            right=_threshold,
            returns="one number, which is one of the scores",
            example=([2.0, 5.0, 1.0, 4.0, 3.0], 0.5),
            hints=(
                "How many windows must be kept? Round up.",
                "Sort the scores. If you keep the k highest, the threshold is the lowest of those.",
            ),
            mistakes={
                "That refuses the share `keep`. High scores are the ones to keep.": (
                    lambda scores, keep: np.sort(scores)[ceil(keep * len(scores)) - 1]
                ),
                "That quantile is at the wrong end: it refuses most windows.": np.quantile,
                "`np.quantile` interpolates between scores, and can keep too few. Pick one of the "
                "scores.": lambda scores, keep: np.quantile(scores, 1 - keep),
                "You rounded down, and keep slightly too few.": (
                    lambda scores, keep: np.sort(scores)[-int(keep * len(scores))]
                ),
            },
        ),
        Computation(
            id="auroc",
            cases=_pairs_for_auroc,
            right=metrics.auroc,
            returns="one number from 0 to 1",
            example=([2.0, 3.0], [1.0, 2.0, 4.0]),
            hints=(
                "`known[:, None] > unknown` compares every pair at once.",
                "Take the share of pairs that are wins, and add half the share that are ties.",
            ),
            mistakes={
                "You count a tie as a loss. It is worth half.": (
                    lambda known, unknown: np.mean(known[:, None] > unknown)
                ),
                "You count a tie as a win, so a constant score would look perfect.": (
                    lambda known, unknown: np.mean(known[:, None] >= unknown)
                ),
                "You have it the wrong way round. Known windows should score higher.": (
                    lambda known, unknown: metrics.auroc(unknown, known)
                ),
                "An AUROC below 0.5 is a real result. Do not turn it round.": (
                    lambda a, b: max(metrics.auroc(a, b), metrics.auroc(b, a))
                ),
            },
        ),
        Answer(
            id="why_zero",
            right="b",
            hints=(
                "With every score at 0.5, what is the threshold? Which windows are below it?",
                "Work out the share of *unknown* windows that the formula refuses.",
            ),
            mistakes={
                "Try it with a million windows: it is still 0.": "a",
                "Swap the two arguments: it is still 0.": "c",
                "A constant score treats both kinds alike. It cannot part them.": "d",
            },
        ),
        Computation(
            id="fpr_at_95",
            cases=_score_pairs,
            right=lambda known, unknown: metrics.fpr_at_95_tpr(known, unknown).fpr,
            returns="one number from 0 to 1",
            example=([1.0, 2.0, 3.0, 4.0, 5.0], [0.0, 2.0]),
            hints=(
                "You must refuse k unknown windows, where k is 95% of them, rounded up.",
                "The threshold is the k-th smallest unknown score: position k - 1 after sorting.",
                "Every window at or below the threshold is refused, known ones too.",
            ),
            mistakes={
                "That is still the textbook formula.": (
                    lambda known, unknown: np.mean(known < np.quantile(unknown, 0.95))
                ),
                "Ties are right now, but `np.quantile` interpolates, so you may catch under 95%.": (
                    lambda known, unknown: np.mean(known <= np.quantile(unknown, 0.95))
                ),
                "Windows that tie with the threshold must be refused too.": (
                    lambda known, unknown: np.mean(known < _kth(unknown))
                ),
                "You rounded down, and catch under 95% of the unknown windows.": (
                    lambda known, unknown: np.mean(known <= _kth(unknown, int))
                ),
                "That is the other convention. Here, unknown is the positive class.": (
                    lambda known, unknown: metrics.fpr_at_95_tpr(known, unknown, "id").fpr
                ),
            },
        ),
    ),
    guesses={
        "confidence": Guess(
            "For a typical window of the unknown activity, what probability will the model give "
            "to its (wrong) answer?"
        ),
        "caught": Guess(
            "With max-softmax, set to keep 95% of known windows, what share of the unknown "
            "windows will be refused?"
        ),
        "winner": Guess(
            "Will one score be the best for every unknown activity?", options=("yes", "no")
        ),
        "refused": Guess(
            "The threshold is meant to refuse 5% of known windows. What share will the "
            "most-refused person lose?"
        ),
    },
    quiz=(
        Question(
            "Which windows may be used to set the threshold?",
            ("Known activities of validation people", "They stand in for new users."),
            {
                "The training windows": "They look too familiar, so new people would be refused.",
                "Known and unknown test windows": "In use, the next unknown is one you never saw.",
            },
        ),
        Question(
            "A score gets an AUROC of 0.2 on your test set. What do you report?",
            ("0.2", "Unknown windows looked more familiar than known ones. That is the finding."),
            {
                "0.8, with the score flipped": "You know to flip it only by seeing the unknowns.",
                "Nothing, as it must be a bug": "Check the sign once. But it really happens.",
            },
        ),
        Question(
            "Two papers report FPR@95TPR for one data set. What do you check first?",
            ("Which class each calls positive", "The two conventions give different numbers."),
            {
                "Which has the higher figure": "Lower is better, if they are the same quantity.",
                "Which used more windows": "Size does not help if the definitions differ.",
            },
        ),
    ),
)
