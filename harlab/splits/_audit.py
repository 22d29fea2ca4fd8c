"""Check a split for what its sides have in common."""

import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from harlab._validate import as_signals, listing, whole_number
from harlab.data import DataWarning, Windows, column, distinct
from harlab.splits._copies import near_copies
from harlab.splits._overlap import overlapping
from harlab.splits._reports import Finding, OverlapReport, Report, shared_samples
from harlab.splits._split import SplitOrPair, split_of


def audit(data: Windows, split: SplitOrPair) -> Report:
    """Look for people, samples and movements that are on more than one side of a split.

    Training, validation and test are compared in pairs. Samples are traced through
    ``recording`` and ``start`` where the data has them, and always through the signal, as in
    `audit_arrays`. Movements that two devices recorded at once are traced through ``take``.

    Parameters
    ----------
    data : Windows
    split : Split, or a (train, test) pair

    Returns
    -------
    Report
        ``.clean`` is true if no leak was found. ``.findings`` has one sentence per leak. Each
        sentence also has the attributes ``kind``, ``side``, ``other``, ``shared`` and ``total``.

    Warns
    -----
    DataWarning
        If two sides have names that may be one person, such as ``Anna`` and ``anna``. The
        report's ``.doubts`` lists them too.

    Examples
    --------
    >>> import harlab
    >>> data = harlab.load("watch")
    >>> audit(data, harlab.splits.hold_out(data, "subject")).clean
    True
    >>> report = audit(data, harlab.splits.random_windows(data))
    >>> report
    Shared subjects: 10 of 10 test subjects are also in training (1, 2, 3, 4, 5, 6, 7, 8, 9, 10).
    Shared samples: 964 of 1,082 test windows (89%) overlap a training window.
    >>> [(finding.kind, finding.shared) for finding in report.findings]
    [('subjects', 10), ('samples', 964)]
    """
    subjects = column(data, "subject")
    split = split_of(data, split)
    rows = {"training": split.train, "validation": split.val, "test": split.test}
    leaks: list[Finding] = []
    doubts = []
    for side, other in [("test", "training"), ("validation", "training"), ("test", "validation")]:
        held, seen = rows[side], rows[other]
        if len(held) and len(seen):
            leaks += _leaks(data, held, seen, side, other)
            if alike := _similar_names(subjects[held], subjects[seen]):
                doubts.append(
                    f"These {side} and {other} subjects have almost the same name: "
                    f"{listing(alike)}. If they are one person, the split leaks: give that person "
                    "one name in data.meta, and make the split again."
                )
    for doubt in doubts:
        warnings.warn(doubt, DataWarning, stacklevel=2)
    return Report(leaks, doubts)


def audit_arrays(X_train: ArrayLike, X_test: ArrayLike, *, min_overlap: int = 8) -> OverlapReport:
    """Find the test windows that overlap a training window, without any metadata.

    It finds exact copies at any offset. It also finds most copies that were rounded, scaled or
    normalised, if they share 34 samples or a whole window. It misses copies that were rotated,
    filtered or resampled. It ignores stretches that are so still that they could match by chance.
    It cannot tell whether the same *people* are on both sides: `audit` can.

    Parameters
    ----------
    X_train, X_test : array of shape (windows, channels, time)
    min_overlap : int
        The fewest shared samples that count as an overlap.

    Returns
    -------
    OverlapReport
        ``.leaked`` is a mask over `X_test`. ``.partner`` gives, for each test window, a training
        window that it overlaps, or -1. ``.clean`` and ``.findings`` are as in `audit`.

    Examples
    --------
    >>> stream = np.random.default_rng(0).normal(size=(3, 400))
    >>> X_train = np.stack([stream[:, 0:100]])
    >>> X_test = np.stack([stream[:, 70:170], stream[:, 300:400], 1.01 * stream[:, 0:100]])
    >>> audit_arrays(X_train, X_test).leaked.tolist()
    [True, False, True]
    """
    train, test = as_signals(X_train, "X_train"), as_signals(X_test, "X_test")
    if train.shape[1:] != test.shape[1:]:
        raise ValueError(
            f"X_train has windows of shape {train.shape[1:]} and X_test {test.shape[1:]}. "
            "Both need the same (channels, time)."
        )
    shortest = min(whole_number(min_overlap, "min_overlap"), train.shape[2])
    if not len(train) or not len(test):
        return OverlapReport(np.full(len(test), -1), np.zeros(len(test), dtype=bool))
    partner = overlapping(train, test, shortest)
    rest = partner < 0
    partner[rest] = near_copies(train, test[rest], shortest)
    return OverlapReport(partner, rest & (partner >= 0))


