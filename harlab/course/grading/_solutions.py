"""Grade an instructor's own solutions first. A test that they fail would cost the whole class."""

from harlab.course._assignment import Assignment
from harlab.course._notebooks import handed_out
from harlab.course.grading._judge import judge
from harlab.course.grading._notebook import Cell, Notebook
from harlab.course.grading._sandbox import Sandbox


def try_solutions(lab: Assignment, sandbox: Sandbox) -> None:
    """Raise if a solution fails. Note which tests can be repeated outside the sandbox."""
    if not lab.additions:
        return
    solutions = lab.texts("exercise")
    cells = [Cell(c.cell_type, solutions.get(c.id, c.source), c.id) for c in handed_out(lab)]
    judged = judge(Notebook(cells, about={}), lab, None, "solutions", sandbox)
    for id, verdict in judged.verdicts.items():
        if not verdict:
            raise ValueError(
                f"In {lab.additions.path}, the solution of {id} fails a test in "
                f"edition {lab.lesson.edition} of the lab: {verdict.message or verdict.status}"
            )
    lab.repeatable = lab.exercises.keys() - judged.not_repeated
