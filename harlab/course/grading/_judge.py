"""Judge one notebook's exercises with the instructor's tests."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from harlab.course._assignment import Assignment
from harlab.course._course import derive
from harlab.course._exercise import CHANGED_INPUT, USES_HARLAB, Exercise, Verdict, Wrong
from harlab.course._wording import raised
from harlab.course.grading._notebook import Notebook
from harlab.course.grading._program import Program
from harlab.course.grading._sandbox import Sandbox, Worker

_ROUNDS = 2  # sets of fresh inputs
_GARBLED = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)


def judge(
    notebook: Notebook, lab: Assignment, student: str | None, seed: str, sandbox: Sandbox
) -> dict[str, Verdict]:
    """A verdict an exercise. With `student` None, nobody knows which variant to mark."""
    exercises = {id: [own, lab.private_exercise(id)] for id, own in lab.exercises.items()}
    if lab.seed and student is not None:
        id = lab.lesson.personal.id
        exercises[id] = [lab.variant(student).exercise(id)]
    program, verdicts = Program(notebook.cells), {}
    for id, tests in exercises.items():
        seeds = [derive(seed, id, str(n)) for n in range(_ROUNDS)]
        tried = []
        for statements in program.attempts(id):
            tried.append(_attempt(id, statements, tests, seeds, sandbox))
            if tried[-1]:
                break
        if tried:
            verdicts[id] = tried[-1] or tried[0]
        elif error := program.syntax_error(id):
            verdicts[id] = Verdict("wrong", error)
        else:
            verdicts[id] = Verdict("not attempted")
    return verdicts


def _attempt(
    id: str, statements: list[str], tests: Sequence[Exercise], seeds: list[int], sandbox: Sandbox
) -> Verdict:
    try:
        with sandbox.run(id, statements) as (worker, reply):
            answer, problems = _decode(reply["value"]), reply["problems"]
            if answer is None and problems:
                raise Wrong(_explain(problems[-1], problems))
            if answer is _FUNCTION:
                answer = partial(_call, worker, problems)
            verdicts = (test.check(answer, seed) for test in tests for seed in seeds)
            return next((verdict for verdict in verdicts if not verdict), Verdict("correct"))
    except Wrong as reason:
        return Verdict("wrong", str(reason))
    except _GARBLED:
        return Verdict("wrong", "The answer is of a kind that cannot be checked.")


def _call(worker: Worker, problems: list[Any], /, *arguments: Any, **options: Any) -> Any:
    reply = worker.ask((arguments, options))
    if reply.get("error") == "NotImplementedError":
        raise NotImplementedError
    if "error" in reply:
        raise Wrong(_explain(reply, problems))
    if reply["changed"]:
        raise Wrong(CHANGED_INPUT)
    return _decode(reply["value"])


def _explain(failure: dict[str, Any], earlier: list[dict[str, Any]]) -> str:
    causes = [failure, *earlier] if failure["error"] == "NameError" else [failure]
    if any(str(cause["text"]).startswith("No module named 'harlab") for cause in causes):
        return USES_HARLAB
    return raised("code", failure["error"], failure["line"], str(failure["text"]))


_FUNCTION = object()


def _decode(value: Any) -> Any:
    """The other half of the worker's `encode`."""
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = _decode(content)
    if kind == "array":  # a string's width comes from the values, so that it cannot be inflated
        items, dtype = content
        return np.array(
            items, dtype=dtype if dtype in np.sctypeDict and "void" not in dtype else None
        )
    if kind == "other":
        return type(content[:40], (), {})()
    makers: dict[str, Any] = {
        "dict": dict,
        "tuple": tuple,
        "set": set,
        "series": lambda pair: pd.Series(*pair),
        "frame": lambda parts: pd.DataFrame(**parts),
        "function": lambda _: _FUNCTION,
    }
    return makers[kind](content)
