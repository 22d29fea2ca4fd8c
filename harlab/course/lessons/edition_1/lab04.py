"""Lab 04: cross-device failure."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harlab import metrics
from harlab.course._exercise import Answer, Computation, Personal, Variant
from harlab.course._lesson import Guess, Lesson, Question

Array = np.ndarray


def _predictions(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for extra in ([], ["run"]):  # the second predicts a class that is never true
        y_true = rng.permutation(np.repeat(["sit", "stand", "walk"], [15, 45, 140]))
        guesses = rng.choice(["sit", "walk", *extra], 200)
        yield y_true, np.where(rng.random(200) < 0.6, y_true, guesses)


def _f1s(y_true: Array, y_pred: Array, classes: Array) -> list[float]:
    pairs = [(y_true == name, y_pred == name) for name in classes]
    return [2 * (true & said).sum() / (true.sum() + said.sum()) for true, said in pairs]


def _weighted_f1(y_true: Array, y_pred: Array) -> float:
    classes, sizes = np.unique(y_true, return_counts=True)
    return float(np.average(_f1s(y_true, y_pred, classes), weights=sizes))


def _turned(X: Array, degrees: float, sensors: tuple[int, ...] = (0, 3)) -> Array:
    X = X.copy()
    for x in sensors:
        plane = (X[:, x] + 1j * X[:, x + 1]) * np.exp(1j * np.radians(degrees))
        X[:, x], X[:, x + 1] = plane.real, plane.imag
    return X


def _turned_in_place(X: Array, degrees: float) -> Array:
    """The new y is computed from the new x."""
    out, angle = _turned(X, degrees), np.radians(degrees)
    out[:, [1, 4]] = np.sin(angle) * out[:, [0, 3]] + np.cos(angle) * X[:, [1, 4]]
    return out


def _signs(*signs: int) -> Any:
    return lambda X: X * np.array(signs)[:, None]


def _own_numbers(rng: np.random.RandomState) -> Variant:
    home = complex(*rng.uniform(0.4, 0.7, 2).round(3))
    away = complex(*(rng.uniform(0.2, 0.9, 2) * [1, rng.choice([-1, 1])]).round(3))
    return Variant(
        "Two still devices feel the same gravity, and read `home` and `away` along their x and y "
        "axes. The away device is turned about z, as in exercise 2, and has another gain. Give "
        "`[the angle in degrees from -180 to 180, the gain]` that take `home` to `away`.",
        {"home": [home.real, home.imag], "away": [away.real, away.imag]},
        [round(float(np.angle(away / home, deg=True)), 4), round(abs(away / home), 4)],
    )


LESSON = Lesson(
    id="04",
    title="Cross-device failure",
    question="It works on your device. Will it work on your customer's?",
    headline="phone_watch",
    personal=Personal("my_device", _own_numbers),
    reported="Accuracy on the away device, for your own draw of people",
    exercises=(
        Computation(
            id="macro_f1",
            cases=_predictions,
            right=metrics.macro_f1,
            returns="one number from 0 to 1",
            example=(["sit", "sit", "sit", "walk"], ["sit", "sit", "walk", "walk"]),
            hints=(
                "Loop over `np.unique(y_true)`. For each activity make two masks: where it is "
                "true, and where it is predicted.",
                "The hits are where both masks hold: `(true & predicted).sum()`.",
            ),
            mistakes={
                "That is accuracy, in which common activities count for more.": metrics.accuracy,
                "You weighted the activities by their size. Each counts once.": _weighted_f1,
                "You included an activity that is only ever predicted. Average over those in "
                "`y_true`.": lambda t, p: np.mean(_f1s(t, p, np.union1d(t, p))),
                "That is the mean recall. F1 also counts false alarms.": (
                    lambda t, p: metrics.by_group(t, p, t)["accuracy"].mean()
                ),
                "A perfect prediction should give 1. Have you left out the factor 2?": (
                    lambda t, p: metrics.macro_f1(t, p) / 2
                ),
            },
        ),
        Computation(
            id="rotate_about_z",
            cases=lambda rng: [(rng.normal(size=(3, 6, 8)), d) for d in (90, rng.uniform(10, 80))],
            right=_turned,
            returns="an array of the same shape as `X`",
            example=([[[1.0], [2.0], [3.0], [4.0], [5.0], [6.0]]], 90),
            hints=(
                "Start from `out = X.copy()`, read from `X`, and write to `out`. NumPy's sine and "
                "cosine want `np.radians(degrees)`.",
                "The accelerometer's x and y are `X[:, 0]` and `X[:, 1]`. The gyroscope's are "
                "`X[:, 3]` and `X[:, 4]`.",
            ),
            mistakes={
                "The gyroscope is in the same case as the accelerometer. Turn it too.": (
                    lambda X, degrees: _turned(X, degrees, sensors=(0,))
                ),
                "You turn the wrong way. At 90 degrees, x should become y.": (
                    lambda X, degrees: _turned(X, -degrees)
                ),
                "`np.sin` and `np.cos` take radians, not degrees.": (
                    lambda X, degrees: _turned(X, np.degrees(degrees))
                ),
                "Your new y uses the new x. Compute both from the old values.": _turned_in_place,
            },
        ),
        Computation(
            id="mirror_wrist",
            cases=lambda rng: [(rng.normal(size=(3, 6, 8)),)],
            right=_signs(-1, 1, 1, 1, -1, -1),
            returns="an array of the same shape as `X`",
            hints=(
                "Every channel is either kept or negated, so you need six signs.",
                "The x axis points into the mirror. A wheel whose axle points into the mirror "
                "spins about x. Does its reflection spin the same way?",
                "Give the signs the shape (6, 1), and multiply.",
            ),
            mistakes={
                "The accelerometer is right. But a mirror changes spins too.": (
                    _signs(-1, 1, 1, 1, 1, 1)
                ),
                "You treat spin like acceleration. A spin about the mirrored axis is the one that "
                "stays the same.": _signs(-1, 1, 1, -1, 1, 1),
                "The spins are right. But acceleration along x changes sign too.": (
                    _signs(1, 1, 1, 1, -1, -1)
                ),
                "You reverse all three spins. Think of the pen that points at the mirror.": (
                    _signs(-1, 1, 1, -1, -1, -1)
                ),
                "You reversed time. A mirror changes signs, and not the order of the samples.": (
                    lambda X: X[:, :, ::-1]
                ),
                "You negated everything. This mirror reverses only the x direction.": np.negative,
            },
        ),
        Answer(
            id="what_it_shows",
            right="d",
            hints=(
                "List everything that differs between the phone's and the watch's recordings.",
                "When two things change together, which of them gets the blame?",
            ),
            mistakes={
                "The position changed too, so the hardware may be blameless.": "a",
                "The hardware changed too. Simulation hints at that, but this test cannot.": "b",
                "The same people were tested on both devices, so they are not the cause.": "c",
            },
        ),
    ),
    guesses={
        "across": Guess("What macro-F1 will a model get on the other device?"),
        "fault": Guess(
            "Which of these faults will cost the most accuracy?",
            options=(
                "sampling at 20 Hz",
                "gain 4% too high",
                "bias of 0.05 g",
                "noise of 0.05",
                "clipping at 2 g",
                "mounted 30° askew",
            ),
        ),
        "fix": Guess(
            "Which fix that needs no labels from the new device will do best on it?",
            options=("mirror", "align gravity", "rotation augmentation"),
        ),
        "drift": Guess(
            "Which activity will be recognised least often in the other study?",
            options=("walking", "upstairs", "downstairs", "sitting", "standing", "laying"),
        ),
    },
    quiz=(
        Question(
            "A phone and a watch record each person at once. You hold out the watch. Is that all?",
            ("No: hold out people too", "Or the model has seen these very movements."),
            {
                "Yes: no samples are shared": "The samples differ, but the movements are the same.",
                "No: shuffle the windows too": "Shuffling would put watch windows in training.",
            },
        ),
        Question(
            "Training on all possible rotations makes a model ignore the mounting. What is lost?",
            ("The direction of gravity", "Which is what tells still postures apart."),
            {
                "The rhythm of the movement": "Turning a signal does not change its timing.",
                "Nothing": "Think of lying down and standing still, once up is unknown.",
            },
        ),
        Question(
            "Two studies both have a label called standing. What may you assume?",
            ("Little, until you compare the signals", "Mounting and instructions shape a label."),
            {
                "That the signals will match": "The same posture can tilt a sensor differently.",
                "That one study mislabelled it": "Both can be right by their own definitions.",
            },
        ),
    ),
)
