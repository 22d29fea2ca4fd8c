"""From a folder of files to the automatic marks, in parallel, resuming where a run stopped."""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import TypeAdapter
from tqdm import tqdm

from harlab._files import atomic_write
from harlab._resources import cores, free_memory
from harlab._validate import listing
from harlab.course._lesson import all_lessons
from harlab.course.grading._handouts import Work
from harlab.course.grading._judge import Judgement, judge
from harlab.course.grading._marks import Marks, Terms
from harlab.course.grading._sandbox import Sandbox
from harlab.course.grading._submissions import CANNOT_OPEN, Submission, is_late
from harlab.course.grading._written_answers import find_answers

_NO_LAB = "It is a notebook, but not one of harlab's labs."
_JUDGEMENT = TypeAdapter(Judgement)


def sort_out(submissions: list[Submission]) -> tuple[list[Work], list[Marks]]:
    """The notebooks to mark, and a row for each file that should have been one."""
    found = [each for submission in submissions for each in _sort_files(submission)]
    batch = [each for each in found if isinstance(each, Work)]
    unreadable = [each for each in found if isinstance(each, Marks)]
    for marks in [*(work.marks for work in batch), *unreadable]:
        if is_late(marks.file):
            marks.notes.append("Canvas says that it is late.")
    _note_strays([work.marks for work in batch])
    return batch, unreadable


def _sort_files(submission: Submission) -> Iterator[Work | Marks]:
    unreadable, has_a_lab = dict(submission.unreadable), False
    for file, notebook in submission.notebooks.items():
        if lesson := notebook.lesson():
            has_a_lab = True
            yield Work(Marks(submission.sender, file, lesson.id), notebook, lesson)
        else:
            unreadable[file] = _NO_LAB
    for file, why in unreadable.items():
        # Beside a lab, a picture or a zip of recordings is no failed submission.
        if not has_a_lab or file.lower().endswith(".ipynb") or why.startswith(CANNOT_OPEN):
            named = re.search(r"(?:^|[/_])(\d\d[a-z]?)_[^/]*$", file)
            lab = named[1] if named and named[1] in all_lessons() else ""
            yield Marks(submission.sender, file, lab, notes=[why], to_student=[why])


def _note_strays(everyone: list[Marks]) -> None:
    """Students who handed in another lab than the one that most did."""
    handed = {(marks.sender, marks.lab) for marks in everyone}
    size = len({sender for sender, _ in handed})
    usual = sorted(lab for lab, n in Counter(lab for _, lab in handed).items() if 2 * n > size)
    for marks in everyone:
        if usual and handed.isdisjoint((marks.sender, lab) for lab in usual):
            marks.is_stray = True
            marks.tell_both(f"This is lab {marks.lab}, and most handed in lab {listing(usual)}.")


def _read_without_running(work: Work) -> None:
    """Fill in all that the notebook's text tells."""
    marks, notebook, lab = work.marks, work.notebook, work.lab
    marks.terms = Terms(lab.lesson.edition, bool(lab.seed), lab.points, lab.texts("rubric"))
    marks.content = hashlib.sha256(ascii(notebook.cells).encode()).hexdigest()[:16]
    marks.headline = notebook.reported
    marks.answers, notes = find_answers(notebook, lab)
    marks.notes += notes


def judge_all(batch: list[Work], sandbox: Sandbox, progress: Path) -> int:
    """Fill in the verdicts. Return how many files an earlier run had already judged."""
    for work in batch:
        _read_without_running(work)
    own_seed = _seed(progress / "seed")
    ours = sorted(Path(__file__).parents[2].rglob("*.py"))
    code = hashlib.sha256(b"\0".join(path.read_bytes() for path in ours)).hexdigest()
    limits = sandbox.seconds, sandbox.megabytes, sandbox.bubblewrap

    def mark(work: Work) -> bool:
        marks, lab, seed = work.marks, work.lab, work.lab.seed or own_seed
        tests = lab.lesson.id, lab.lesson.edition, lab.own, lab.private
        about = code, seed, limits, tests, marks.file, marks.variant, marks.content
        path = progress / hashlib.sha256(ascii(about).encode()).hexdigest()
        try:
            judged, is_resumed = _JUDGEMENT.validate_json(path.read_bytes()), True
        except (OSError, ValueError):
            judged, is_resumed = judge(work.notebook, lab, marks.variant, seed, sandbox), False
            if not judged.timed_out:  # which is tried again each time
                with atomic_write(path) as file:
                    file.write(_JUDGEMENT.dump_json(judged))
        marks.verdicts = judged.verdicts
        marks.notes += judged.notes
        return is_resumed

    room = int(free_memory() // (sandbox.megabytes * 2**20))
    pool = ThreadPoolExecutor(max(1, min(cores(), room)))
    try:
        done = pool.map(mark, batch)
        return sum(tqdm(done, total=len(batch), unit="file", disable=None, leave=False))
    finally:
        pool.shutdown(cancel_futures=True)


def _seed(path: Path) -> str:
    """Drawn once, so that students cannot know the inputs and a second run uses the same."""
    if not path.exists():
        with atomic_write(path) as file:
            file.write(secrets.token_hex(16).encode())
    return path.read_text()
