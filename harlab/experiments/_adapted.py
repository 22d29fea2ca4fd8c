"""Replace each run's predictions by those of its model adapting to the test windows."""

import numpy as np
from sklearn.base import BaseEstimator

from harlab import _cache
from harlab.adapt import Stream
from harlab.adapt._session import network_of
from harlab.data._windows import Windows, column
from harlab.experiments._fingerprint import fingerprint, shared_state
from harlab.experiments._fit import as_activities
from harlab.experiments._progress import progress
from harlab.experiments._sweep import Run


def as_stream(adapt: BaseEstimator, model: BaseEstimator, data: Windows, groups: str) -> Stream:
    """Check everything that can be checked before the first fit."""
    stream = adapt if isinstance(adapt, Stream) else Stream(adapt, by=groups)
    stream._check()
    network_of(model)
    column(data, stream.by or "subject")
    return stream


def adapt_runs(runs: list[Run], stream: Stream, data: Windows) -> None:
    """Fits are cached apart from this, so every method starts from the same networks."""
    code, domains = fingerprint(stream), column(data, stream.by or "subject")
    for run in runs:
        key = _cache.digest(run.key, code, domains[run.split.test]) if run.key and code else None
        run.arrays = _cache.read(key) if key else None
        if run.arrays is None:
            before = shared_state([run.model, stream])
            table = stream.predict(run.fitted, data[run.split.test])
            labels = as_activities(table["y_pred"], run.fitted, data.y, len(table))
            run.arrays = {"y_pred": labels, "confidence": table["confidence"].to_numpy()}
            if key and shared_state([run.model, stream]) == before:
                _cache.write(key, run.arrays)
    _cache.prune()


def outcomes(model: BaseEstimator, data: Windows, streams: list[Stream]) -> np.ndarray:
    """One row per stream: whether each window is labelled correctly by a fitted model adapting."""
    key, code = None, fingerprint([model, *streams])
    if code:
        domains = [column(data, by) for by in dict.fromkeys(s.by for s in streams) if by]
        key = _cache.digest(code, data.X, data.y, *domains)
    if key and (known := _cache.read(key)):
        return known["correct"]
    before = shared_state([model, *streams])
    correct = np.empty((len(streams), len(data)), dtype=bool)
    with progress(len(streams), "stream") as bar:
        for row, stream in enumerate(streams):
            answers = stream.predict(model, data)["y_pred"]
            correct[row] = as_activities(answers, model, data.y, len(data)) == data.y
            bar.update()
    if key and shared_state([model, *streams]) == before:
        _cache.write(key, {"correct": correct})
        _cache.prune()
    return correct
