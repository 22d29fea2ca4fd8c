"""A lab's source: a jupytext file in ``labs/source``, or an instructor's additions to one.

A cell's first line says what it is for:

``# %% exercise="ID"``               an exercise, with its solution between the two markers below
``# %% test="ID"``                   asserts that check it, right under it; or else its lesson does
``# %% [markdown] written="ID"``     a question to answer in words
``# %% [markdown] rubric="ID"``      what a good answer to it says
``# %% tags=["claims"]``             asserts what the prose around it says; run by the tests only
``# %% tags=["prose"]``              puts a result into words, so its code is folded
``# %% tags=["task"]``               code without a check; students get only its first line
``# %% tags=["standalone"]``         the lab without harlab; left out of a release for marks

In Markdown, ``![what it shows](../diagrams/NAME.svg)`` puts a diagram into the notebook itself.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nbformat import NotebookNode

    from harlab.course._lesson import Lesson

_SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION\n(.*?)\n *### END SOLUTION", re.M | re.S)


def labs_folder() -> Path:
    """Inside the package when it is installed from a wheel, beside it in a checkout."""
    here = Path(__file__).resolve().parent
    return here / "labs" if (here / "labs").is_dir() else here.parents[1] / "labs"


def source_file(lesson: "Lesson") -> Path:
    folder = labs_folder() / "source"
    if lesson.edition == 1:
        folder /= "edition-1"
    return next(folder.glob(f"{lesson.id}_*.py"))


def student_file(lesson: "Lesson") -> Path:
    return labs_folder() / f"{source_file(lesson).stem}.ipynb"


def read_cells(path: Path) -> list["NotebookNode"]:
    """The cells of one of harlab's own labs. Its students see a check in place of a test."""
    cells = parse_cells(path.read_text("utf-8-sig"))
    for cell in cells:
        if id := cell.metadata.pop("test", None):
            cell.source = f'lab.check("{id}", {id})'
    return cells


def parse_cells(text: str) -> list["NotebookNode"]:
    import jupytext

    return jupytext.reads(text, fmt="py:percent").cells


def blanked(code: str, exercise: str) -> str:
    """An exercise's cell with its solution taken out."""

    def blank(match: re.Match[str]) -> str:
        if indent := match.group(1):
            return f"{indent}raise NotImplementedError  # replace this line with your code"
        what = "a letter in quotes" if re.search(r'= "[a-z]"', match.group(2)) else "your answer"
        return f"{exercise} = ...  # replace the dots with {what}"

    emptied, count = _SOLUTION.subn(blank, code)
    if not count:
        raise ValueError(f"Exercise {exercise!r} has no ### BEGIN SOLUTION ... ### END SOLUTION.")
    return emptied


def cell_texts(lesson: "Lesson", kind: str) -> dict[str, str]:
    """Each cell of this kind as it is in the file, by id. jupytext would be slow to import."""
    cell = rf'^# %% (?:\[markdown\] )?{kind}="(\w+)"\n(.*?)\s*(?=^# %%|\Z)'
    return dict(re.findall(cell, source_file(lesson).read_text("utf-8"), re.M | re.S))


def reference_code(lesson: "Lesson") -> dict[str, str]:
    """Each exercise's cell, solved."""
    return cell_texts(lesson, "exercise")


def solutions(lesson: "Lesson") -> dict[str, str]:
    """As Markdown: each exercise's solution, and each written question's rubric."""
    found = {}
    for cell in read_cells(source_file(lesson)):
        if "exercise" in cell.metadata:
            code = _SOLUTION.sub(r"\2", cell.source)
            found[cell.metadata["exercise"]] = f"```python\n{code}\n```"
        elif "rubric" in cell.metadata:
            found[cell.metadata["rubric"]] = cell.source
    return found
