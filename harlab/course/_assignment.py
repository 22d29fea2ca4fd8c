"""A lab as one instructor sets it: its cells, what is marked, and for how many points."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from harlab._validate import listing
from harlab.course._class_list import ClassList
from harlab.course._course import Additions, Course, derive, key_of
from harlab.course._exercise import Exercise, Variant
from harlab.course._instructor_tests import asserted, test_code
from harlab.course._lesson import Lesson, all_lessons, editions
from harlab.course._names import parse
from harlab.course._source import blanked, parse_cells, read_cells, source_file

_ROLES = {
    "exercise": "code",
    "test": "code",
    "private": "code",
    "written": "markdown",
    "rubric": "markdown",
}


@dataclass(eq=False)
class Assignment:
    lesson: Lesson
    cells: list[NotebookNode]
    exercises: dict[str, Exercise]
    own: dict[str, str] = field(default_factory=dict)  # the instructor's tasks: public asserts
    private: dict[str, list[str]] = field(default_factory=dict)  # the code of private tests
    points: dict[str, float] = field(default_factory=dict)
    seed: str = ""  # only a lab that counts for marks has one
    students: ClassList = field(default_factory=ClassList)  # who has a variant of their own
    release: str = ""  # the id of its record, if it is handed out from a course folder
    additions: Additions | None = None
    own_cells: list[str] = field(default_factory=list)  # the additions, as students see them
    replaced: list[str] = field(default_factory=list)  # the lab's tasks that are set again
    read_by_tests: set[str] = field(default_factory=set)  # names in the instructor's tests
    built: list[NotebookNode] = field(default_factory=list)  # kept by `handed_out`
    #: The instructor's exercises whose tests can be repeated outside the sandbox.
    repeatable: set[str] = field(default_factory=set)

    def texts(self, role: str) -> dict[str, str]:
        return {cell.metadata[role]: cell.source for cell in self.cells if role in cell.metadata}

    @property
    def key(self) -> str | None:
        return key_of(self.seed)

    @property
    def file_name(self) -> str:
        """A copy for marks says so early in its name, because JupyterLab cuts a long name short."""
        name = f"{source_file(self.lesson).stem}.ipynb"
        return name.replace("_", "_FOR_MARKS_", 1) if self.seed else name

    @property
    def worth(self) -> str:
        each = ", ".join(f"`{id}` {points:g}" for id, points in self.points.items())
        return f"up to {sum(self.points.values()):g} points: {each}"

    def variant(self, student: str) -> Variant:
        personal = self.lesson.personal
        # Unlike its newer generators, NumPy promises that RandomState never changes its numbers.
        return personal.draw(np.random.RandomState(derive(self.seed, student, personal.id)))

    def draw(self, student: str) -> int:
        """The number in this student's `my_draw`, in a release for marks."""
        return derive(self.seed, student) % 10**6

    def end_of_work(self) -> int:
        """Where further exercises go: before the quiz, if there is one."""
        quiz = (n for n, cell in enumerate(self.cells) if cell.source.startswith("## Quiz"))
        return next(quiz, len(self.cells))


def assignments(course: Course) -> dict[str, Assignment]:
    """The newest edition of each lab."""
    return {id: assignment(lesson, course) for id, lesson in all_lessons().items()}


def check_points(course: Course) -> None:
    """Raise if course.toml names an exercise that no lab has."""
    if not course.points:
        return
    everything = [assignment(each, course) for id in all_lessons() for each in editions(id)]
    known = [id for lab in everything for id in (*lab.points, lab.lesson.personal.id)]
    if unknown := course.points.keys() - known:
        raise ValueError(
            f"course.toml gives points to {listing(sorted(unknown))}, which no lab has. "
            f"The exercises are: {listing(dict.fromkeys(known), 100)}."
        )


def assignment(
    lesson: Lesson, course: Course | None = None, leave_out: Collection[str] = ()
) -> Assignment:
    """`leave_out` names tasks of the instructor's that are not to be added."""
    course = course or Course()
    exercises = {exercise.id: exercise for exercise in lesson.exercises}
    made = Assignment(lesson, read_cells(source_file(lesson)), exercises)
    if lesson.id in course.additions:
        _merge_additions(made, course.additions[lesson.id], leave_out)
    points = dict.fromkeys(made.exercises, 1.0)
    if lesson.id in course.for_marks:
        made.seed, points[lesson.personal.id] = course.seed, 2
        made.students = course.students
    points |= dict.fromkeys(made.texts("written"), 2)
    made.points = {id: course.points.get(id, usual) for id, usual in points.items()}
    return made


