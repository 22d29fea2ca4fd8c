"""The one judge of answers. `lab.check` uses it in the notebook, and the grader in its sandbox."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, wraps
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from harlab.course._exercise import (
    USES_HARLAB,
    Answer,
    Asserted,
    Exercise,
    Function,
    Measured,
    Personal,
    Verdict,
    Wrong,
)
from harlab.course._lesson import Lesson
from harlab.course._names import instructions
from harlab.course._source import reference_code

Namespace = dict[str, Any]
RECORDED = Verdict("recorded", "This one is marked after you hand in.")
_GIVEN_TO_ANSWERS = "harlab.course._recording"  # the models that a check passes to an answer


class Judge:
    """Judges the answers of one notebook, whose variables are `namespace`."""

    def __init__(self, lesson: Lesson, namespace: Namespace) -> None:
        self.lesson, self.namespace = lesson, namespace
        self.exercises = {exercise.id: exercise for exercise in lesson.exercises}
        #: The draw that this student was given for marks. Without one, the notebook's counts.
        self.draw: int | None = None
        self._references: Namespace = {"__name__": "reference", "np": np, "pd": pd}
        #: For each exercise: the answer that was checked last, and what its own name held then.
        self._checked: dict[str, tuple[object, object]] = {}

    def check(self, exercise: Exercise | Personal, answer: object, seed: int = 0) -> Verdict:
        """Judge an answer, and from now on take it as the student's answer to this exercise."""
        self._checked[exercise.id] = answer, self.namespace.get(exercise.id)
        return self.verdict(exercise, answer, seed)

    def current(self, id: str) -> Any:
        """The student's answer now: the one that they checked, unless they have rewritten it."""
        checked, named_then = self._checked.get(id, (None, ...))
        named_now = self.namespace.get(id)
        return checked if named_now is named_then else named_now

    def verdict(self, exercise: Exercise | Personal, answer: object, seed: int = 0) -> Verdict:
        """Of a personal exercise, only the form of the answer can be judged here."""
        return self._verdict_with_references(exercise, answer, seed)[0]

    def runner(self, id: str) -> tuple[Function, list[str]]:
        """The student's function if it is correct, and the reference answer if it is not.

        With it come the ids of the reference answers that its output depends on.
        """
        exercise, function = self.exercises[id], self.current(id)
        verdict, borrowed = self._verdict_with_references(exercise, function, 0)
        if not verdict:
            function, borrowed = self.reference(id), [id]

        def run(*arguments: object, **options: object) -> object:
            with self.using({each: self.reference(each) for each in borrowed}):
                return exercise.tidy(function(*arguments, **options))

        return run, borrowed

    def reference(self, id: str) -> Function:
        """The lab's own solution. It may call the solutions before it."""
        while id not in self._references:
            codes = reference_code(self.lesson).items()
            each, code = next(pair for pair in codes if pair[0] not in self._references)
            exec(compile(code, f"<reference answer to {each}>", "exec"), self._references)
        return self._references[id]

    @contextmanager
    def using(self, names: Mapping[str, object]) -> Iterator[None]:
        """For a moment, give these values to names of the notebook."""
        before = {name: self.namespace[name] for name in names if name in self.namespace}
        self.namespace.update(names)
        try:
            yield
        finally:
            for name in names:
                self.namespace.pop(name, None)
            self.namespace.update(before)

    def _verdict_with_references(
        self, exercise: Exercise | Personal, answer: object, seed: int
    ) -> tuple[Verdict, list[str]]:
        """A mistake costs points once: wrong earlier answers are replaced by the reference ones."""
        borrowed = self._wrong_earlier_answers(exercise.id, answer)
        with self.using({id: self.reference(id) for id in borrowed}):
            verdict = self._try(exercise, answer, seed)
        if not borrowed:
            return verdict, []
        # The answer may make up for the earlier mistake, and be right only together with it.
        if not verdict and (alone := self._try(exercise, answer, seed)).share > verdict.share:
            return alone, []
        names = " and ".join(f"`{id}`" for id in borrowed)
        note = f"Your {names} is not correct yet, so this check used the reference answer for that."
        return replace(verdict, message=f"{verdict.message}\n{note}".strip()), borrowed

    def _wrong_earlier_answers(self, id: str, answer: object) -> list[str]:
        if self.lesson.edition == 1:  # whose exercises do not build on each other
            return []
        ids = list(self.exercises)
        earlier = ids[: ids.index(id)] if id in ids else ids
        read = {name for name, _ in _globals_read(answer, set())}
        return [
            each
            for each in earlier
            if each in read
            and self.exercises[each].is_function
            and not self.verdict(self.exercises[each], self.namespace.get(each))
        ]

    def _try(self, exercise: Exercise | Personal, answer: object, seed: int) -> Verdict:
        if answer is None or answer is ...:
            return Exercise(id="").check(answer)
        if any(_is_harlabs(thing) for _, thing in [("", answer), *_globals_read(answer, set())]):
            return Verdict("wrong", USES_HARLAB)
        if isinstance(exercise, Personal):
            return form_only(exercise, answer)
        if isinstance(exercise, Measured):
            seed = self.namespace.get("my_draw", 0) if self.draw is None else self.draw
        elif callable(answer) and exercise.is_function and not isinstance(exercise, Asserted):
            answer = _refusing_shortcuts(answer, exercise.forbidden)
        return exercise.check(answer, seed)


def form_only(exercise: Answer | Measured | Personal, answer: object) -> Verdict:
    """Say whether the answer has the right form, and nothing about whether it is right."""
    try:
        exercise.read(answer)
    except Wrong as reason:
        return Verdict("wrong", str(reason))
    return RECORDED


def _globals_read(thing: object, seen: set[int]) -> Iterator[tuple[str, object]]:
    """Each global name that a function reads, by itself or through a helper, with its value."""
    if id(thing) in seen:
        return
    seen.add(id(thing))
    if isinstance(thing, partial | MethodType):
        yield from _globals_read(thing.func if isinstance(thing, partial) else thing.__func__, seen)
    if not isinstance(thing, FunctionType):
        return
    if hasattr(thing, "__wrapped__"):
        yield from _globals_read(thing.__wrapped__, seen)
    for step in instructions(thing.__code__):
        if step.opname == "IMPORT_NAME":
            yield "", ModuleType(step.argval)
        elif step.opname == "LOAD_GLOBAL":
            value = thing.__globals__.get(step.argval)
            yield step.argval, value
            if getattr(value, "__globals__", thing.__globals__) is thing.__globals__:
                yield from _globals_read(value, seen)


def _is_harlabs(thing: object) -> bool:
    home = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", "")
    return str(home).partition(".")[0] == "harlab"


def _refusing_shortcuts(function: Function, forbidden: Collection[str]) -> Function:
    """The function, refused if it calls harlab or a forbidden function under whatever name."""

    @wraps(function)
    def guarded(*arguments: object, **options: object) -> object:
        refusals = []

        def on_call(frame: FrameType, event: str, _: object) -> None:
            module, name = str(frame.f_globals.get("__name__")), frame.f_code.co_name
            if module.partition(".")[0] == "harlab" and module != _GIVEN_TO_ANSWERS:
                refusals.append(USES_HARLAB)
            elif name in forbidden and module.startswith("sklearn."):
                refusals.append(
                    f"`{name}` would do the whole job, so this exercise does not allow it. "
                    "Write the steps yourself."
                )

        debugger = sys.gettrace()
        sys.settrace(on_call)
        try:
            output = function(*arguments, **options)
        finally:
            sys.settrace(debugger)
        if refusals:
            raise Wrong(refusals[0])
        return output

    return guarded
