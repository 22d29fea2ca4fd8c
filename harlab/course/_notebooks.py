"""Build notebooks from their source. After editing a lab, run: python -m harlab.course._notebooks

They carry nbgrader's cell metadata, and a solved notebook is a source file for nbgrader.
"""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from copy import deepcopy
from html import escape
from typing import Literal

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from harlab._files import atomic_write
from harlab.course import _links
from harlab.course._assignment import Assignment, assignment
from harlab.course._course import derive
from harlab.course._instructor_tests import test_code
from harlab.course._lesson import Lesson, all_lessons
from harlab.course._saved import ANSWER_BLANK, ANSWER_HEADING
from harlab.course._source import blanked, labs_folder, student_file

AFTER_QUESTION = '\n\nWhen you have answered, `lab.solution("{id}")` shows what to look for.'
_FOR_MARKS = """\
{title} (for marks)

<div class="alert alert-warning">

**This copy counts for marks. Hand in this file, and not the practice copy.**

</div>

Its name is `{file}`. It is worth {worth}. {how}
{text}"""
_HOW_IT_IS_MARKED = {
    1: "The grader tries your functions on other inputs than the checks do, and may have further "
    "tests.",
    2: 'An answer that its check calls "Correct" gets its points. One that is "Recorded" is marked '
    "after you hand in.",
}
_REVEALS = re.compile(r",?\s+and\s+later\s+`lab\.solution\([^`]*`|\n- `lab\.solution\(.*")
_DIAGRAM = re.compile(r"!\[([^]]+)\]\(\.\./(diagrams/[\w-]+\.svg)\)")


