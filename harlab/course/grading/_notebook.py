"""What grading takes from a submitted file, trusting none of it."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from harlab.course._lesson import Lesson, all_lessons, editions

#: What `lab.report` shows. Saved outputs may have either wording.
_REPORTED = re.compile(r"Your (?:headline|score) on (.{1,40}): (\d{1,3}\.\d)%")
_BANNER = re.compile(r"Data: <code>(\w+)</code>")


class Unreadable(ValueError):
    """The message says why, to the student."""


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    label: str = ""
    ran: int = 0  # its execution count


@dataclass(frozen=True)
class Notebook:
    cells: list[Cell]
    about: dict[str, object]  # what the release put in its metadata, if that is still there
    reported: tuple[str, float] | None = None  # a data set, and the student's accuracy on it
    data_sets: frozenset[str] = frozenset()  # those that it says it ran on

    @property
    def release(self) -> str:
        return self._stated("release", r"\*Release `(\w{8})`\.\*")

    @property
    def handed_to(self) -> str:
        """The student whose numbers it has."""
        return self._stated("student", r"These numbers were drawn for `(.+)` alone")

    def is_foreign_to(self, key: str | None) -> bool:
        """Whether it was released for marks by another course than the one with this key."""
        return self.about.get("key") not in (None, key)

    def _stated(self, name: str, in_words: str) -> str:
        """From the metadata, or from the text if an editor has dropped that."""
        found = (re.search(in_words, cell.source) for cell in self.cells)
        return _text(str(self.about.get(name, next((each[1] for each in found if each), ""))))

    def lesson(self) -> Lesson | None:
        """By the exercises that it defines, then by what it says of itself."""
        code = "\n".join(cell.source for cell in self.cells if cell.kind == "code")

        def defined(lesson: Lesson) -> int:
            ids = (exercise.id for exercise in lesson.exercises)
            return sum(bool(re.search(rf"^ *(def )?{id}\b", code, re.M)) for id in ids)

        def call_of(lesson: Lesson) -> re.Match[str] | None:
            return re.search(rf"""Lab\(\s*["']{lesson.id}["']([^)]*)""", code)

        def evidence(lesson: Lesson) -> tuple[int, bool, bool]:
            return defined(lesson), bool(call_of(lesson)), self.about.get("lab") == lesson.id

        best = max((lesson for id in all_lessons() for lesson in editions(id)), key=evidence)
        count, *says_so = evidence(best)
        if not any(says_so) and 2 * count < len(best.exercises):
            return None
        edition = self.about.get("version")
        if call := call_of(best):
            named = re.search(r"edition\s*=\s*(\d{1,9})", call[1])
            edition = int(named[1]) if named else 1
        return max(
            editions(best.id),
            key=lambda lesson: (lesson.edition == edition, defined(lesson) / len(lesson.exercises)),
        )


def read_notebook(content: bytes) -> Notebook:
    """More lenient than nbformat: a mark should not hang on a notebook's bookkeeping."""
    try:
        raw = json.loads(content)
        cells = [
            Cell(
                str(cell["cell_type"]),
                _text(cell["source"]),
                str(_get(cell, "metadata", "nbgrader", "grade_id") or cell.get("id")),
                cell["execution_count"] if isinstance(cell.get("execution_count"), int) else 0,
            )
            for cell in raw["cells"]
        ]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Unreadable(
            "It is not a whole Jupyter notebook. Hand in the .ipynb file, from File > Download."
        ) from None
    about = _get(raw, "metadata", "harlab")
    found = (_REPORTED.search(text) for text in _outputs(raw["cells"], "text/plain"))
    reported = [(each[1], float(each[2])) for each in found if each and float(each[2]) <= 100]
    return Notebook(
        cells,
        about if isinstance(about, dict) else {},
        reported[-1] if reported else None,
        frozenset(_BANNER.findall("".join(_outputs(raw["cells"], "text/html")))),
    )


def _text(source: Iterable[str]) -> str:
    return "".join(source).encode(errors="replace").decode().replace("\r\n", "\n")


def _get(tree: object, *keys: str) -> object:
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def _outputs(cells: list[dict[str, object]], kind: str) -> Iterator[str]:
    """The beginning of each saved output."""
    for cell in cells:
        outputs = cell.get("outputs")
        for output in outputs if isinstance(outputs, list) else []:
            yield _text(str(_get(output, "data", kind))[:300])
