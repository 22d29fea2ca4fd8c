"""Lab 03: the subject lottery."""

from collections.abc import Iterator
from itertools import combinations, count
from typing import Any

import numpy as np

from harlab import metrics
from harlab.course._exercise import Answer, Computation, Personal, Variant
from harlab.course._lesson import Guess, Lesson, Question

Array = np.ndarray


def _predictions(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for n in (4, 7):
        ids = rng.choice(np.arange(2, 60), n, replace=False)
        person = rng.permutation(np.repeat(np.arange(n), 12 * np.arange(1, n + 1)))
        y_true = rng.choice(["sit", "stand", "walk"], len(person))
        right = rng.random(len(person)) < np.linspace(0.4, 0.95, n)[person]
        yield y_true, np.where(right, y_true, "run"), ids[person]


def _each(y_true: Array, y_pred: Array, subjects: Array) -> Any:
    return metrics.by_group(y_true, y_pred, subjects)["accuracy"]


def _hits(y_true: Array, y_pred: Array, subjects: Array) -> Any:
    return _each(y_true, y_pred, subjects) * np.unique(subjects, return_counts=True)[1]


def _scores(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    # A fixed standard error of 0.01, so that one tolerance suits every case.
    for n in (12, 30):
        cases = (_skewed_scores(rng, n) for _ in count())
        yield next(case for case in cases if _has_a_stable_interval(*case))


def _skewed_scores(rng: np.random.Generator, n: int) -> tuple[Array, int]:
    skewed = -rng.exponential(size=n)
    standard = (skewed - skewed.mean()) / skewed.std()
    return rng.uniform(0.8, 0.88) + standard * 0.01 * np.sqrt(n), int(rng.integers(1000))


def _has_a_stable_interval(scores: Array, seed: int) -> bool:
    """One extreme score leaves gaps between the means, and chance then moves a right answer far.

    With 10,000 resamples, a tail of 2.5% is off by 0.8 points less than once in 100,000 tries.
    """
    means = np.random.default_rng(seed).choice(scores, (50_000, len(scores))).mean(axis=1)
    ends = np.percentile(means, [[1.7, 2.5, 3.3], [96.7, 97.5, 98.3]])
    return bool(np.diff(ends).max() < 0.0021)


def _bootstrap(scores: Array, seed: int, tail: float = 2.5) -> tuple[float, ...]:
    means = np.random.default_rng(seed).choice(scores, (50_000, len(scores))).mean(axis=1)
    return tuple(np.percentile(means, [tail, 100 - tail]))


def _own_numbers(rng: np.random.RandomState) -> Variant:
    windows, n_test = rng.randint(40, 900, 12), int(rng.randint(3, 6))
    correct = (windows * rng.uniform(0.4, 1, 12)).astype(int)
    draws = map(list, combinations(range(12), n_test))
    headlines = [float(correct[draw].sum() / windows[draw].sum()) for draw in draws]
    return Variant(
        "Twelve people have `windows` test windows each, of which a model gets `correct` right. A "
        "paper picks `n_test` of them and reports their pooled accuracy. Give "
        "`[the lowest, the highest]` that it could report, as shares from 0 to 1. "
        "`itertools.combinations` lists every choice.",
        {"windows": windows.tolist(), "correct": correct.tolist(), "n_test": n_test},
        [round(min(headlines), 4), round(max(headlines), 4)],
    )


LESSON = Lesson(
    id="03",
    title="The subject lottery",
    question="The average is good. How good is it for the unluckiest user?",
    headline="uci_har",
    personal=Personal("my_lottery", _own_numbers, shares=True),
    reported="Accuracy on your own draw of unseen people",
    exercises=(
        Computation(
            id="accuracy_by_subject",
            cases=_predictions,
            right=lambda *case: _each(*case).to_dict(),
            returns="a dict from each subject's id to their accuracy",
            example=(["sit", "sit", "walk"], ["sit", "walk", "walk"], [7, 7, 9]),
            hints=(
                "`y_true == y_pred` says which windows are right.",
                "Loop over `np.unique(subjects)`. `subjects == s` picks out one person's windows.",
            ),
            mistakes={
                "Everyone gets the overall accuracy. Keep only that person's windows.": (
                    lambda t, p, s: dict.fromkeys(s, np.mean(t == p))
                ),
                "You divided by all windows. Divide by that person's.": (
                    lambda t, p, s: (_hits(t, p, s) / len(t)).to_dict()
                ),
                "Those are counts of correct windows. Turn them into shares.": (
                    lambda *case: _hits(*case).to_dict()
                ),
                "Your keys are 0, 1, 2... Use the subjects' own ids.": (
                    lambda *case: dict(enumerate(_each(*case)))
                ),
                "Return shares from 0 to 1, not percentages.": (
                    lambda *case: (100 * _each(*case)).to_dict()
                ),
            },
        ),
        Computation(
            id="worst_and_mean",
            cases=_predictions,
            right=lambda *case: tuple(metrics.worst_group_accuracy(*case)),
            returns="two numbers, `(worst, mean)`",
            example=(["sit", "sit", "walk"], ["sit", "walk", "walk"], [7, 7, 9]),
            hints=(
                "First make a list with one accuracy a person.",
                "Both numbers come from that list, and from nothing else.",
            ),
            mistakes={
                "You averaged windows, not subjects, so people with more data count for more.": (
                    lambda t, p, s: (_each(t, p, s).min(), np.mean(t == p))
                ),
                "The order is `(worst, mean)`.": (
                    lambda *case: metrics.worst_group_accuracy(*case)[::-1]
                ),
                "That is the best subject. The worst has the lowest accuracy.": (
                    lambda *case: (_each(*case).max(), _each(*case).mean())
                ),
                "Return the worst subject's accuracy, not their id.": (
                    lambda *case: (_each(*case).idxmin(), _each(*case).mean())
                ),
            },
        ),
        Computation(
            id="bootstrap_interval",
            cases=_scores,
            right=_bootstrap,
            returns="two numbers, `(low, high)`",
            tolerance=0.002,
            example=([0.6, 0.8, 0.9, 0.9, 1.0], 0),
            hints=(
                "One imaginary study is `rng.choice(scores, len(scores))`, which draws with "
                "replacement. Keep its mean.",
                "`rng.choice(scores, (10_000, len(scores)))` makes all the studies, one a row.",
                "The middle 95% of the means lies between two percentiles: `np.percentile`.",
            ),
            mistakes={
                "Those are percentiles of the people. You need percentiles of resampled means.": (
                    lambda scores, seed: tuple(np.percentile(scores, [2.5, 97.5]))
                ),
                "Your interval has next to no width. Draw with replacement, and take one mean "
                "for each resample.": (lambda scores, seed: (scores.mean(), scores.mean())),
                "That is a 90% interval. Leave out 2.5% at each end.": (
                    lambda scores, seed: _bootstrap(scores, seed, tail=5)
                ),
            },
        ),
        Answer(
            id="reply_to_colleague",
            right="c",
            hints=(
                "Apart from the model, what else differs between the two numbers?",
                "Which remedy takes that difference away, instead of measuring it more exactly?",
            ),
            mistakes={
                "The two draws tested different people, which alone can move the score so far.": (
                    "a"
                ),
                "More seeds shrink training noise. The test people would still differ.": "b",
                "Failing to show a difference does not show that there is none.": "d",
            },
        ),
    ),
    guesses={
        "worst": Guess("What accuracy will the unluckiest person get?"),
        "noise": Guess(
            "Which moves the headline accuracy more?",
            options=("the training seed", "the draw of test people"),
        ),
        "chance": Guess("How often do two draws of one model differ by 1.2 points or more?"),
    },
    quiz=(
        Question(
            "You have 30 people and 10,000 windows. For a claim about new users, what is n?",
            ("30", "One person's windows rise and fall together. People are the unit."),
            {
                "10,000": "More windows from the same people say little about other people.",
                "The number of seeds": "Seeds measure training noise on the same people.",
            },
        ),
        Question(
            "Study A's worst subject (of 10) gets 80%, and study B's (of 200) 70%. Is A fairer?",
            ("These figures cannot tell", "Test more people, and the worst of them gets worse."),
            {
                "Yes, by ten points": "B had twenty times as many chances to meet a hard case.",
                "No, B is fairer": "B's figure is more informative, but does not show that.",
            },
        ),
        Question(
            "One person scores badly in every run. What do you do first?",
            ("Look at their errors and signals", "You may find a worn-askew sensor, or a habit."),
            {
                "Drop them as an outlier": "Your product cannot drop the customers like them.",
                "Try seeds until they improve": "That tunes on the test set, and fixes nothing.",
            },
        ),
    ),
)