def _leaks(
    data: Windows, held: np.ndarray, seen: np.ndarray, side: str, other: str
) -> Iterator[Finding]:
    """What the `held` windows, on `side`, share with the `seen` windows, on the `other` side."""
    subjects = column(data, "subject")
    people = pd.Series(distinct(subjects[held]))
    if (shared := people.isin(subjects[seen]).to_numpy()).any():
        words = f"subjects are also in {other} ({listing(people[shared])})."
        yield Finding.of("subjects", side, other, shared, words)

    by_metadata = np.isin(held, seen)
    if {"recording", "start"} <= set(data.meta):
        by_metadata |= _overlap_by_position(data, seen, held)
    by_signal = audit_arrays(data.X[seen], data.X[held])
    if (leaked := by_metadata | by_signal.leaked).any():
        yield shared_samples(side, other, leaked, (by_signal._changed & ~by_metadata).sum())

    if "take" in data.meta and (twins := _recorded_at_once(data, seen, held)).any():
        words = (
            f"windows show a movement that is also in {other}, recorded at once by another device "
            "or filed in another data set. Hold out the people too: "
            "leave_one_out(..., also='subject')."
        )
        yield Finding.of("movements", side, other, twins, words)


def _similar_names(held: np.ndarray, seen: np.ndarray) -> list[str]:
    """Pairs of names that differ only in case, spaces, type or the way a number is written."""

    def plain(name: Hashable) -> str:
        text = "".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
        return re.sub(r"(?<![\d.])0+(?=\d)", "", text).removesuffix(".0")  # S01 is S1, 1.0 is 1

    known = {plain(name): name for name in distinct(seen)}
    pairs = [(name, known.get(plain(name), name)) for name in distinct(held)]
    return [f"{ours!r} and {theirs!r}" for ours, theirs in pairs if ours != theirs]


def _recorded_at_once(data: Windows, seen: np.ndarray, held: np.ndarray) -> np.ndarray:
    """A mask of the held windows whose take is also on the other side, from another sensor."""
    meta = data.meta
    sensor = [name for name in ("device", "unit", "position") if name in meta]
    sensor += [name for name in ["dataset" if sensor else "recording"] if name in meta]
    # Takes may be numbered from 1 for each person. Only a take that several data sets have is the
    # same under other people's names, since combine renames them.
    owner = meta["subject"].astype(str)
    if "dataset" in meta:
        owner = owner.mask(meta.groupby("take")["dataset"].transform("nunique") > 1, "")
    take = meta.groupby([owner, "take"], sort=False).ngroup().fillna(-1).to_numpy(dtype=int)
    if not sensor:
        return np.isin(take[held], take[seen]) & (take[held] >= 0)
    stream = meta.groupby(["take", *sensor, "subject"], dropna=False).ngroup().to_numpy()
    streams_seen = pd.Series(stream[seen]).groupby(take[seen]).nunique()
    others = streams_seen.reindex(take[held], fill_value=0) - np.isin(stream[held], stream[seen])
    return (others.to_numpy() > 0) & (take[held] >= 0)


def _overlap_by_position(data: Windows, seen: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Lay the recordings end to end on one line, and find each held window's nearest seen one."""
    length = data.X.shape[2]
    # With the subject in the key, recordings may be numbered from 1 for each person.
    key = pd.MultiIndex.from_arrays([column(data, "subject"), column(data, "recording")])
    start = column(data, "start").astype(np.int64)
    place = key.factorize()[0] * (np.ptp(start) + length) + start
    taken = np.sort(place[seen])
    first_near = np.searchsorted(taken, place[held] - length, side="right")
    return first_near < np.searchsorted(taken, place[held] + length, side="left")
