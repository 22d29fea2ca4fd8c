"""Lab 09: the capstone."""

from collections.abc import Mapping
from math import ceil
from numbers import Integral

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
from harlab.course._wording import describe


def _test_pseudonyms(function: Function, rng: np.random.Generator) -> None:
    people = [f"person {letter}" for letter in "abcdefghijkl"]
    names = rng.permutation(people + people[:5]).tolist()
    seed = int(rng.integers(2**31))
    first, again, other = (function(names, np.random.default_rng(seed + i)) for i in (0, 0, 1))
    for codes in (first, again, other):
        if not isinstance(codes, Mapping) or set(codes) != set(people):
            raise Wrong(
                f"It returned {describe(codes)}. It should be a dict whose keys are the names."
            )
        if not all(isinstance(code, Integral) for code in codes.values()):
            raise Wrong("Give each code as a plain whole number, such as 7, and not as 'p07'.")
        if len(set(codes.values())) < len(people):
            raise Wrong(_SHARED)
        if sorted(codes.values()) != list(range(1, len(people) + 1)):
            raise Wrong(_RANGE)
    if first == other:
        raise Wrong(_GUESSABLE)
    if first != again:
        raise Wrong("Draw from `rng` alone, so that the same generator deals the same codes.")


_SHARED = "Two people have the same code. Shuffle the codes, and do not draw each by itself."
_RANGE = "The codes should run from 1 to the number of people. A name may be listed twice."
_GUESSABLE = "Your codes follow from the list of names, so they can be guessed. Use `rng`."


def _own_numbers(rng: np.random.RandomState) -> Variant:
    windows = rng.randint(60, 700, 8)
    correct = (windows * rng.uniform(0.55, 0.99, 8)).astype(int)
    own = correct / windows
    card = [correct.sum() / windows.sum(), own.mean(), own.min(), 2 * own.std(ddof=1) / 8**0.5]
    return Variant(
        "Eight test people had these numbers of `windows`, of which `correct` were right. Give, as "
        "shares, `[the pooled accuracy, the mean over people, the worst person, the margin]`. The "
        "margin is that of exercise 2, with a standard deviation that divides by n - 1.",
        {"windows": windows.tolist(), "correct": correct.tolist()},
        np.round(card, 4).tolist(),
    )


LESSON = Lesson(
    id="09",
    title="Capstone",
    question="What can you promise, and can a stranger check it?",
    headline="watch",
    personal=Personal("my_card", _own_numbers, shares=True),
    reported="Your model's mean over people",
    exercises=(
        Behaviour(
            id="pseudonyms",
            test=_test_pseudonyms,
            hints=(
                "`sorted(set(names))` lists each person once.",
                "`rng.permutation(n) + 1` gives the codes 1 to n in random order. `zip` them "
                "with the people.",
            ),
            mistakes={
                _GUESSABLE: lambda names, rng: {n: i + 1 for i, n in enumerate(sorted(set(names)))},
                _SHARED: lambda names, rng: {n: rng.integers(1, len(set(names))) for n in names},
                _RANGE: lambda names, rng: dict(
                    zip(sorted(set(names)), rng.permutation(len(set(names))), strict=True)
                ),
            },
        ),
        Computation(
            id="people_needed",
            cases=lambda rng: [
                (8.0, 4.0),
                (7.0, 3.0),
                (7.0, 4.0),
                (rng.uniform(5, 12), rng.uniform(1, 4)),
            ],
            right=lambda spread, margin: ceil((2 * spread / margin) ** 2),
            returns="one whole number",
            example=(5.0, 3.0),
            hints=(
                "Solve `2 * spread / sqrt(n) = margin` for n.",
                "People come whole, and too few will not do: `np.ceil`.",
            ),
            mistakes={
                "People come whole. Round up.": lambda s, m: (2 * s / m) ** 2,
                "Rounding down leaves you short of the margin.": lambda s, m: int((2 * s / m) ** 2),
                "Round up, even when the nearest number is below.": lambda s, m: round(
                    (2 * s / m) ** 2
                ),
                "When the margin is met exactly, no extra person is needed.": lambda s, m: (
                    int((2 * s / m) ** 2) + 1
                ),
                "That is the square root of n. Square it.": lambda s, m: ceil(2 * s / m),
            },
        ),
        Answer(
            id="split_for_the_claim",
            right="b",
            hints=(
                "How many things does the claim say are new?",
                "Each of them must be absent from training.",
            ),
            mistakes={
                "That tests new customers, on phones that the model knows.": "a",
                "That tests new phones, in the pockets of people whom the model knows.": "c",
                "Then both the people and the phones are known.": "d",
            },
        ),
    ),
    guesses={"my_worst": Guess("What accuracy will your model give its worst subject?")},
    quiz=(
        Question(
            "You have replaced the names by codes. May you publish the recordings?",
            ("Only with consent for that", "The movement itself can identify a person."),
            {
                "Yes: they are anonymous now": "A pseudonym hides the name, and not the gait.",
                "Yes, if they are short": "Length does not change what people agreed to.",
            },
        ),
        Question(
            "You have one more hour to record. What narrows your interval most?",
            ("Six new people, ten minutes each", "The interval counts people."),
            {
                "One more hour of yourself": "That is still one person.",
                "Cutting windows with more overlap": "More windows, and no more evidence.",
            },
        ),
        Question(
            "Your model loses to the baseline. What do you hand in?",
            ("That result, with its card", "A sound test of a poor model is good work."),
            {
                "The best of twenty seeds": "That is tuning on the test.",
                "A random split, where it wins": "That no longer tests your claim.",
            },
        ),
    ),
)
