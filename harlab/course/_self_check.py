"""What a check in the student's own notebook says. It never passes what the grader would refuse."""

import dis
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from harlab.course._exercise import USES_HARLAB, Answer, Exercise, Personal, Verdict, Wrong


def self_check(exercise: Exercise | Personal, answer: Any, seed: int, marks: bool) -> Verdict:
    """Only the instructor can judge a personal exercise, so here its form alone is checked."""
    if answer is None or answer is ...:
        return Exercise(id="").check(answer)
    if _uses_harlab(answer, set()):
        return Verdict("wrong", USES_HARLAB)
    if not (isinstance(exercise, Personal) or (marks and isinstance(exercise, Answer))):
        return exercise.check(answer, seed)
    try:
        exercise.read(answer)
    except Wrong as reason:
        return Verdict("wrong", str(reason))
    return Verdict("recorded", "This one is marked after you hand in.")


def _uses_harlab(thing: Any, seen: set[int]) -> bool:
    """Whether this is harlab's, or a function that reaches something of harlab's by name."""
    home = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", "")
    if str(home).partition(".")[0] == "harlab":
        return True
    if not isinstance(thing, FunctionType) or id(thing) in seen:
        return False
    seen.add(id(thing))
    return any(
        (step.opname == "IMPORT_NAME" and step.argval.partition(".")[0] == "harlab")
        or (step.opname == "LOAD_GLOBAL" and _uses_harlab(thing.__globals__.get(step.argval), seen))
        for step in instructions(thing.__code__)
    )


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of this code, with those of each function inside it where that stands."""
    for step in dis.get_instructions(code):
        yield step
        if isinstance(step.argval, CodeType):
            yield from instructions(step.argval)
