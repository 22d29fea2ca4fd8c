"""Get through a list of fits: from the cache where possible, in parallel where it pays."""

import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pickle import PicklingError
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky import get_reusable_executor
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone

from harlab import _cache
from harlab._cache import digest
from harlab._resources import workers
from harlab.experiments._cluster import on_cluster
from harlab.experiments._fingerprint import fingerprint, shared_state
from harlab.experiments._fit import (
    WEIGHTS,
    Arrays,
    Inputs,
    can_restore,
    fit_and_predict,
    restore,
    weights_of,
)
from harlab.experiments._progress import mention_the_cache, progress
from harlab.splits import Split

_FEWEST_FITS_FOR_WORKERS = 6  # starting them costs about as much as three fits
_OTHER_VERSIONS = (
    "A worker has other versions of Python, harlab or its libraries, so its fits are being "
    "repeated here. Give the workers the same environment as this process."
)


@dataclass
class Run:
    """One model on one split. `sweep` fills in the rest."""

    split: Split
    name: str
    seed: int | None
    model: BaseEstimator  # unfitted
    code: str | None = None  # the fingerprint of the model
    own_code: bool = False  # whether the model holds anything but the libraries' code
    key: str | None = None  # None if the fit must not be stored
    arrays: Arrays = field(default_factory=dict)
    fitted: BaseEstimator | None = None


def sweep(
    runs: list[Run],
    inputs: Inputs,
    *,
    keep_models: bool,
    cache: bool,
    n_jobs: int | None,
    scheduler: str | None,
    figure: bool,
) -> int:
    """Complete every run, and return how many came from the cache."""
    shared = _digest_of_inputs(inputs) if cache else None
    codes = {seed: _identify(model) for seed, model in {r.seed: r.model for r in runs}.items()}
    done, todo = list[Run](), list[Run]()
    for run in runs:
        run.code, run.own_code = codes[run.seed]
        if shared and run.code:
            run.key = digest(shared, run.code, run.split.train, run.split.val, run.split.test)
            run.arrays = _cache.read(run.key, skip=() if keep_models else (WEIGHTS,)) or {}
            run.fitted = restore(run.model, run.arrays)
        is_complete = run.fitted is not None if keep_models else run.arrays
        (done if is_complete else todo).append(run)
    if done:
        mention_the_cache()
    if not todo:
        return len(done)

    scores = [_accuracy(run, inputs.y) for run in done]
    with (
        progress(len(runs), "fit", scores, figure=figure) as finished,
        on_cluster(scheduler, inputs.arrays) if scheduler else nullcontext(),
    ):
        n_jobs = -1 if scheduler else _local_jobs(todo, inputs.X.nbytes, n_jobs)
        for run in _execute(todo, inputs, keep_models, n_jobs, bool(scheduler)):
            if run.key:  # at once, so that an interrupted sweep resumes here
                _cache.write(run.key, run.arrays)
            finished(_accuracy(run, inputs.y))
    _cache.prune()
    return len(done)


def _accuracy(run: Run, y: np.ndarray) -> float:
    """As in `Result.runs`: on the known activities, as if the model never abstained."""
    truth, answers = y[run.split.test], run.arrays.get("y_closed", run.arrays["y_pred"])
    correct = (truth == answers)[~np.isin(truth, run.split.unknown)]
    return float(correct.mean()) if len(correct) else np.nan


def _identify(model: BaseEstimator) -> tuple[str | None, bool]:
    """The model's fingerprint, and whether it holds a user's own code."""
    from_libraries = fingerprint(model, own_code=False)
    return from_libraries or fingerprint(model), from_libraries is None


def _digest_of_inputs(inputs: Inputs) -> str | None:
    """A digest of all that the fits share. None if a parameter has no fingerprint."""
    if not inputs.params:
        return digest(*inputs.arrays)
    code = fingerprint(inputs.params, own_code=False)
    return digest(*inputs.arrays, code, get_config()["enable_metadata_routing"]) if code else None


def _local_jobs(todo: list[Run], n_bytes: int, n_jobs: int | None) -> int:
    own_code = any(run.own_code for run in todo)
    if n_jobs is None:
        # A user's code may depend on this process's state, so it stays here.
        parallel = not own_code and len(todo) >= _FEWEST_FITS_FOR_WORKERS
        n_jobs = workers(len(todo), n_bytes) if parallel else 1
    n_jobs = min(effective_n_jobs(n_jobs), len(todo))
    if n_jobs > 1 and own_code:
        # Workers outlive a sweep, and could hold an older version of the user's module.
        get_reusable_executor(reuse=True).shutdown()
    return n_jobs


def _execute(
    todo: list[Run], inputs: Inputs, keep_models: bool, n_jobs: int, remote: bool
) -> Iterator[Run]:
    """Fit each run, and yield it as soon as it is complete."""
    config = get_config()  # a worker has its own settings of scikit-learn

    def task(index: int) -> tuple[Any, ...]:
        split = todo[index].split
        positions = Split(split.name, train=split.train, val=split.val, test=split.test)
        run = replace(todo[index], split=positions, arrays={})
        return index, run, keep_models, config, inputs.params, *inputs.arrays

    waiting = "all" if remote else "2 * n_jobs"
    pool = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, pre_dispatch=waiting)
    try:
        for index, done in pool(delayed(_fit_one)(*task(i)) for i in range(len(todo))):
            run = todo[index]
            unrepeatable = run.own_code and done.code is None
            if done.code != run.code and not unrepeatable:  # the worker has loaded other code
                if remote:
                    warnings.warn(_OTHER_VERSIONS, stacklevel=1)
                _, done = _fit_one(*task(index))
            run.arrays, run.fitted = done.arrays, done.fitted
            if done.code != run.code:  # it changed a global, or used a shared generator
                run.key = None
            yield run
    except BrokenExecutor as error:
        raise ChildProcessError(
            "A process died during a fit, most likely for lack of memory. Finished fits are in "
            "the cache: run it again, with n_jobs=1 if it happens twice."
        ) from error
    except PicklingError as error:
        if "OSError" not in str(error.__cause__):  # loky passes on the cause as text
            raise
        raise OSError(
            "There is no room on disk to share the data between processes. Free some space, or "
            "pass n_jobs=1."
        ) from error


def _fit_one(
    index: int,
    run: Run,
    keep_models: bool,
    config: dict[str, object],
    params: Mapping[str, object],
    *shared: np.ndarray,  # one by one, so that Dask sees which it has sent already
) -> tuple[int, Run]:
    """Fit one run. Its `code` becomes that of what really ran, or None if it cannot be repeated."""
    inputs, before = Inputs(params, *shared), shared_state(run.model)
    model = clone(run.model)
    with config_context(**config):
        run.arrays = fit_and_predict(model, inputs, run.split)
    if run.key:
        weights = weights_of(model)
        if not run.own_code or can_restore(model, weights, inputs.X[run.split.test[:64]]):
            run.arrays |= weights
    run.code = None if run.own_code and shared_state(run.model) != before else before[0]
    run.fitted = model if keep_models else None
    return index, run
