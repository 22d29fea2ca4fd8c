"""Lab 08: adapting at test time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harlab.course._exercise import Answer, Computation, Personal, Variant
from harlab.course._lesson import Guess, Lesson, Question

Array = np.ndarray


def _batches(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    yield (rng.normal(size=(40, 3, 50)) * [[1], [3], [5]] + 2 * rng.normal(size=(40, 3, 1)),)


def _standard(h: Array, axis: Any) -> Array:
    return (h - h.mean(axis=axis, keepdims=True)) / h.std(axis=axis, keepdims=True)


def _entropies(logits: Array, axis: int = 1) -> Array:
    from scipy.special import entr, softmax

    return entr(softmax(logits, axis=axis)).sum(axis=1)


def _supports(rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for n, keep in [(9, 3), (12, 5), (2, 4)]:
        yield rng.normal(size=(n, 4)) * rng.uniform(0.2, 5, (n, 1)), rng.uniform(0, 2, n), keep


def _unit(z: Array) -> Array:
    return z / np.linalg.norm(z, axis=-1, keepdims=True)


def _prototype(features: Array, entropies: Array, keep: int | None) -> Array:
    return _unit(_unit(features[entropies.argsort()[:keep]]).sum(axis=0))


def _own_numbers(rng: np.random.RandomState) -> Variant:
    readings = (rng.uniform(-1, 1, 12) + np.repeat([0, 3], 6)).round(2)
    mean, variance = round(rng.uniform(0.5, 2.5), 2), round(rng.uniform(1, 4), 2)
    batch = readings[-4:]
    mixed = (batch[-1] - (mean + batch.mean()) / 2) / np.sqrt((variance + batch.var()) / 2)
    return Variant(
        "One channel's `readings` arrive in batches of four. Normalise the last reading in three "
        "ways, with variances that divide by n. Give `[by its own batch, by all the readings, by "
        "an equal mix of its batch's mean and variance with training's]`.",
        {"readings": readings.tolist(), "training_mean": mean, "training_variance": variance},
        np.round([_standard(batch, 0)[-1], _standard(readings, 0)[-1], mixed], 4).tolist(),
    )


LESSON = Lesson(
    id="08",
    title="Adapting at test time",
    question="Can a shipped model mend itself, without labels?",
    headline="uci_har",
    personal=Personal("my_stream", _own_numbers),
    reported="Accuracy with your own stream and draw of people",
    exercises=(
        Computation(
            id="normalise_batch",
            cases=_batches,
            right=lambda h: _standard(h, (0, 2)),
            returns="an array of the same shape as `h`",
            tolerance=0.003,  # room for an epsilon, or a divisor of n - 1
            example=([[[0.0], [10.0]], [[4.0], [30.0]]],),
            hints=(
                "You need one mean and one deviation for each channel, so average over the other "
                "two axes.",
                "Pass `axis=(0, 2), keepdims=True` to both `mean` and `std`.",
            ),
            mistakes={
                "You normalise each window by itself. Average over the windows too.": lambda h: (
                    _standard(h, 2)
                ),
                "You normalise each time step by itself. Average over time too.": lambda h: (
                    _standard(h, 0)
                ),
                "You divide by the variance. Divide by its square root.": lambda h: (
                    _standard(h, (0, 2)) / h.std(axis=(0, 2), keepdims=True)
                ),
                "You use one mean for all channels. Each needs its own.": lambda h: _standard(
                    h, None
                ),
            },
        ),
        Computation(
            id="entropy_loss",
            cases=lambda rng: [(2 * rng.normal(size=shape),) for shape in [(5, 3), (8, 6)]],
            right=lambda logits: _entropies(logits).mean(),
            returns="one number",
            example=([[0.0, 0.0], [2.0, 2.0]],),
            hints=(
                "First the softmax: `np.exp(logits)`, with each row divided by its own sum "
                "(`axis=1, keepdims=True`).",
                "Sum `p * np.log(p)` over the classes, negate it, and take the mean over the "
                "windows.",
            ),
            mistakes={
                "Entropy is never negative. Mind the minus sign.": lambda logits: (
                    -_entropies(logits).mean()
                ),
                "You summed over the windows. Take their mean.": lambda logits: _entropies(
                    logits
                ).sum(),
                "You averaged over the classes too. Sum over those.": lambda logits: (
                    _entropies(logits).mean() / logits.shape[1]
                ),
                "Your softmax runs down the windows. It should run across the classes.": (
                    lambda logits: _entropies(logits, axis=0).mean()
                ),
                "Logits can be negative. Turn them into probabilities first.": lambda logits: (
                    -(logits * np.log(logits)).sum(axis=1).mean()
                ),
                "Use the natural logarithm, `np.log`.": lambda logits: (
                    _entropies(logits).mean() / np.log(2)
                ),
            },
        ),
        Computation(
            id="prototype",
            cases=_supports,
            right=_prototype,
            returns="an array with one entry a feature",
            example=([[5.0, 5.0], [3.0, 0.0], [0.0, 1.0]], [0.9, 0.1, 0.2], 2),
            hints=(
                "`np.argsort(entropies)[:keep]` gives the rows to keep.",
                "`np.linalg.norm(rows, axis=1, keepdims=True)` gives each row's length.",
            ),
            mistakes={
                "You keep the least sure windows. Low entropy means sure.": lambda z, h, keep: (
                    _prototype(z, -h, keep)
                ),
                "The mean of directions is shorter than 1. Scale it to length 1.": (
                    lambda z, h, keep: _unit(z[h.argsort()[:keep]]).mean(axis=0)
                ),
                "You use every window. Keep only the surest.": lambda z, h, keep: _prototype(
                    z, h, None
                ),
                "Scale each window to length 1 first, or the longest decides.": lambda z, h, keep: (
                    _unit(z[h.argsort()[:keep]].sum(axis=0))
                ),
                "Scale the sum to length 1 too, or a class with more windows wins.": (
                    lambda z, h, keep: _unit(z[h.argsort()[:keep]]).sum(axis=0)
                ),
            },
        ),
        Answer(
            id="stream_for_a_watch",
            right="b",
            hints=(
                "How many windows does one person produce in a minute?",
                "What can the watch have seen, at the moment when it must answer?",
            ),
            mistakes={
                "A shuffled batch holds windows from the wearer's future.": "a",
                "Offline, the first answer has to wait for the last window.": "c",
                "The watch will never see other people's windows.": "d",
            },
        ),
    ),
    guesses={
        "shuffled": Guess("What accuracy will normalising by the test batch give?"),
        "sorted": Guess("What accuracy will it give on a class-sorted stream?"),
        "harmed": Guess("What share of the test people will Tent make worse?"),
    },
    quiz=(
        Question(
            "Why does per-batch normalisation fail on a class-sorted stream?",
            ("It subtracts the activity", "A batch of one activity has that activity as its mean."),
            {
                "It is given the labels": "The stream uses them to sort. The method sees none.",
                "It forgets earlier classes": "It remembers nothing between batches, in any order.",
            },
        ),
        Question(
            "Tent's entropy has fallen. What does that show?",
            ("The model is surer", "It may be surer of the wrong answer."),
            {
                "The model is more accurate": "Calling everything one class has no entropy at all.",
                "The shift has gone": "The windows are as they were.",
            },
        ),
        Question(
            "A paper reports only 'adaptation adds 15 points'. What do you ask first?",
            ("The order and the batch size", "Those alone turned our gain into a collapse."),
            {
                "The training seed": "Seeds move a score far less than the order did here.",
                "The number of parameters": (
                    "Our network was the same in the gain and the collapse."
                ),
            },
        ),
    ),
)