def build(
    lab: Assignment, kind: Literal["student", "solved"], *, claims: bool = False, student: str = ""
) -> NotebookNode:
    source = deepcopy(lab.cells)
    if lab.seed:
        source[lab.end_of_work() : lab.end_of_work()] = _personal_exercise(lab, student)
        how = _HOW_IT_IS_MARKED[lab.lesson.edition]
        title, _, text = source[0].source.partition("\n")
        about_it = {"file": lab.file_name, "worth": lab.worth, "how": how}
        source[0].source = _FOR_MARKS.format(title=title, text=text, **about_it)
        # The cell "The same without harlab" holds the solutions in other words.
        source = [cell for cell in source if "standalone" not in cell.metadata.get("tags", ())]
    if lab.release:  # in the text too, because some editors drop a notebook's metadata
        source[0].source += f"\n\n*Release `{lab.release}`.*"
    source = [new for cell in source for new in _with_question(cell, lab.lesson)]
    checked = [cell.metadata["exercise"] for cell in source if "exercise" in cell.metadata]
    listed = "".join(f'    "{id}",\n' for id in checked)
    source += [
        new_markdown_cell("## Your progress, and handing in"),
        new_code_cell(f"lab.hand_in(\n{listed})"),
    ]
    if lab.lesson.edition > 1:
        folded = {"tags": ["folded"]}
        source[1:1] = [new_code_cell(code, metadata=folded) for code in _links.colab_set_up()]
    cells = []
    for number, cell in enumerate(source):
        if cell.source and (claims or "claims" not in cell.metadata.get("tags", ())):
            cell.id = f"cell-{number}"
            _finish_cell(cell, lab, student, solved=kind == "solved")
            cells.append(cell)
    about: dict[str, object] = {"lab": lab.lesson.id, "version": lab.lesson.edition}
    about |= {"key": lab.key, "student": student} if lab.seed else {}
    about |= {"release": lab.release} if lab.release else {}
    metadata = {
        "harlab": about | {"unedited": stamp(cells)},
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    return nbformat.v4.new_notebook(cells=cells, metadata=metadata)


def handed_out(lab: Assignment) -> list[NotebookNode]:
    """The cells that students got, except for the numbers of each one's variant."""
    if not lab.built:
        lab.built = build(lab, "student").cells
    return lab.built


def stamp(cells: list[NotebookNode]) -> str:
    """Changes when a cell is edited or run."""
    content = json.dumps([(cell.source, cell.get("outputs")) for cell in cells])
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def _with_question(cell: NotebookNode, lesson: Lesson) -> Iterator[NotebookNode]:
    """A guess that is typed needs its question above it."""
    if typed := re.fullmatch(r'lab\.guess\("(\w+)", \.\.\.\)', cell.source):
        guess = lesson.guesses[typed[1]]
        yield new_markdown_cell(
            f"**Predict.** {guess.question} Replace the dots with {guess.form}."
        )
    yield cell


def _embedded(diagram: re.Match[str]) -> str:
    """So that the picture stays with the notebook, wherever that is copied to."""
    content = base64.b64encode((labs_folder() / diagram[2]).read_text("utf-8").encode()).decode()
    words = escape(" ".join(diagram[1].split()))
    return f'<img alt="{words}" src="data:image/svg+xml;base64,{content}">'


def _personal_exercise(lab: Assignment, student: str) -> Iterator[NotebookNode]:
    id, variant = lab.lesson.personal.id, lab.variant(student)
    whose = f"These numbers were drawn for `{student}` alone." if student else ""
    yield new_markdown_cell(
        f"## An exercise for marks\n\n{variant.question}\n\nThe numbers are made up. Work with "
        f"Python and NumPy, not harlab, and give four decimals where there are more. {whose}"
    )
    given = "".join(f"{name} = {value}\n" for name, value in variant.given.items())
    code = f"{given}\n### BEGIN SOLUTION\n{id} = {variant.right}\n### END SOLUTION"
    yield new_code_cell(code, metadata={"exercise": id})
    yield new_code_cell(f'lab.check("{id}", {id})')


def _finish_cell(cell: NotebookNode, lab: Assignment, student: str, solved: bool) -> None:
    role, cell.metadata = cell.metadata, NotebookNode()
    if cell.cell_type == "markdown":
        cell.source = _DIAGRAM.sub(_embedded, cell.source)
    if lab.replaced:
        listed = f"replaced={json.dumps(lab.replaced)}"
        cell.source = re.sub(r"(harlab\.Lab\([^)]*)\)", rf"\1, {listed})", cell.source)
    if lab.seed:
        start = f'harlab.Lab("{lab.lesson.id}"'
        cell.source = _REVEALS.sub("", cell.source).replace(start, f"{start}, marks=True")
        if student or lab.lesson.edition > 1:
            draw = f"my_draw = {lab.draw(student)}  # drawn for you"
            cell.source = re.sub(r"^my_draw = .*", draw, cell.source, flags=re.M)

    if id := role.get("exercise"):
        cell.source = cell.source if solved else blanked(cell.source, id)
        _label_for_nbgrader(cell, id, solution=True)
    elif (id := role.get("written")) and not lab.seed and id not in lab.own:
        cell.source += AFTER_QUESTION.format(id=id)
    elif id := role.get("rubric"):
        cell.source = f"{ANSWER_HEADING.format(id=id)}\n\n{cell.source if solved else ANSWER_BLANK}"
        _label_for_nbgrader(cell, id, solution=True, grade=True, points=lab.points[id])
    elif cell.cell_type == "code" and (check := re.search(r'lab\.check\(\s*"(\w+)"', cell.source)):
        id = check.group(1)
        if id in lab.private:
            cell.source = re.sub(r"(lab\.check\([^)]*)\)", r"\1, private=True)", cell.source)
        if solved:
            hidden = _hidden_tests(lab, id, student)
            cell.source = f"### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS\n{cell.source}"
        _label_for_nbgrader(cell, f"check-{id}", grade=True, locked=True, points=lab.points[id])
    elif "task" in role.get("tags", ()) and not solved:
        cell.source = cell.source.partition("\n")[0] + "\n"
    elif "folded" in role.get("tags", ()):
        cell.metadata["jupyter"] = NotebookNode(source_hidden=True)
    elif "prose" in role.get("tags", ()):  # a folded cell shows its first line
        cell.metadata["jupyter"] = NotebookNode(source_hidden=True)
        cell.source = f"# Run this cell to read the result\n{cell.source}"


def _label_for_nbgrader(cell: NotebookNode, id: str, **settings: object) -> None:
    plain = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    cell.id, cell.metadata["nbgrader"] = id, NotebookNode(plain, grade_id=id, **settings)


def _hidden_tests(lab: Assignment, id: str, student: str) -> str:
    """nbgrader takes an exception for a wrong answer, and `lab.check` raises none."""
    if id not in lab.exercises:
        right = lab.variant(student).right
        return f"import numpy\n\nnumpy.testing.assert_allclose({id}, {right}, rtol=0, atol=1e-3)"
    first_edition = lab.lesson.edition == 1
    edition = "" if first_edition else f", edition={lab.lesson.edition}"
    check = f'assert harlab.Lab("{lab.lesson.id}"{edition}).check("{id}", {id}'
    secret = f", seed={derive(lab.seed, id)})"
    public = secret if first_edition else ")"
    own = f"{test_code(lab.own[id], id)}\n{check}, test" if id in lab.own else check
    private = [f"{test_code(code, id)}\n{check}, test{secret}" for code in lab.private.get(id, [])]
    return "\n".join([own + public, *private])


def as_text(notebook: NotebookNode) -> str:
    return nbformat.writes(notebook) + "\n"


if __name__ == "__main__":
    for each in all_lessons().values():
        with atomic_write(student_file(each)) as file:
            file.write(as_text(build(assignment(each), "student")).encode())
