"""Whether a student has answered the written questions, by the grader's own search for answers."""

import json
from functools import cache
from pathlib import Path

from harlab.course._assignment import Assignment, assignment
from harlab.course._course import Additions, Course
from harlab.course._lesson import find_lesson
from harlab.course._saved import Saved
from harlab.course._source import cell_texts
from harlab.course.grading._notebook import read_notebook
from harlab.course.grading._written_answers import find_answers

_ELSEWHERE = "(This text stands far from every question.)"
_QUESTION = '# %% [markdown] written="{0}"\n# {0}?\n\n# %% [markdown] rubric="{0}"\n# {0}.\n\n'


def written_states(saved: Saved) -> dict[str, str]:
    """An answer is "written" if the grader finds text in its place, and "open" if not.

    Where there is none, the grader offers code, or all the text that was added elsewhere, for a
    person to judge. The student must not be told that this is an answer. So we empty the code
    cells, and add a text at the top by which we recognise the other offer.
    """
    cells = [cell | {"source": ""} if cell["cell_type"] == "code" else cell for cell in saved.cells]
    cells.insert(0, {"cell_type": "markdown", "source": _ELSEWHERE})
    try:
        lab = _lab_with_questions(saved.lab, saved.edition, saved.questions)
    except ValueError:  # a lab of a newer harlab
        return dict.fromkeys(saved.questions, "not checked")
    answers, _ = find_answers(read_notebook(json.dumps({"cells": cells}).encode()), lab)
    return {id: "open" if _ELSEWHERE in text else "written" for id, text in answers.items()}


@cache
def _lab_with_questions(id: str, edition: int, questions: tuple[str, ...]) -> Assignment:
    """Of an instructor's own questions, the student's machine knows only the ids."""
    lesson = find_lesson(id, edition)
    own = cell_texts(lesson, "rubric")
    text = "".join(_QUESTION.format(question) for question in questions if question not in own)
    return assignment(lesson, Course(additions={id: Additions(Path(), text)}))
