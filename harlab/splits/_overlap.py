"""Find windows that overlap exactly, from the signal alone.

Two windows cut from one recording overlap when the end of one is the beginning of the other. So
for each possible length of overlap we hash every window's beginning and ending, and look for equal
hashes in a table. The time is linear in the data, where comparing all pairs would be quadratic.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

ENOUGH_BITS = 32  # a stretch that holds less information than this can match by chance
_BASE = np.uint64(0x9E3779B97F4A7C15)
_CHUNK = 256  # windows worked on at once: few enough to stay in the processor's cache


def overlapping(train: np.ndarray, test: np.ndarray, shortest: int) -> np.ndarray:
    """For each test window, a training window that shares `shortest` samples or more, or -1."""
    partner = np.full(len(test), -1)
    train_samples, test_samples = (in_chunks(_hash_samples, X).T.copy() for X in (train, test))
    least_at_start, least_at_end = in_chunks(_samples_that_must_match, test).T
    ends = zip(_hash_ends(train_samples), _hash_ends(test_samples), strict=True)
    for length, ((train_start, train_end), (test_start, test_end)) in enumerate(ends, start=1):
        if length < shortest:
            continue
        for known, sought, least in [
            (train_end, test_start, least_at_start),
            (train_start, test_end, least_at_end),
        ]:
            rows = np.flatnonzero((partner < 0) & (least <= length))
            partner[rows] = find(sought[rows], known)
    return partner


def find(sought: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each sought value, a position in `known` that has it, or -1."""
    codes, different = pd.factorize(np.concatenate([known, sought]))
    position = np.full(len(different), -1)
    position[codes[: len(known)]] = np.arange(len(known))
    return position[codes[len(known) :]]


def in_chunks(function: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    starts = range(0, len(arrays[0]), _CHUNK)
    return np.concatenate([function(*(a[i : i + _CHUNK] for a in arrays)) for i in starts])


def information(X: np.ndarray) -> np.ndarray:
    """Roughly how many bits each change from one sample to the next holds, over all channels.

    A change by one step of the sensor is one bit, and no change is none. So a coarse sensor at
    rest, padding and a saturated sensor hold few bits. A step is taken to be at least a sixteenth
    of the largest change, because the small ripples that a filter adds are no new information.
    """
    change = np.abs(np.diff(X))
    smallest = np.where(change > 0, change, np.inf).min(axis=2, keepdims=True, initial=np.inf)
    step = np.maximum(smallest, change.max(axis=2, keepdims=True, initial=0) / 16)
    return np.log2(1 + change / step).sum(axis=1)


def _samples_that_must_match(X: np.ndarray) -> np.ndarray:
    """How many samples must match at each window's start, and at its end, to rule out chance."""
    least = np.ones((len(X), 2), dtype=int)
    # If no sample of a window repeats, its sensor is so fine that any match rules out chance.
    repeats = (np.diff(np.sort(_hash_samples(X))) == 0).any(axis=1)
    bits = information(X[repeats])
    for side, from_that_side in enumerate([bits, bits[:, ::-1]]):
        least[repeats, side] = 2 + (from_that_side.cumsum(axis=1) < ENOUGH_BITS).sum(axis=1)
    return least


def _hash_samples(X: np.ndarray) -> np.ndarray:
    """One number per sample, made from all its channels."""
    hashes = np.zeros((len(X), X.shape[2]), dtype=np.uint64)
    for channel in (X + np.float32(0)).transpose(1, 0, 2):  # adding 0 turns -0.0 into 0.0
        hashes = (hashes + channel.view(np.uint32)) * _BASE
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _hash_ends(samples: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Hashes of every window's first and last sample, then of its first and last two, and so on.

    `samples` has one column per window. A hash is a polynomial in `_BASE`, modulo 2**64.
    """
    start = end = np.zeros(samples.shape[1], dtype=np.uint64)
    power = np.ones(1, dtype=np.uint64)
    for from_start, from_end in zip(samples, samples[::-1], strict=True):
        start, end = start * _BASE + from_start, end + from_end * power
        power = power * _BASE
        yield start, end
