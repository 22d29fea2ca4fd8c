"""Lab 00: start here."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harlab.course._exercise import Computation
from harlab.course._lesson import Guess, Lesson
from harlab.course.lessons.edition_1 import lab00 as first_edition


def _windows(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for axis in range(3):
        for sign in (1, -1):
            window = rng.normal(0, 0.1, (6, 20))
            window[axis] += sign
            window[3:] += 3  # the gyroscope reads more than the accelerometer
            yield (window,)


def _means(window: np.ndarray) -> np.ndarray:
    return window[:3].mean(axis=1)


def _name(means: np.ndarray, axis: Any) -> str:
    return ("+" if means[axis] > 0 else "-") + "xyz"[axis]


def _up(window: np.ndarray) -> str:
    return _name(_means(window), np.abs(_means(window)).argmax())


_EXAMPLE = ([[0.1, 0.3], [-0.9, -1.1], [0.0, 0.0], [2.0, 4.0], [0.0, 0.0], [0.0, 0.0]],)

LESSON = Lesson(
    id="00",
    edition=2,
    title="Start here",
    question="Which way is up, for a smartwatch?",
    headline="watch",
    personal=first_edition.LESSON.personal,
    exercises=(
        Computation(
            id="mean_acceleration",
            cases=_windows,
            right=_means,
            tidy=np.asarray,
            returns="three numbers: the means of x, y and z",
            example=_EXAMPLE,
            hints=(
                "`window[:3]` keeps the first three rows, which are the accelerometer.",
                "`.mean(axis=1)` averages along each row, which is over time.",
            ),
            mistakes={
                "You have six means. Keep only the first three rows, the accelerometer.": (
                    lambda window: window.mean(axis=1)
                ),
                "You averaged over the channels. Average over time: that is `axis=1`.": (
                    lambda window: window[:3].mean(axis=0)
                ),
                "You have one mean for all three rows. Each row needs its own: use `axis=1`.": (
                    lambda window: window[:3].mean()
                ),
                "Those rows are the gyroscope. The accelerometer is in the first three rows.": (
                    lambda window: window[3:].mean(axis=1)
                ),
            },
        ),
        Computation(
            id="axis_up",
            cases=_windows,
            right=_up,
            tidy=str,
            returns='a text of two characters, such as `"+x"`',
            example=_EXAMPLE,
            other_examples=tuple(([[x], [0.1], [z], [2], [0], [0]],) for x, z in [(1, 0), (0, -1)]),
            hints=(
                "Start with `means = mean_acceleration(window)`.",
                "`np.abs(means).argmax()` is the position of the mean that is furthest from 0.",
                'If that position is `i`, the letter is `"xyz"[i]`, and the sign is the sign of '
                "`means[i]`. Join two texts with `+`.",
            ),
            mistakes={
                "You pick the largest mean, but -1 is further from 0 than 0.1. Use `np.abs` "
                "before `argmax`.": lambda window: _name(_means(window), _means(window).argmax()),
                'The letter is right. Put the sign in front of it, as in "-y".': (
                    lambda window: _up(window)[1]
                ),
                "Your sign is always +. Take it from the mean itself, not from its `np.abs`.": (
                    lambda window: "+" + _up(window)[1]
                ),
                "The sign is the wrong way round. A mean near +1 gives a plus.": (
                    lambda window: _up(-window)
                ),
            },
        ),
    ),
    guesses={
        "wrists": Guess(
            "People do the same movements with the left arm and with the right arm. Will the same "
            "end of the same axis point up on both wrists?",
            options=("yes", "no"),
        )
    },
)
