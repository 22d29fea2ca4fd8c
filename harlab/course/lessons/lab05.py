"""Lab 05: open-set abstention."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from harlab.course._exercise import Checklist, Computation, Function, Variant, same
from harlab.course._lesson import Guess, Lesson, Question
from harlab.course._recording import ACTIVITIES, some_people
from harlab.course.lessons.edition_1 import lab05 as first_edition


def _pair(output: Any) -> tuple[np.ndarray, np.ndarray]:
    first, second = (np.asarray(scores, dtype=float) for scores in output)
    return first, second


def _test_scores(two_scores: Function, rng: np.random.Generator) -> list[str]:
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import NearestNeighbors

    train, new = rng.normal(size=(60, 4)), rng.normal(0, 2, (25, 4))
    classifier = LogisticRegression().fit(train, ACTIVITIES[train[:, :3].argmax(axis=1)])
    neighbours = NearestNeighbors(n_neighbors=5).fit(train)
    probabilities, distances = classifier.predict_proba(new), neighbours.kneighbors(new)[0]
    right = probabilities.max(axis=1), -distances.mean(axis=1)
    first, second = two_scores(classifier, neighbours, new)

    confidence = "The first score should be the largest number in each row of `predict_proba`."
    if same((second, first), right, 1e-4):
        confidence = "The two are swapped. Return the max-softmax score first."
    elif same(first, probabilities.argmax(axis=1), 0):
        confidence = "`argmax` says which activity wins. Return its probability, with `max`."
    elif first.shape != (len(new),):
        confidence = "The first score needs one number per window. Take the `max` along `axis=1`."
    distance = (
        "The second score should be minus the mean of each window's five distances. `kneighbors` "
        "returns two arrays, and the distances are the first."
    )
    if same(second, -right[1], 1e-4):
        distance = "A familiar window has a small distance, but needs a high score. Add a minus."
    return [
        "" if same(first, right[0], 1e-4) else confidence,
        "" if same(second, right[1], 1e-4) else distance,
    ]


def _validation(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for n, keep in [(50, 0.95), (37, 0.9), (8, 0.75), (100, 0.55)]:
        yield rng.permutation(n) + rng.uniform(0, 0.5, n) - 20, keep


def _threshold(scores: np.ndarray, keep: float) -> float:
    return max(score for score in scores if np.mean(scores >= score) >= keep)


def _refusal_cases(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for n in (3, 6):
        person = some_people(rng, n)
        yield rng.integers(10, size=len(person)) / 10, 0.3, person


def _per_person(refused: np.ndarray, person: np.ndarray) -> dict[Any, float]:
    return pd.Series(refused).groupby(person).mean().to_dict()


def _own_numbers(rng: np.random.RandomState) -> Variant:
    return replace(
        first_edition.LESSON.personal.draw(rng),
        question="Thirty windows have the familiarity `scores`, and `correct` is 1 where the "
        "model's label is right. You answer the windows whose score is at least a threshold, "
        "which is one of the scores. At most the share `most_risk` of your answers may be wrong. "
        "Give `[the threshold that answers the most windows, the share of windows that it "
        "answers]`.",
    )


LESSON = Lesson(
    id="05",
    edition=2,
    title="Open-set abstention",
    question="What does your model say about a movement that it has never seen?",
    headline="uci_har",
    personal=replace(first_edition.LESSON.personal, draw=_own_numbers),
    exercises=(
        Checklist(
            id="two_scores",
            behaviours=("gives the max-softmax score", "gives the distance score"),
            test=_test_scores,
            tidy=_pair,
            returns="two arrays, each with one score per window",
            hints=(
                "`classifier.predict_proba(features)` has one row per window. You need the "
                "largest number of each row: `.max(axis=1)`.",
                "`distances, _ = neighbours.kneighbors(features)` gives five distances per "
                "window. Take `-distances.mean(axis=1)`.",
            ),
        ),
        Computation(
            id="pick_threshold",
            cases=_validation,
            right=_threshold,
            tidy=float,
            returns="one number, which is one of the scores",
            example=([2.0, 5.0, 1.0, 4.0, 3.0], 0.5),
            other_examples=(([2.0, 5.0, 1.0, 4.0], 0.5), ([1.0, 2.0, 3.0, 4.0], 0.25)),
            hints=(
                "Try each score as the threshold `t`. `np.mean(scores >= t)` is the share of "
                "windows that it keeps.",
                "Collect the scores for which that share is at least `keep`, and return the "
                "largest of them.",
            ),
            mistakes={
                "That refuses the share `keep`. The high scores are the ones to keep.": (
                    lambda scores, keep: -_threshold(-scores, keep)
                ),
                "That quantile is at the wrong end: it refuses most windows.": np.quantile,
                "`np.quantile` gives a number between two scores, and can keep too few. Return "
                "one of the scores.": lambda scores, keep: np.quantile(scores, 1 - keep),
                "You rounded down, so you keep slightly too few windows.": (
                    lambda scores, keep: np.sort(scores)[-int(keep * len(scores))]
                ),
                "Nearly: with 100 scores and `keep=0.55` you keep 56. For a computer, `0.55 * 100` "
                "is 55.00000000000001, and such small errors move your position by one. Test each "
                "score with `np.mean(scores >= t) >= keep` instead.": (
                    lambda scores, keep: np.sort(scores)[-ceil(keep * len(scores))]
                ),
                "That threshold keeps every window. Return the highest one that keeps enough.": (
                    lambda scores, keep: scores.min()
                ),
            },
        ),
        replace(
            first_edition.LESSON.exercise("auroc"),
            tidy=float,
            hints=(
                "`roc_auc_score(labels, scores)` needs all the scores in one array, and one label "
                "per score. `np.concatenate([known, unknown])` joins the scores.",
                "The label 1 belongs to the kind that should score higher. So join "
                "`np.ones(len(known))` and `np.zeros(len(unknown))`, in the same order.",
            ),
        ),
        Computation(
            id="refusals_per_person",
            cases=_refusal_cases,
            right=lambda scores, threshold, person: _per_person(scores < threshold, person),
            tidy=lambda output: pd.Series(output, dtype=float).rename_axis("person").sort_index(),
            returns="a Series with one share per person, and the people's ids as its index",
            example=([0.1, 0.9, 0.5], 0.5, [7, 7, 9]),
            hints=(
                "`scores < threshold` is true for each window that is refused.",
                "Make that a `pd.Series`, group it by `person`, and take the mean, as in lab 03.",
            ),
            mistakes={
                "Those are the shares that are answered. Return the shares that are refused.": (
                    lambda scores, threshold, person: _per_person(scores >= threshold, person)
                ),
                "A score that equals the threshold is answered. Use `<`, not `<=`.": (
                    lambda scores, threshold, person: _per_person(scores <= threshold, person)
                ),
                "Those are counts. Divide by the person's number of windows, or take the mean.": (
                    lambda scores, t, person: pd.Series(scores < t).groupby(person).sum().to_dict()
                ),
                "That is the share over everybody. Group by `person` first.": (
                    lambda scores, threshold, person: np.mean(scores < threshold)
                ),
            },
        ),
    ),
    guesses={
        "confidence": Guess(
            "For a typical window of the unknown activity, what probability will the classifier "
            "give to its wrong answer?"
        ),
        "caught": Guess(
            "The threshold for max-softmax keeps 95% of the known windows. What share of the "
            "unknown windows will it refuse?"
        ),
        "refused": Guess(
            "The threshold is meant to refuse 5% of the known windows. What share will it refuse "
            "for the person whom it refuses most?"
        ),
    },
    quiz=(
        Question(
            "Which windows may you use to choose the threshold?",
            ("Known activities of the validation people", "These people stand in for new users."),
            {
                "The training windows": "They look too familiar, so new people would be refused.",
                "Known and unknown test windows": "In use, the next unknown is one you never saw.",
            },
        ),
        Question(
            "A score gets an AUROC of 0.2 on your test set. What do you report?",
            ("0.2", "Unknown windows looked more familiar than known ones. That is the finding."),
            {
                "0.8, with the score turned round": (
                    "You know that you should turn it round only because you saw the unknowns."
                ),
                "Nothing, because it must be a bug": "Check the sign once. But it really happens.",
            },
        ),
        Question(
            "Your threshold keeps 95% of the validation windows. What can you promise a new user?",
            ("No exact share", "95% is an average. An unusual person is refused more often."),
            {
                "That 95% of their windows are answered": "Look again at your bars per person.",
                "That 95% of the answers are right": (
                    "The threshold counts answered windows. It does not look at their labels."
                ),
            },
        ),
    ),
)
