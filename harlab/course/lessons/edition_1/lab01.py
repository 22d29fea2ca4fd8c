"""Lab 01: meet the data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harlab.course._exercise import Answer, Computation, Personal, Variant
from harlab.course._lesson import Guess, Lesson, Question

Array = np.ndarray


def _signals(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for channels, length, step, spare in [(2, 4, 2, 0), (3, 10, 3, 2), (6, 16, 16, 0)]:
        time = length + step * int(rng.integers(3, 9)) + spare
        yield rng.normal(size=(channels, time)), length, step


def _windows(signal: Array, length: int, step: int, short: int = 0) -> Array:
    views = np.lib.stride_tricks.sliding_window_view(signal, length, axis=1).transpose(1, 0, 2)
    return views[: len(views) - short : step]


def _train_and_test(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for channels in (2, 3):
        level, scale = rng.uniform(-9, 9, (channels, 1)), rng.uniform(2, 5, (channels, 1))
        train = level + scale * rng.normal(size=(40, channels, 64))
        yield train, level + 3 + 2 * scale * rng.normal(size=(15, channels, 64))


def _scaled(X: Array, by: Array, axis: Any = (0, 2), power: int = 1) -> Array:
    return (X - by.mean(axis, keepdims=True)) / by.std(axis, keepdims=True) ** power


def _predictions(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    names = np.array(["sit", "stand", "walk"])
    for activity in names:
        y_true = rng.choice(names, 200, p=[0.2, 0.3, 0.5])
        yield y_true, np.where(rng.random(200) < 0.6, y_true, rng.choice(names, 200)), str(activity)


def _own_numbers(rng: np.random.RandomState) -> Variant:
    length, step = int(rng.randint(90, 200)), int(rng.randint(20, 80))
    samples = rng.permutation([*rng.randint(400, 5000, 7), rng.randint(20, 80)]).tolist()
    counts = [(n - length) // step + 1 for n in samples if n >= length]
    return Variant(
        "Eight recordings have `samples` samples each. Each is cut by itself into whole windows "
        "of `length`, one every `step`, from its first sample. Give "
        "`[windows in all, samples that are in no window]`.",
        {"samples": samples, "length": length, "step": step},
        [sum(counts), sum(samples) - sum(length + (count - 1) * step for count in counts)],
    )


LESSON = Lesson(
    id="01",
    title="Meet the data",
    question="What does a model see of a moving person?",
    headline="uci_har",
    personal=Personal("my_windows", _own_numbers),
    exercises=(
        Computation(
            id="make_windows",
            cases=_signals,
            right=_windows,
            returns="an array of shape (windows, channels, length), with whole windows only",
            example=([[0, 1, 2, 3, 4, 5, 6]], 3, 2),
            hints=(
                "List the starts first: 0, `step`, `2 * step`, and so on, while a whole window "
                "still fits. `signal.shape[1]` is the number of samples.",
                "The last start that fits is `signal.shape[1] - length`, and `range` stops one "
                "short of its end.",
                "One window is `signal[:, start : start + length]`. `np.stack` joins a list.",
            ),
            mistakes={
                "You lose the last window when it fits exactly. `range` stops before its end.": (
                    lambda signal, length, step: _windows(signal, length, step, short=1)
                ),
                "Your windows never overlap. A new one starts every `step` samples.": (
                    lambda signal, length, step: _windows(signal, length, length)
                ),
                "You start a window at every sample, and never use `step`.": (
                    lambda signal, length, step: _windows(signal, length, 1)
                ),
                "The windows are right, but the axes should be (windows, channels, time).": (
                    lambda *case: _windows(*case).transpose(0, 2, 1)
                ),
            },
        ),
        Answer(
            id="windows_in_a_minute",
            right=45,
            hints=(
                "A minute at 50 Hz is 3,000 samples. Where can the last window start?",
                "Count the starts 0, 64, 128, ... that are no later than 3000 - 128.",
            ),
            mistakes={
                "That is the count with no overlap. A new window starts every 64 samples.": 23,
                "That is the number of samples. How many windows fit in them?": 3000,
                "Nearly. Did you count the window that starts at sample 0?": 44,
                "Your last window runs past the end: it needs 128 samples, not 64.": 46,
                "Your last two windows run past the end of the recording.": 47,
            },
        ),
        Computation(
            id="normalise",
            cases=_train_and_test,
            right=lambda train, test: (_scaled(train, train), _scaled(test, train)),
            returns="two arrays, shaped like `X_train` and `X_test`",
            tolerance=0.01,
            example=([[[1.0, 5.0], [0.0, 20.0]]], [[[3.0, 7.0], [10.0, 40.0]]]),
            hints=(
                "You need one mean and one standard deviation a channel, both from `X_train`.",
                "Average over windows and time together: `axis=(0, 2)`.",
                "With `keepdims=True` the statistics have shape (1, channels, 1), so `X - mean` "
                "works for both arrays.",
            ),
            mistakes={
                "You scaled the test set by its own statistics. A deployed model has only those "
                "of its training set.": lambda a, b: (_scaled(a, a), _scaled(b, b)),
                "Your statistics include the test windows. Take them from `X_train` alone.": (
                    lambda a, b: tuple(_scaled(X, np.concatenate([a, b])) for X in (a, b))
                ),
                "You used one mean for all channels. Each channel needs its own.": (
                    lambda a, b: (_scaled(a, a, None), _scaled(b, a, None))
                ),
                "You have a mean for each time step. Average over time as well.": (
                    lambda a, b: (_scaled(a, a, 0), _scaled(b, a, 0))
                ),
                "You scaled each window by itself, which erases the direction of gravity.": (
                    lambda a, b: (_scaled(a, a, 2), _scaled(b, b, 2))
                ),
                "You divided by the variance, not the standard deviation.": (
                    lambda a, b: (_scaled(a, a, power=2), _scaled(b, a, power=2))
                ),
            },
        ),
        Computation(
            id="recall",
            cases=_predictions,
            right=lambda true, pred, name: np.mean(pred[true == name] == name),
            returns="one number from 0 to 1",
            example=(["sit", "sit", "sit", "walk"], ["sit", "walk", "walk", "sit"], "sit"),
            hints=(
                "Keep only the windows whose true label is `activity`.",
                "`y_true == activity` is a mask, and the mean of an array of booleans is the "
                "share that are true.",
            ),
            mistakes={
                "You selected windows by the prediction, which gives precision. Select them by "
                "the truth.": lambda true, pred, name: np.mean(true[pred == name] == name),
                "That is the accuracy over all activities.": lambda t, p, name: np.mean(t == p),
                "You divided by all windows. Divide by those of this activity.": (
                    lambda true, pred, name: np.mean((true == name) & (pred == name))
                ),
                "Return a share from 0 to 1, not a percentage.": (
                    lambda true, pred, name: 100 * np.mean(pred[true == name] == name)
                ),
            },
        ),
    ),
    guesses={
        "accuracy": Guess(
            "The network trains for a few seconds, then meets people it has never seen. What "
            "share of their windows will it label correctly?"
        )
    },
    quiz=(
        Question(
            "A phone lies still on a table. How much acceleration does it report?",
            ("About 1 g", "It feels gravity, which is how a model can tell postures apart."),
            {
                "About 0 g": "That is true of the gyroscope. The accelerometer also feels gravity.",
                "It depends on the sampling rate": "The rate sets how often it reports, not what.",
            },
        ),
        Question(
            "You halve the step and get twice as many windows. What have you gained?",
            ("More views of the same samples", "The people and the minutes are the same."),
            {
                "Twice as much evidence": "Each new window is made of samples that you had.",
                "Twice the sampling rate": "The step moves the window. The sensor is unchanged.",
            },
        ),
        Question(
            "After correct normalisation, a test channel has mean 0.3. What should you do?",
            ("Keep it as it is", "New people differ, and the model has to face that in use too."),
            {
                "Subtract the test mean": "That uses test data that a deployed model lacks.",
                "Look for the bug": "Only the training set is certain to come out at 0.",
            },
        ),
    ),
)
