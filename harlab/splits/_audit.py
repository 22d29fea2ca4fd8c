"""Check a split for what its sides have in common."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harlab._validate import listing
from harlab.data._windows import Windows, column, distinct
from harlab.splits._overlap import audit_arrays, describe_overlap
from harlab.splits._split import split_of


@dataclass(frozen=True, repr=False)
class Report:
    """What an audit found, in plain words."""

    findings: list[str]

    @property
    def _kinds(self) -> set[str]:
        """What is shared: subjects, samples, movements."""
        return {finding.partition(":")[0].removeprefix("Shared ") for finding in self.findings}

    @property
    def clean(self) -> bool:
        return not self.findings

    def __repr__(self) -> str:
        return "\n".join(self.findings) or "Clean: the sides share no subject and no sample."


def audit(data: Windows, split: Any) -> Report:
    """Look for people, samples and movements that are on more than one side of a split.

    Training, validation and test are compared in pairs. Samples are traced through
    ``recording`` and ``start`` where the data has them, and through the signal in any case.
    Movements that two devices recorded at once are traced through ``take``.

    Examples
    --------
    >>> import harlab
    >>> data = harlab.load("watch")
    >>> audit(data, harlab.splits.hold_out(data, "subject")).clean
    True
    >>> audit(data, harlab.splits.random_windows(data))
    Shared subjects: 10 of 10 test subjects are also in training (1, 2, 3, ...).
    Shared samples: ... of 1,082 test windows (...%) overlap a training window.
    """
    subjects = column(data, "subject")
    split = split_of(data, split)
    sides = {"training": split.train, "validation": split.val, "test": split.test}
    findings = []
    for role, other in [("test", "training"), ("validation", "training"), ("test", "validation")]:
        held, seen = sides[role], sides[other]
        if not len(held) or not len(seen):
            continue
        people = set(subjects[held].tolist())
        if shared := people & set(subjects[seen].tolist()):
            findings.append(
                f"Shared subjects: {len(shared)} of {len(people)} {role} subjects are also in "
                f"{other} ({listing(distinct(list(shared)))})."
            )
        leaked = np.isin(held, seen) | audit_arrays(data.X[seen], data.X[held]).leaked
        if {"recording", "start"} <= set(data.meta):
            leaked |= _overlap_by_position(data, seen, held)
        if leaked.any():
            findings.append(describe_overlap(leaked, role, other))
        if "take" in data.meta and (twins := _recorded_at_once(data, seen, held)).any():
            findings.append(
                f"Shared movements: {twins.sum():,} of {len(held):,} {role} windows show a "
                f"movement that is also in {other}, recorded at once by another device or filed "
                "in another data set. Hold out the people too: leave_one_out(..., also='subject')."
            )
    return Report(findings)


def _recorded_at_once(data: Windows, seen: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Mark the held windows whose take is on the other side as another sensor recorded it."""
    naming = [name for name in ("device", "unit", "position") if name in data.meta]
    naming += [name for name in ["dataset" if naming else "recording"] if name in data.meta]
    # Takes may be numbered from 1 for each person. Only a take that several data sets have is the
    # same under other people's names, since combine renames them.
    meta = data.meta
    sets = meta.groupby("take")["dataset"].transform("nunique") if "dataset" in meta else 1
    owner = meta["subject"].astype(str).mask(np.broadcast_to(sets > 1, len(meta)), "")
    take = meta.groupby([owner, "take"], sort=False).ngroup().fillna(-1).to_numpy(dtype=int)
    if not naming:
        return np.isin(take[held], take[seen]) & (take[held] >= 0)
    stream = data.meta.groupby(["take", *naming, "subject"], dropna=False).ngroup().to_numpy()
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
