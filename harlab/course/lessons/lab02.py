"""Lab 02: random against subject splits."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from harlab.course._exercise import Checklist, Function, Wrong, same
from harlab.course._lesson import Guess, Lesson, Question
from harlab.course._recording import (
    ACTIVITIES,
    Fold,
    Recorder,
    gaps,
    leak_of_people,
    leak_of_windows,
    numbered,
    some_people,
)
from harlab.course.lessons.edition_1 import lab02 as first_edition

_RETURNS = "the five accuracies, as a list or an array"


def _wrong_scores(scores: np.ndarray, recorder: Recorder, folds: list[Fold]) -> str:
    right = np.sort([recorder.accuracy(fold) for fold in folds])
    if scores.shape == ():
        return "You return one number. Return all five accuracies, so that we see their spread."
    if same(np.sort(scores), 100 * right, 0.1):
        return "Return shares from 0 to 1, not percentages."
    if not same(np.sort(scores), right, 1e-3):
        return (
            "The numbers that you return are not the accuracies on the test windows of each fold. "
            "`model.score(features[test], y[test])` gives one of them."
        )
    return ""


def _test_shuffled(shuffled_scores: Function, rng: np.random.Generator) -> list[str]:
    recorder = Recorder(rng.choice(ACTIVITIES, 150), rng)
    scores = shuffled_scores(recorder.model, numbered(rng, 150, 4), recorder.y)
    folds = recorder.folds()
    in_order = any(max(fold.test) - min(fold.test) < 60 for fold in folds)
    unshuffled = "The test windows of a fold lie next to each other. Give `KFold` `shuffle=True`."
    return [
        leak_of_windows(folds) or gaps(folds, 150, 5),
        unshuffled if in_order else "",
        _wrong_scores(scores, recorder, folds),
    ]


def _test_grouped(grouped_scores: Function, rng: np.random.Generator) -> list[str]:
    person = some_people(rng, 8)
    recorder = Recorder(rng.choice(ACTIVITIES, len(person)), rng)
    scores = grouped_scores(recorder.model, numbered(rng, len(person), 4), recorder.y, person)
    folds = recorder.folds()
    leak = leak_of_people(folds, person)
    return [
        f"{leak} Do your folds come from `GroupKFold`?" if leak else "",
        gaps(folds, len(person), 5),
        _wrong_scores(scores, recorder, folds),
    ]


def _positions(output: Any) -> tuple[np.ndarray, np.ndarray]:
    train, test = (np.asarray(side) for side in output)
    if train.ndim == 2 and len(train) == 1:
        raise Wrong("`np.where(mask)` returns a tuple. Use `np.flatnonzero(mask)` for an array.")
    if train.dtype == bool:
        raise Wrong("Those are masks. `np.flatnonzero(mask)` turns a mask into positions.")
    if any(side.ndim != 1 or side.dtype.kind not in "iu" for side in (train, test)):
        raise TypeError
    return train, test


def _test_split(subject_split: Function, rng: np.random.Generator) -> list[str]:
    person = some_people(rng, 12)

    def tested(n_test: int, seed: int) -> frozenset[int]:
        train, test = subject_split(person, n_test, seed)
        if not np.array_equal(np.sort(np.r_[train, test]), np.arange(len(person))):
            raise Wrong(
                "Every window must be in exactly one of the two sets. Return the positions of "
                "windows, not the ids of people."
            )
        return frozenset(test.tolist())

    seeds = rng.integers(10_000, size=12).tolist()
    draws, again = ([tested(5, seed) for seed in seeds] for _ in range(2))
    everything = frozenset(range(len(person)))
    folds = [Fold(everything - test, dict.fromkeys(test, "")) for test in draws]
    counts = [len(set(person[list(test)])) for test in [*draws, tested(2, seeds[0])]]

    count = luck = ""
    if counts == [7] * len(draws) + [10]:
        count = "The sides are swapped. Return `train` first, then `test`."
    elif counts != [5] * len(draws) + [2]:
        count = (
            "The test set does not always hold `n_test` people. Choose them from "
            "`np.unique(person)`, and choose nobody twice (`replace=False`)."
        )
    if draws != again:
        luck = "The same seed gave two different splits. Use `np.random.default_rng(seed)`."
    elif len(set(draws)) == 1:
        luck = "Every seed gives the same split. Choose the people at random, using `seed`."
    return [leak_of_people(folds, person), count, luck]


LESSON = Lesson(
    id="02",
    edition=2,
    title="Random against subject splits",
    question="Will the accuracy that you measured hold for a new customer?",
    headline="uci_har",
    personal=first_edition.LESSON.personal,
    reported="Accuracy on your own choice of new people",
    exercises=(
        Checklist(
            id="shuffled_scores",
            behaviours=(
                "tests each window once, with a model that did not train on it",
                "shuffles the windows",
                "returns the accuracy of each fold",
            ),
            test=_test_shuffled,
            tidy=partial(np.asarray, dtype=float),
            returns=_RETURNS,
            forbidden=("cross_val_score", "cross_validate", "cross_val_predict"),
            hints=(
                "Make `folds = KFold(n_splits=5, shuffle=True, random_state=0)` and an empty list.",
                "`for train, test in folds.split(features):` gives the positions of one fold at a "
                "time. `features[train]` and `y[train]` are its training data.",
                "In the loop, call `model.fit` on the training data. Then append "
                "`model.score(features[test], y[test])` to the list. Return the list after the "
                "loop.",
            ),
        ),
        replace(
            first_edition.LESSON.exercise("leaked_share"),
            tidy=float,
            hints=(
                "Take the test windows one at a time: `for i in np.flatnonzero(is_test):`.",
                "Make three masks over all windows: `~is_test` (in training), "
                "`recording == recording[i]`, and `np.abs(start - start[i]) < length`.",
                "Join the three masks with `&`, each in brackets. `.any()` says whether window i "
                "has leaked. Collect those answers in a list, and return its mean.",
            ),
        ),
        Checklist(
            id="grouped_scores",
            behaviours=(
                "never tests on a person who is in training",
                "tests each window once, in five folds",
                "returns the accuracy of each fold",
            ),
            test=_test_grouped,
            tidy=partial(np.asarray, dtype=float),
            returns=_RETURNS,
            hints=(
                "`GroupKFold(n_splits=5)` takes the place of `KFold`. It needs to be told the "
                "group of each window, which here is the person.",
                "In a loop, that is `folds.split(features, y, groups=person)`. Without a loop, "
                "give `cv=folds` and `groups=person` to `cross_val_score`.",
            ),
        ),
        Checklist(
            id="subject_split",
            behaviours=(
                "keeps all windows of a person on one side",
                "tests `n_test` people",
                "chooses them at random, by the seed",
            ),
            test=_test_split,
            tidy=_positions,
            returns="two arrays of window positions, `train` and `test`",
            hints=(
                "Choose people, not windows. `np.unique(person)` lists each person once.",
                "`np.random.default_rng(seed).choice(people, n_test, replace=False)` chooses them.",
                "`np.isin(person, chosen)` is a mask over the windows. `np.flatnonzero` turns that "
                "mask, and its opposite `~mask`, into positions.",
            ),
        ),
        first_edition.LESSON.exercise("split_for_the_clinic"),
    ),
    guesses={
        "leaked": Guess("What share of the test windows has samples in a training window?"),
        "gap": Guess(
            "How many points of accuracy will the model lose on people that it has not seen?",
            high=30,
            unit=" points",
        ),
        "cause": Guess(
            "Which of the two leaks explains more of the gap?",
            options=("shared samples", "shared people"),
        ),
    },
    quiz=(
        Question(
            "A paper shuffles windows that do not overlap, and claims an accuracy for new users. "
            "What do you conclude?",
            ("The claim is not tested", "The same people are on both sides, overlap or not."),
            {
                "The claim holds": "No samples are shared, but the people still are.",
                "The true accuracy is two points lower": (
                    "The gap depends on the data and on the model. You have to measure it."
                ),
            },
        ),
        Question(
            "Why do the five shuffled folds agree so closely with each other?",
            ("Each tests the same mix of people", "Their agreement says nothing about new people."),
            {
                "They have larger test sets": "Both kinds of fold test a fifth of the windows.",
                "They are nearer to the truth": "A measurement can be steady and still be wrong.",
            },
        ),
        Question(
            "Your CNN loses only two points under a split by person. May a colleague use a "
            "shuffled split for another model on the same data?",
            ("No, the gap depends on the model", "A model that memorises can lose far more."),
            {
                "Yes, and subtract two points": "Nearest neighbours lost about ten on `uci_har`.",
                "Yes, if the model is simpler": "Nearest neighbours is simple, and it memorises.",
            },
        ),
    ),
)
