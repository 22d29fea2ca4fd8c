"""Lab 06: how benchmarks lie."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harlab.course._exercise import Answer, Computation, Personal, Variant
from harlab.course._lesson import Guess, Lesson, Question

Array = np.ndarray


def _candidates(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for n in (6, 9, 12, 15):
        yield rng.uniform(0.8, 0.95, n), rng.uniform(0.4, 0.7, n)


def _starts(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for step, length in [(16, 64), (25, 50), (10, 31)]:
        starts = step * rng.permutation(80)
        yield np.sort(starts[5:]), np.sort(starts[:5]), length


def _apart(train: Array, test: Array) -> Array:
    return np.abs(train[:, None] - test).min(axis=1)


def _people(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for _ in range(3):
        sizes = 4 * rng.integers(2, 30, 9)
        shares = rng.permutation([0.25, 0.5, 0.75, 0.75, 1, 1, *rng.choice([0.5, 1], 3)])
        correct = np.concatenate([np.arange(n) < n * s for n, s in zip(sizes, shares, strict=True)])
        order = rng.permutation(len(correct))
        yield correct[order], np.repeat(np.arange(3, 12), sizes)[order], 0.75


def _own(correct: Array, subjects: Array) -> Array:
    return np.array([correct[subjects == s].mean() for s in np.unique(subjects)])


def _own_numbers(rng: np.random.RandomState) -> Variant:
    scores = rng.randint(500, 990, (5, 6))
    others = scores.sum(axis=1, keepdims=True) - scores
    honest = scores[others.argmax(axis=0), np.arange(6)]
    return Variant(
        "`scores` has a row for each of five candidates, and a column for each of six people, in "
        "thousandths. Each person is the test once. Honestly, their candidate is the one with the "
        "best mean on the other five people (the first, in a tie). By peeking, it is their own "
        "best. Give `[the honest mean over people, the mean with peeking]`, in thousandths.",
        {"scores": scores.tolist()},
        [round(float(honest.mean()), 4), round(float(scores.max(axis=0).mean()), 4)],
    )


LESSON = Lesson(
    id="06",
    title="How benchmarks lie",
    question="What would you have to see before you believed a score?",
    headline="phone_watch",
    personal=Personal("my_peeking", _own_numbers),
    reported="Accuracy on the home device, for your own draw of people",
    exercises=(
        Computation(
            id="honest_score",
            cases=_candidates,
            right=lambda val, test: test[val.argmax()],
            returns="one test score",
            example=([0.8, 0.9, 0.7], [0.6, 0.5, 0.4]),
            hints=(
                "One array picks the candidate. The other supplies the number.",
                "`np.argmax` gives the position of an array's largest value.",
            ),
            mistakes={
                "That is the best test score, which is the fault itself.": lambda v, t: t.max(),
                "That is a validation score. It won the choice, so it flatters too.": lambda v, t: (
                    v.max()
                ),
                "That is the candidate's position. Return its test score.": lambda v, t: v.argmax(),
            },
        ),
        Computation(
            id="purge",
            cases=_starts,
            right=lambda train, test, length: _apart(train, test) >= length,
            returns="one true or false for each training window",
            example=([0, 5, 15, 20], [10, 40], 10),
            hints=(
                "Two windows share a sample if their starts are less than `length` apart.",
                "`train_starts[:, None] - test_starts` has a row for each training window, with "
                "its distance to every test window. Distances can be negative.",
            ),
            mistakes={
                "Your mask marks the windows to drop. It should mark those to keep.": (
                    lambda train, test, length: _apart(train, test) < length
                ),
                "Windows that start exactly `length` apart touch, but share no sample.": (
                    lambda train, test, length: _apart(train, test) > length
                ),
                "You keep every window. To stay, it must be clear of all the test windows, and "
                "neighbours overlap too.": (lambda train, test, length: _apart(train, test) > 0),
                "Windows that start `length - 1` apart still share one sample.": (
                    lambda train, test, length: _apart(train, test) >= length - 1
                ),
                "A training window can come before a test window, or after it.": (
                    lambda train, test, length: (train[:, None] - test >= length).all(axis=1)
                ),
            },
        ),
        Computation(
            id="share_let_down",
            cases=_people,
            right=lambda c, s, promise: (_own(c, s) < promise).mean(),
            returns="one share from 0 to 1",
            example=([True, False, True, True, True], [7, 7, 7, 8, 9], 0.75),
            hints=(
                "First get each person's accuracy: `correct[subjects == s].mean()`.",
                "Compare those with `promise`. The mean of an array of true and false is a share.",
            ),
            mistakes={
                "That is a number of people. Return their share.": lambda c, s, promise: (
                    _own(c, s) < promise
                ).sum(),
                "Somebody who gets exactly the promise is not let down.": lambda c, s, promise: (
                    _own(c, s) <= promise
                ).mean(),
                "That is the share who get the promise.": lambda c, s, promise: (
                    _own(c, s) >= promise
                ).mean(),
                "That is those people's share of the windows. Count each person once.": (
                    lambda c, s, promise: np.isin(s, np.unique(s)[_own(c, s) < promise]).mean()
                ),
                "That is the share of windows that are wrong. Count people.": (
                    lambda c, s, promise: 1 - c.mean()
                ),
            },
        ),
        Answer(
            id="verdict_a",
            right="d",
            hints=(
                "Read both lines of the audit.",
                "Two different windows can hold the same samples.",
            ),
            mistakes={
                "The windows differ, but read what the audit says that they share.": "c",
                "Nothing suggests that. The trouble is in the split.": "a",
                "The claim does go too far, but the evidence fails first: see the audit.": "b",
            },
        ),
        Answer(
            id="verdict_b",
            right="a",
            hints=(
                "Run `harlab.verify(second.folder)`.",
                "Compare the number of windows that were for testing with the number predicted.",
            ),
            mistakes={
                "Have you run `harlab.verify` on its folder?": "c",
                "Its splits pass the audit. What does `verify` say differs?": "d",
                "The claim and the protocol are both about new people. Check the evidence.": "b",
            },
        ),
        Answer(
            id="verdict_c",
            right="b",
            hints=(
                "A result can verify, and still not support the sentence beside it.",
                "Compare the abstract's promise with the card's shift axis, and with its data.",
            ),
            mistakes={
                "It verifies. But does the card test what the abstract promises?": "c",
                "`verify` rebuilds its splits, and their audit is clean.": "d",
                "`verify` finds every prediction in its place.": "a",
            },
        ),
    ),
    guesses={
        "peeking": Guess(
            "How much is gained by choosing the candidate on the test?", high=30, unit=" points"
        ),
        "overlap": Guess(
            "How much more does a random split flatter at 87.5% overlap than at none?",
            high=30,
            unit=" points",
        ),
    },
    quiz=(
        Question(
            "You never train on the test people, but stop training when their score peaks. Is "
            "that sound?",
            (
                "No: they chose the model",
                "Any choice made by the test score is tuning on the test.",
            ),
            {
                "Yes: no gradient came from them": (
                    "Their labels still decided which weights you kept."
                ),
                "Yes, with enough test windows": (
                    "More windows of the same people do not make them new."
                ),
            },
        ),
        Question(
            "A result verifies, without retraining. What do you now know?",
            (
                "Its numbers follow from its files",
                "Whether they answer your question is another matter.",
            ),
            {
                "That its claim is true": "A result can verify, and answer another question.",
                "That a model made those predictions": "Only retraining shows that.",
            },
        ),
        Question(
            "Which fault does an audit of the split not find?",
            ("The flattering axis", "A clean split can answer the wrong question."),
            {
                "Overlapping windows": "It finds those from the signal itself.",
                "The same people on both sides": "That is the first thing it looks for.",
            },
        ),
    ),
)
