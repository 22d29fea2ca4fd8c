"""What a lab consists of besides its notebook."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from numbers import Real
from pkgutil import iter_modules
from typing import TypeGuard

import pandas as pd

from harlab._validate import listing
from harlab.course import lessons
from harlab.course._exercise import Exercise, Personal
from harlab.course._instructor_tests import asserted
from harlab.course._source import cell_texts, reference_code, source_file
from harlab.course.lessons import edition_1


@dataclass(frozen=True)
class Guess:
    """A student's prediction: one of `options`, or else a number from `low` to `high`."""

    question: str
    low: float = 0
    high: float = 100
    step: float = 1
    unit: str = "%"
    options: tuple[str, ...] = ()

    @property
    def form(self) -> str:
        """What a typed guess looks like."""
        if self.options:
            return " or ".join(f'`"{option}"`' for option in self.options)
        unit = {"%": " (percent)", "": ""}.get(self.unit, f" ({self.unit.strip()})")
        return f"a number from {self.low:g} to {self.high:g}{unit}"

    def in_words(self, value: float | str) -> str:
        return str(value) if self.options else f"{float(value):g}{self.unit}"

    def accepts(self, value: object) -> TypeGuard[float | str]:
        return value in self.options if self.options else isinstance(value, Real)


@dataclass(frozen=True)
class Question:
    """A quiz question. Each option maps to its feedback."""

    text: str
    right: tuple[str, str]
    wrong: Mapping[str, str]


@dataclass(frozen=True)
class Lesson:
    id: str
    title: str
    question: str
    headline: str  # the data set that it is written for, or "" if it uses none of harlab's
    personal: Personal  # set only in a release for marks
    reported: str = ""  # what the number is that students give to `lab.report`, if they do
    edition: int = 1
    exercises: tuple[Exercise, ...] = ()
    guesses: Mapping[str, Guess] = field(default_factory=dict)
    quiz: tuple[Question, ...] = ()

    @property
    def minutes(self) -> int:
        """As the lab's own text states them."""
        text = source_file(self).read_text("utf-8")
        return int(re.findall(r"\*\*Time:\*\* (\d+) minutes", text)[0])

    def exercise(self, id: str) -> Exercise:
        return next(each for each in self.exercises if each.id == id)


@cache
def _modules() -> dict[str, dict[int, str]]:
    """For each lab, the module of each of its editions. The newest edition comes first."""
    found: dict[str, dict[int, str]] = {}
    for edition, package in [(2, lessons), (1, edition_1)]:
        for module in iter_modules(package.__path__):
            if not module.ispkg:
                id = module.name.removeprefix("lab")
                found.setdefault(id, {})[edition] = f"{package.__name__}.{module.name}"
    return dict(sorted(found.items()))


def all_lessons() -> dict[str, Lesson]:
    """The newest edition of each lab."""
    return {id: find_lesson(id) for id in _modules()}


def editions(id: str) -> list[Lesson]:
    """Every edition of one lab, the newest first."""
    return [find_lesson(id, edition) for edition in _modules()[id]]


def find_lesson(name: str | int, edition: int | None = None) -> Lesson:
    """Accept 2, "02" or a notebook's name. Without `edition`, give the newest."""
    number = str(name).split("_")[0].zfill(2)
    if number not in _modules():
        raise ValueError(f"There is no lab {name!r}. The labs are: {listing(_modules())}.")
    known = _modules()[number]
    if edition is not None and edition not in known:
        raise ValueError(
            f"This harlab has no edition {edition!r} of lab {number}. It has: "
            f"{listing(sorted(known))}. For a newer notebook, upgrade harlab."
        )
    return _load(known[edition or max(known)])


@cache
def _load(module: str) -> Lesson:
    """A module's lesson, plus the exercises that have a ``test=`` cell in the lab's source."""
    lesson = import_module(module).LESSON
    if not (tests := cell_texts(lesson, "test")):
        return lesson
    cells, exercises = reference_code(lesson), {each.id: each for each in lesson.exercises}
    for id, code in tests.items():
        is_function = bool(re.search(rf"^def {id}\(", cells.get(id, ""), re.M))
        exercises[id] = replace(asserted(id, code, {"pd": pd}), is_function=is_function)
    if unpaired := exercises.keys() ^ cells.keys():
        raise ValueError(
            f"In {source_file(lesson)}, {listing(sorted(unpaired))} needs both an exercise= cell "
            "and a test= cell, with the same id."
        )
    return replace(lesson, exercises=tuple(exercises[id] for id in cells))
