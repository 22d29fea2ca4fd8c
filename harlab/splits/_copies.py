"""Find windows that were copied and then changed a little: rounded, scaled or normalised.

We look at how a signal bends, which is its second difference. In each channel of each window we
take a short stretch around the sharpest bend, and note where it bends up and where down. A copy
has the same pattern, even if it was cut at another place. So equal patterns give a few candidates
in linear time, and only those are compared number by number.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harlab.splits._overlap import ENOUGH_BITS, find, in_chunks, information

_STRETCH = 34  # samples, which give a pattern of 32 bends
_SHORTEST = 16  # shorter windows are too often alike by chance
_STRAIGHT = 0.0137  # as a share of the sharpest bend. No simple fraction, which a sensor could hit
_HISTORY = 6  # bends from which the next is predicted
_TOLERANCE = 0.25


def near_copies(train: np.ndarray, test: np.ndarray, shortest: int) -> np.ndarray:
    """For each test window, a training window that it copies over `shortest` samples, or -1."""
    partner, length = np.full(len(test), -1), test.shape[2]
    if length < _SHORTEST or not len(test):
        return partner
    width = min(_STRETCH, length)
    train_patterns, train_starts = in_chunks(_bend_patterns, train).T
    test_patterns, test_starts = in_chunks(_bend_patterns, test).T
    for channel in range(test.shape[1]):
        twin = find(test_patterns[channel], train_patterns[channel])
        here, there = test_starts[channel], train_starts[channel, twin]
        rows = np.flatnonzero(
            (partner < 0) & (twin >= 0) & (length - abs(here - there) >= shortest)
        )
        if len(rows):
            ours = sliding_window_view(test, width, axis=2)[rows, :, here[rows]]
            theirs = sliding_window_view(train, width, axis=2)[twin[rows], :, there[rows]]
            copied = rows[in_chunks(_is_copy, ours, theirs)]
            partner[copied] = twin[copied]
    return partner


def _bend_patterns(X: np.ndarray) -> np.ndarray:
    """For each window and channel: its pattern of bends as one number, and where that starts."""
    bends = np.diff(X, n=2)
    width = min(_STRETCH, X.shape[2]) - 2
    sharpest = np.abs(bends).argmax(axis=2, keepdims=True)
    start = np.clip(sharpest - width // 2, 0, bends.shape[2] - width)
    peak = np.take_along_axis(bends, sharpest, axis=2)
    stretch = np.take_along_axis(bends, start + np.arange(width), axis=2)
    pattern = (stretch * np.sign(peak) > _STRAIGHT * np.abs(peak)) @ 2 ** np.arange(width)
    return np.stack([pattern, start[:, :, 0]], axis=2)


def _is_copy(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Whether each stretch of `theirs` explains even the noise in the same stretch of `ours`.

    Two people can move alike, and two sine waves are always alike. So it is not enough that the
    stretches are close: they must be much closer than our own past can predict our next bend.
    """
    bends, their_bends = (np.diff(X.astype(float), n=2) for X in (ours, theirs))
    mismatch = _residuals(bends, their_bends[..., None]).mean(axis=2)
    history = sliding_window_view(bends[:, :, :-1], _HISTORY, axis=2)
    noise = np.median(_residuals(bends[:, :, _HISTORY:], history), axis=2)

    copied, varying = mismatch < _TOLERANCE * noise, bends.any(axis=2)
    informative = information(ours * copied[:, :, None]).sum(axis=1) >= ENOUGH_BITS
    return informative & (copied.sum(axis=1) > varying.sum(axis=1) / 2)


def _residuals(target: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """The absolute errors that a least-squares fit leaves, for many small fits at once."""
    basis = np.linalg.qr(predictors).Q
    fitted = np.einsum("...tk,...k->...t", basis, np.einsum("...tk,...t->...k", basis, target))
    return np.abs(target - fitted)
