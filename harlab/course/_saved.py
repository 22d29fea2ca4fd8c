"""What a saved notebook says about its student's work.

Jupyter's server loads this module when it starts, so it must import nothing that is slow.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

#: Heads the cell of a written answer, so that it is found even without its metadata.
ANSWER_HEADING = "**Your answer to `{id}`:**"
ANSWER_BLANK = "*Double-click here, and replace this line with your answer.*"
#: The states of a task that needs no more work.
DONE = ("correct", "recorded", "written")
_VERDICTS = {
    "Correct": "correct",
    "Recorded": "recorded",
    "Not yet": "wrong",
    "Not attempted": "not attempted",
}

Choice = str | float | None  # a guess or a quiz answer, or None for an open question
Cell = dict[str, Any]


@dataclass(frozen=True)
class Saved:
    """One notebook of one lab, as it was last saved."""

    path: Path
    saved_at: float
    lab: str
    edition: int
    marks: bool
    title: str
    has_run: bool
    exercises: dict[str, str]  # the state of each, by id
    questions: tuple[str, ...]  # the ids of those that are answered in words
    has_quiz: bool
    choices: dict[str, Choice]
    cells: list[Cell]

    @cached_property
    def written(self) -> dict[str, str]:
        """The state of each written answer, by id."""
        from harlab.course._written_states import written_states

        return written_states(self)

    @property
    def started(self) -> bool:
        return self.has_run or "written" in self.written.values()

    @property
    def quiz(self) -> list[bool]:
        """Whether each question is answered. It is empty until the quiz's cell has run."""
        return [value is not None for key, value in self.choices.items() if key.startswith("quiz ")]

    @property
    def open_tasks(self) -> dict[str, str]:
        """What is still to do, each with its state."""
        tasks = self.exercises | self.written
        if self.has_quiz and not (self.quiz and all(self.quiz)):
            tasks |= {"quiz": "open"}
        return {id: state for id, state in tasks.items() if state not in DONE}


def read_saved(path: Path) -> Saved | None:
    """None if the file is missing, damaged or not a lab."""
    try:
        notebook = json.loads(path.read_bytes())
        about, cells = notebook["metadata"]["harlab"], notebook["cells"]
        code = [cell for cell in cells if cell["cell_type"] == "code"]
        sources = [_source(cell) for cell in code]
        title = re.search(r"^# (?:Lab \w+: )?(.+)", "\n".join(map(_source, cells[:1])), re.M)
        exercises = {id: _saved_verdict(id, code) for cell in code if (id := _task_id(cell))}
        return Saved(
            path,
            path.stat().st_mtime,
            str(about["lab"]),
            int(about["version"]),
            marks=any(re.search(r"Lab\([^)]*marks=True", source) for source in sources),
            title=title[1] if title else "",
            has_run=any(cell["execution_count"] for cell in code),
            exercises=exercises,
            questions=tuple(id for id in map(_task_id, cells) if id and id not in exercises),
            has_quiz=any(re.search(r"^lab\.quiz\(", source, re.M) for source in sources),
            choices={
                key: value
                for cell in code
                for output in cell["outputs"]
                for key, value in _harlab_metadata(output).get("choices", {}).items()
            },
            cells=cells,
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def own_notebook(lab: str, edition: int, marks: bool) -> Saved | None:
    """The notebook that this kernel runs.

    Jupyter names it when the kernel starts. If it does not, or if the file was renamed since, it
    is the only notebook of this kind in the working folder.
    """
    named = Path(os.environ.get("JPY_SESSION_NAME", ""))
    paths = [named] if os.path.isfile(named) else Path().glob("*.ipynb")
    found = [
        saved
        for path in paths
        if (saved := read_saved(path.absolute()))
        and (saved.lab, saved.edition, saved.marks) == (lab, edition, marks)
    ]
    return found[0] if len(found) == 1 else None


def fingerprints(id: str, sources: Iterable[str]) -> list[str]:
    """A digest of each of these cells that defines the answer `id`."""
    defines = re.compile(rf"^\s*(def\s+{re.escape(id)}\b|{re.escape(id)}\s*=)", re.M)
    found = (
        source.strip().encode(errors="replace") for source in sources if defines.search(source)
    )
    return [hashlib.sha256(source).hexdigest()[:12] for source in found]


def _saved_verdict(id: str, code: list[Cell]) -> str:
    """The saved verdict on an exercise, unless its code was edited after that check."""
    present, states = fingerprints(id, map(_source, code)), []
    for cell in code:
        if re.findall(r"""lab\.check\(\s*["'](\w+)""", _source(cell))[-1:] != [id]:
            continue
        for output in cell["outputs"]:
            heading = "".join(output.get("data", {}).get("text/plain", "")).partition(".")[0]
            if heading in _VERDICTS and "choices" not in _harlab_metadata(output):  # not a quiz
                is_current = _harlab_metadata(output).get("code") in (None, *present)
                states.append(_VERDICTS[heading] if is_current else "changed since its check")
    return max(states, key=lambda state: state in DONE, default="not checked")


def _task_id(cell: Cell) -> str | None:
    label = cell["metadata"].get("nbgrader", {})
    return str(label["grade_id"]) if label.get("solution") else None


def _source(cell: Cell) -> str:
    return "".join(cell["source"])


def _harlab_metadata(output: dict[str, Any]) -> dict[str, Any]:
    return output.get("metadata", {}).get("harlab", {})
