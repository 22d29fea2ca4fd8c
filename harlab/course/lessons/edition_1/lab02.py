"""Lab 02: random against subject splits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harlab.course._exercise import (
    Answer,
    Behaviour,
    Computation,
    Function,
    Personal,
    Variant,
    Wrong,
)
from harlab.course._lesson import Guess, Lesson, Question

Array = np.ndarray

_FORM = "Return two arrays of window positions, `(train, test)`. `np.flatnonzero` makes them."
_COVER = (
    "Every window must be in exactly one of the two sets. Return positions of windows, not "
    "subject ids."
)
_SHARED = "Some people have windows on both sides. Draw subjects, then take all their windows."
_SWAPPED = "The sides are swapped. Return `(train, test)`."
_COUNT = (
    "The test set does not always hold `n_test` people. Draw from the ids in "
    "`np.unique(subjects)`, without replacement."
)
_UNSEEDED = "The same seed gave two different splits. Draw with `np.random.default_rng(seed)`."
_FIXED = "Every seed gives the same split. Draw the subjects at random, using `seed`."


def _test_subject_split(split: Function, rng: np.random.Generator) -> None:
    people = rng.choice(np.arange(3, 90), 12, replace=False)
    subjects = rng.permutation(np.repeat(people, rng.integers(2, 30, len(people))))

    def tested(n_test: int, seed: int) -> frozenset[int]:
        output = split(subjects, n_test, seed)
        try:
            train, test = (np.asarray(side) for side in output)
        except (TypeError, ValueError):
            raise Wrong(_FORM) from None
        if any(side.ndim != 1 or side.dtype.kind not in "iu" for side in (train, test)):
            raise Wrong(_FORM)
        if not np.array_equal(np.sort(np.r_[train, test]), np.arange(len(subjects))):
            raise Wrong(_COVER)
        held = frozenset(subjects[test])
        if held & set(subjects[train]):
            raise Wrong(_SHARED)
        if len(held) != n_test:
            raise Wrong(_SWAPPED if len(held) == len(people) - n_test else _COUNT)
        return held

    seeds = rng.integers(10_000, size=12).tolist()
    draws = [tested(5, seed) for seed in seeds]
    tested(2, seeds[0])
    if draws != [tested(5, seed) for seed in seeds]:
        raise Wrong(_UNSEEDED)
    if len(set(draws)) == 1:
        raise Wrong(_FIXED)


def _draw(subjects: Array, n: int, seed: int | None, replace: bool = False) -> tuple[Array, Array]:
    chosen = np.random.default_rng(seed).choice(np.unique(subjects), n, replace=replace)
    in_test = np.isin(subjects, chosen)
    return np.flatnonzero(~in_test), np.flatnonzero(in_test)


def _layouts(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for length, step in [(128, 64), (100, 25), (50, 50)]:
        recording, start = np.repeat(np.arange(12), 10), np.tile(np.arange(10) * step, 12)
        start += step * rng.integers(40, size=12)[recording]
        order = rng.permutation(120)
        yield recording[order], start[order], rng.permutation(120) < 80, length


def _overlaps(
    recording: Array, start: Array, is_test: Array, length: int, distance: Function = np.abs
) -> Array:
    """A row a test window, a column a training window."""
    together = recording[is_test, None] == recording[~is_test]
    return together & (distance(start[~is_test] - start[is_test, None]) < length)


def _leaked(
    recording: Array, start: Array, is_test: Array, length: int, distance: Function = np.abs
) -> float:
    return float(_overlaps(recording, start, is_test, length, distance).any(axis=1).mean())


def _own_numbers(rng: np.random.RandomState) -> Variant:
    step = int(rng.randint(20, 60))
    length, starts = int(step * 2 + rng.randint(1, step)), range(0, 60 * step, step)
    tested = sorted(rng.choice(starts, 8, replace=False).tolist())
    safe = [s for s in starts if all(abs(s - t) >= length for t in tested)]
    covered = {sample for start in safe for sample in range(start, start + length)}
    return Variant(
        "One recording is cut into 60 windows of `length` samples, which start at 0, `step`, "
        "`2 * step` and so on. Those that start at `test_starts` are tested. To stop the leak, "
        "you train only on windows that share no sample with any test window. Give "
        "`[training windows left, different samples in them]`.",
        {"length": length, "step": step, "test_starts": tested},
        [len(safe), len(covered)],
    )


LESSON = Lesson(
    id="02",
    title="Random against subject splits",
    question="Will the accuracy that you measured hold for a new customer?",
    headline="uci_har",
    personal=Personal("my_clean_split", _own_numbers),
    reported="Accuracy on your own draw of unseen people",
    exercises=(
        Computation(
            id="leaked_share",
            cases=_layouts,
            right=_leaked,
            returns="one number from 0 to 1",
            example=([1, 1, 1, 1, 2], [0, 8, 20, 40, 0], [False, True, True, True, True], 10),
            hints=(
                "Take the test windows one at a time: `for i in np.flatnonzero(is_test)`.",
                "Window i has leaked if any window is in training (`~is_test`), and in the same "
                "recording, and starts less than `length` samples before or after it.",
                "Join the three masks with `&`, call `.any()`, and average over the test windows.",
            ),
            mistakes={
                "Windows that start exactly `length` apart touch, but share no sample.": (
                    lambda r, s, test, length: _leaked(r, s, test, length + 1)
                ),
                "You compare starts across recordings. Only windows of one recording can "
                "overlap.": lambda r, s, test, length: _leaked(0 * r, s, test, length),
                "A start can be earlier or later. Take the distance with `np.abs`.": (
                    lambda r, s, test, length: _leaked(r, s, test, length, np.positive)
                ),
                "You divided by all windows. Divide by the test windows.": (
                    lambda r, s, test, length: _leaked(r, s, test, length) * test.mean()
                ),
                "You count overlapping pairs. Count each test window once at most.": (
                    lambda *case: _overlaps(*case).sum(axis=1).mean()
                ),
                "You find that every test window has leaked. Only a training window counts, and "
                "only if it starts less than `length` away.": (lambda *case: 1.0),
            },
        ),
        Behaviour(
            id="subject_split",
            test=_test_subject_split,
            hints=(
                "Draw people, not windows. `np.unique(subjects)` lists each person once.",
                "`np.random.default_rng(seed).choice(people, n_test, replace=False)` draws them.",
                "`np.isin(subjects, chosen)` is a mask over the windows. `np.flatnonzero` turns "
                "it, and its opposite `~mask`, into positions.",
            ),
            mistakes={
                _FORM: lambda s, n, seed: (s > 40, s <= 40),
                _COVER: lambda s, n, seed: tuple(np.unique(s[i]) for i in _draw(s, n, seed)),
                _SHARED: lambda s, n, seed: _draw(np.arange(len(s)), len(s) // 3, seed),
                _SWAPPED: lambda s, n, seed: _draw(s, n, seed)[::-1],
                _COUNT: lambda s, n, seed: _draw(s, n, seed, replace=True),
                _UNSEEDED: lambda s, n, seed: _draw(s, n, None),
                _FIXED: lambda s, n, seed: _draw(s, n, 0),
            },
        ),
        Computation(
            id="mean_and_spread",
            cases=lambda rng: [(rng.uniform(0.7, 1, n),) for n in (3, 5, 20)],
            right=lambda scores: (scores.mean(), scores.std(ddof=1)),
            returns="two numbers, `(mean, spread)`",
            example=([0.7, 0.8, 0.9],),
            hints=(
                "NumPy's `std` divides by n unless you tell it otherwise.",
                "Its argument `ddof` is subtracted from n.",
            ),
            mistakes={
                "Your spread divides by n, which is too small for few draws. Use n - 1.": (
                    lambda scores: (scores.mean(), scores.std())
                ),
                "That is the variance. Take its square root.": (
                    lambda scores: (scores.mean(), scores.var(ddof=1))
                ),
                "That is the standard error of the mean, not the spread of single draws.": (
                    lambda scores: (scores.mean(), scores.std(ddof=1) / np.sqrt(len(scores)))
                ),
            },
        ),
        Answer(
            id="split_for_the_clinic",
            right="b",
            hints=(
                "In use, what will be new to the model: the samples, the day, or the person?",
                "Hold out whatever will be new, and nothing more.",
            ),
            mistakes={
                "Then test windows overlap training windows, which never happens in use.": "a",
                "That answers a harder question. This model only meets people it trained on.": "c",
                "Without overlap, both sides still come from the same sessions.": "d",
            },
        ),
    ),
    guesses={
        "leaked": Guess("What share of the test windows has samples in a training window?"),
        "gap": Guess(
            "How many points of accuracy will the model lose on people it has not seen?",
            high=25,
            step=0.5,
            unit=" points",
        ),
        "recordings": Guess(
            "With the same people but no shared samples, the accuracy will be nearer to that of...",
            options=("the random split", "the subject split"),
        ),
        "ranking": Guess(
            "Will the same model have the higher mean under both splits?", options=("yes", "no")
        ),
    },
    quiz=(
        Question(
            "A paper shuffles windows that do not overlap, and claims accuracy for new users. "
            "What do you conclude?",
            ("The claim is untested", "The same people are on both sides, overlap or not."),
            {
                "The claim holds": "No samples are shared, but the people still are.",
                "The true figure is two points lower": "The gap depends on the data. Measure it.",
            },
        ),
        Question(
            "Why do random splits agree so closely from draw to draw?",
            ("Each tests the same mix of people", "Agreement says nothing about new people."),
            {
                "They have larger test sets": "Both kinds test on about 30% of the windows.",
                "They are nearer to the truth": "A measurement can be steady and still biased.",
            },
        ),
        Question(
            "On one draw, a subject split scores higher than a random split. What follows?",
            ("Little: it may have drawn easy people", "Repeat the draw and report the spread."),
            {
                "The random split did not leak": "An audit shows leaks. One score cannot.",
                "The subject split has a bug": "Subject splits vary enough for this to happen.",
            },
        ),
    ),
)
