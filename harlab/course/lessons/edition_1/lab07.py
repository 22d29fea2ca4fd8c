"""Lab 07: training for shift."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harlab.course._exercise import Answer, Computation, Personal, Variant
from harlab.course._lesson import Guess, Lesson, Question

Array = np.ndarray


def softmax(values: Array, axis: int | None = None) -> Array:
    import scipy.special  # not at the top, because it would slow the start of the lab

    return scipy.special.softmax(values, axis=axis)


def _steps(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for n, eta in [(2, 1.0), (4, 0.3)]:
        yield rng.dirichlet(np.ones(n)), rng.uniform(0.1, 2.5, n), eta


def _features(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for d in (2, 5):
        yield rng.normal(size=(8, d)), 1 + 2 * rng.normal(size=(8, d))


def _coral(A: Array, B: Array, over: Any = np.mean, means: int = 1, ddof: int = 1) -> float:
    covariances = np.cov(A.T, ddof=ddof) - np.cov(B.T, ddof=ddof)
    return means * over((A.mean(axis=0) - B.mean(axis=0)) ** 2) + over(covariances**2)


def _own_numbers(rng: np.random.RandomState) -> Variant:
    losses, eta = rng.uniform(0.2, 2.0, (4, 3)).round(2), round(rng.uniform(0.3, 0.9), 2)
    return Variant(
        "GroupDRO starts with equal weights on three groups, and takes four steps. Each row of "
        "`losses` holds one step's losses. Give the list of the three weights after the last step.",
        {"losses": losses.tolist(), "eta": eta},
        softmax(eta * losses.sum(axis=0)).round(4).tolist(),
    )


LESSON = Lesson(
    id="07",
    title="Training for shift",
    question="Does any of the published cures work for you?",
    headline="phone_watch",
    personal=Personal("my_weights", _own_numbers, shares=True),
    reported="GroupDRO's worst group, for your own draw of people",
    exercises=(
        Computation(
            id="accuracy_under",
            cases=lambda rng: [(rng.uniform(0.4, 1, n), rng.integers(1, 900, n)) for n in (2, 4)],
            right=lambda accuracies, users: np.average(accuracies, weights=users),
            returns="one number from 0 to 1",
            example=([0.5, 0.9], [10, 30]),
            hints=(
                "A group with twice the users counts twice.",
                "Multiply each accuracy by its group's share of all the users, and add up.",
            ),
            mistakes={
                "That counts each group once, whatever its size.": lambda a, users: a.mean(),
                "You divide by the number of groups. Divide by the number of users.": (
                    lambda a, users: (a * users).mean()
                ),
                "`users` holds counts, not shares. Divide by their sum.": lambda a, users: (
                    a @ users
                ),
            },
        ),
        Computation(
            id="dro_weights",
            cases=_steps,
            right=lambda q, losses, eta: softmax(np.log(q) + eta * losses),
            returns="an array with one weight a group",
            example=([0.25, 0.75], [2.0, 0.0], 0.5),
            hints=(
                "`np.exp(eta * losses)` gives every group's factor at once.",
                "Multiply `q` by those factors, and then divide by the sum of the result.",
            ),
            mistakes={
                "The new weights must add up to 1. Divide them by their own sum.": (
                    lambda q, losses, eta: q * np.exp(eta * losses)
                ),
                "You start afresh each step. The old weights `q` carry over.": (
                    lambda q, losses, eta: softmax(eta * losses)
                ),
                "Your weight goes to the easiest group. A high loss should raise it.": (
                    lambda q, losses, eta: softmax(np.log(q) - eta * losses)
                ),
                "You have left out `eta`.": lambda q, losses, eta: softmax(np.log(q) + losses),
            },
        ),
        Computation(
            id="coral_distance",
            cases=_features,
            right=_coral,
            returns="one number",
            example=([[0.0, 0.0], [2.0, 0.0]], [[0.0, 1.0], [0.0, 3.0]]),
            hints=(
                "`A.mean(axis=0)` has d entries, and the covariance has d times d.",
                "So each term is the mean of an array of squared differences.",
            ),
            mistakes={
                "Divide the first sum by d, and the second by d squared.": lambda A, B: _coral(
                    A, B, over=np.sum
                ),
                "That is the covariance between windows. Pass `rowvar=False`.": lambda A, B: (
                    ((A.mean(0) - B.mean(0)) ** 2).mean() + _coral(A.T, B.T, means=0)
                ),
                "You divide by the number of windows. d is the number of features.": lambda A, B: (
                    _coral(A, B, over=lambda squares: squares.sum() / len(A) ** squares.ndim)
                ),
                "That is the covariances' part. Add the means' part.": lambda A, B: _coral(
                    A, B, means=0
                ),
                "Your covariance divides by n. Use `np.cov`, which divides by n - 1.": (
                    lambda A, B: _coral(A, B, ddof=0)
                ),
            },
        ),
        Answer(
            id="fair_comparison",
            right="c",
            hints=(
                "In each set-up, what else could explain the win?",
                "Look for equal tuning, equal compute, and a test that chose nothing.",
            ),
            mistakes={
                "Equal peeking is still peeking, and it flatters the more erratic method "
                "more.": "a",
                "Then the tuning may have won, and not the method.": "b",
                "Then the longer training may have won, and not the method.": "d",
            },
        ),
    ),
    guesses={
        "rarest": Guess(
            "Will the rarest group in training be the worst in the test?", options=("yes", "no")
        ),
        "winner": Guess(
            "Which will have the best average on the test people?",
            options=("plain", "balanced", "GroupDRO", "CORAL", "DIVERSIFY", "augmented"),
        ),
        "latent": Guess(
            "What will the latent domains follow most closely?",
            options=("the subject", "our groups", "the activity"),
        ),
    },
    quiz=(
        Question(
            "A tenth of your training data is from left wrists, and half your customers use the "
            "left. What is that?",
            ("Subpopulation shift", "The same groups, in other proportions."),
            {
                "Domain generalisation": "That would be a group with no training data at all.",
                "A leak": "Nothing here says that training and test share people or samples.",
            },
        ),
        Question(
            "One small group has wrong labels. What does GroupDRO do?",
            ("Gives it ever more weight", "It cannot tell a hard group from a mislabelled one."),
            {
                "Learns to ignore it": "A high loss raises a group's weight.",
                "Treats it like the others": "Only when eta is 0.",
            },
        ),
        Question(
            "A method gains 1 point, with a 95% interval from -2 to +4. What do you report?",
            ("That this test cannot tell", "It fits a small harm and a useful gain alike."),
            {
                "That it helps": "Zero is well inside the interval.",
                "That it makes no difference": "A gain of 4 points is inside the interval too.",
            },
        ),
    ),
)