def _merge_additions(made: Assignment, additions: Additions, leave_out: Collection[str]) -> None:
    """Merge an instructor's file. An id that the lab has already is replaced where it stands."""
    made.additions, path = additions, additions.path
    cells = [c for c in parse_cells(additions.text) if _checked_role(c, path)[1] not in leave_out]
    roles = [_checked_role(cell, path) for cell in cells]

    def having(role: str, id: str) -> list[NotebookNode]:
        return [cell for cell, own in zip(cells, roles, strict=True) if own == (role, id)]

    introduction: list[NotebookNode] = []  # the plain cells before a task
    for cell, (role, id) in zip(cells, roles, strict=True):
        if role not in ("private", "rubric"):
            made.own_cells.append(blanked(cell.source, id) if role == "exercise" else cell.source)
        if role in ("test", "private"):
            made.read_by_tests |= parse(test_code(cell.source, id))[0].reads
        if not role:
            introduction.append(cell)
        elif role == "private":
            made.private.setdefault(id, []).append(cell.source)
        elif role == "exercise":
            if not (tests := having("test", id)):
                raise ValueError(f'In {path}, {id} needs a cell of asserts: # %% test="{id}"')
            made.own[id] = public = "\n".join(test.source for test in tests)
            made.exercises[id] = asserted(id, public, {})
            check = new_code_cell(f'{test_code(public, id)}\n\n\nlab.check("{id}", {id}, test)')
            _insert_or_replace(made, role, id, [*introduction, cell, check])
            introduction = []
        elif role == "written":
            if len(rubrics := having("rubric", id)) != 1:
                raise ValueError(f'In {path}, {id} needs one cell: # %% [markdown] rubric="{id}"')
            made.own[id] = ""
            _insert_or_replace(made, role, id, [*introduction, cell, *rubrics])
            introduction = []
        elif not having("exercise" if role == "test" else "written", id):
            raise ValueError(f"{path} has a {role} for {id}, but does not set {id} itself.")
    made.cells[made.end_of_work() : made.end_of_work()] = introduction
    known = {each.id for lesson in editions(made.lesson.id) for each in lesson.exercises}
    if strays := made.private.keys() - made.exercises.keys() - known:
        raise ValueError(
            f"{path} has a private test for {listing(strays)}. The exercises of this lab are: "
            f"{listing(made.exercises)}."
        )
    # A test for an exercise of another edition waits for the notebooks of that edition.
    made.private = {id: tests for id, tests in made.private.items() if id in made.exercises}


def _checked_role(cell: NotebookNode, path: Path) -> tuple[str, str]:
    role = next((role for role in _ROLES if role in cell.metadata), "")
    id = str(cell.metadata.get(role, ""))
    # A misspelt "private" must not turn into a cell that students see.
    if strange := cell.metadata.keys() - {role, "tags", "lines_to_next_cell"}:
        raise ValueError(
            f"A cell of {path} is marked {listing(strange)}. Use one of {listing(_ROLES)}, as in: "
            '# %% private="my_exercise"'
        )
    if role and (cell.cell_type != _ROLES[role] or not re.fullmatch(r"[A-Za-z]\w*", id, re.ASCII)):
        raise ValueError(
            f"In {path}, {role}={id!r} must be a Python name, on a {_ROLES[role]} cell."
        )
    if role == "exercise":
        blanked(cell.source, id)
    elif "BEGIN SOLUTION" in cell.source:
        raise ValueError(f'{path} has a solution outside a cell that begins # %% exercise="ID".')
    if role in ("exercise", "test", "private"):
        try:
            compile(cell.source if role == "exercise" else test_code(cell.source, id), id, "exec")
        except SyntaxError as error:
            raise ValueError(f"{path} has a syntax error: {error}.") from None
    return role, id


def _insert_or_replace(made: Assignment, role: str, id: str, new: list[NotebookNode]) -> None:
    cells = made.cells
    at = next((n for n, cell in enumerate(cells) if cell.metadata.get(role) == id), None)
    if at is None:
        cells[made.end_of_work() : made.end_of_work()] = new
        return
    made.replaced.append(id)
    cells[at : at + 2] = new  # an exercise with its check, or a question with its rubric
    if role == "exercise":  # the old one's introduction goes too
        cells[at - 1].source = cells[at - 1].source.partition("### Exercise")[0].strip()
