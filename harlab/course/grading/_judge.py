"""Have one notebook judged in a sandbox, and add what only the instructor may know."""

import builtins
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import harlab.data
from harlab._validate import listing
from harlab.course._assignment import Assignment
from harlab.course._course import derive
from harlab.course._exercise import FAILS_PRIVATE, Verdict
from harlab.course._instructor_tests import asserted
from harlab.course._notebooks import handed_out
from harlab.course.grading._job import Job, Reply, Retest
from harlab.course.grading._notebook import Notebook
from harlab.course.grading._plain import decode
from harlab.course.grading._sandbox import Sandbox, Stopped, Worker
from harlab.data import CATALOGUE

_FRESH_ROUNDS = 2  # sets of inputs that a student cannot know
_MOST_RESTARTS = 8
_GARBLED = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)


@dataclass
class Judgement:
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # for the instructor
    timed_out: bool = False  # whether a time limit may have cost a mark
    #: The answers that passed an instructor's test in the sandbox, and not when it was repeated.
    not_repeated: set[str] = field(default_factory=set)


def judge(
    notebook: Notebook, lab: Assignment, student: str | None, seed: str, sandbox: Sandbox
) -> Judgement:
    """One verdict per exercise. With `student` None, nobody knows which variant to mark."""
    judged = _with_restarts(notebook, lab, student, seed, sandbox)
    if judged.timed_out:
        longer = replace(sandbox, seconds=2 * sandbox.seconds)
        judged = _with_restarts(notebook, lab, student, seed, longer)
    if judged.timed_out:
        judged.notes.append(
            "Some of its code ran out of time in two tries, or the machine stopped it. That may "
            "have cost marks. To allow more time, raise --timeout."
        )
    if doubtful := sorted(judged.not_repeated & lab.repeatable):
        judged.notes.append(
            f"The answer to {listing(doubtful)} has its marks, but its outputs did not pass when "
            "the test was repeated outside the sandbox. Read its code."
        )
    return judged


def _with_restarts(
    notebook: Notebook, lab: Assignment, student: str | None, seed: str, sandbox: Sandbox
) -> Judgement:
    """When a step hangs or crashes, start again without it."""
    job, timed_out = _make_job(notebook, lab, student), False
    if set(job.cells) <= {cell.source for cell in handed_out(lab)}:
        return Judgement(dict.fromkeys(job.tests, Verdict("not attempted")))
    # The data that the student had, so that a number taken from it is the same here.
    names = [name for name in CATALOGUE if name != "watch" and harlab.data.on_disk(name)]
    data = [] if notebook.data_sets == {"watch"} else list(map(harlab.data.location, names))
    for _ in range(_MOST_RESTARTS):
        try:
            with sandbox.start(data) as worker:
                judged = _ask_for_verdicts(worker, job, lab, student or "", seed)
        except Stopped as stop:
            why, timed_out = str(stop), timed_out or stop.timed_out
            if not stop.step or stop.step in job.given_up:
                break
            job.given_up[stop.step] = why
        except _GARBLED:
            why = "Your code disturbed the grader."
            break
        else:
            wrong = any(verdict.status == "wrong" for verdict in judged.verdicts.values())
            judged.timed_out = timed_out and wrong
            return judged
    note = f"The notebook could not be run to its end, so mark it by hand. {why}"
    return Judgement(dict.fromkeys(job.tests, Verdict("wrong", why)), [note], timed_out)


def _make_job(notebook: Notebook, lab: Assignment, student: str | None) -> Job:
    tests = {id: lab.own.get(id) for id in lab.exercises}
    if lab.seed and student is not None:
        tests[lab.lesson.personal.id] = None
    cells = [cell for cell in notebook.cells if cell.kind == "code"]
    return Job(
        lab=lab.lesson.id,
        edition=lab.lesson.edition,
        undisclosed=set(tests if lab.seed else lab.private),
        draw=lab.draw(student) if lab.seed and student is not None else None,
        cells=[cell.source for cell in cells],
        ran=[cell.ran for cell in cells],
        handed_out=[
            cell.source
            for cell in handed_out(lab)
            if cell.cell_type == "code" and cell.id not in lab.points
        ],
        tests=tests,
        needed=lab.read_by_tests,
        given_up={},
    )


def _ask_for_verdicts(
    worker: Worker, job: Job, lab: Assignment, student: str, seed: str
) -> Judgement:
    answers = worker.ask(job)["answers"]
    judged = Judgement({id: _read_verdict(answers[id]) for id in job.tests})
    personal = lab.lesson.personal.id
    if personal in job.tests:  # the sandbox knows only whether this answer has the right form
        if judged.verdicts[personal].share:
            raise ValueError("a forged verdict")
        if "value" in answers[personal]:
            exercise = lab.variant(student).exercise(personal)
            judged.verdicts[personal] = exercise.check(answers[personal]["value"])
    # The private tests come last. After them, no text from the sandbox reaches the student.
    for test in sorted(_retests(lab, seed), key=lambda test: test.private):
        if judged.verdicts[test.id]:
            _retest(worker, test, judged)
    for id in lab.private:  # in an exercise with part marks, the private tests are one more part
        if (verdict := judged.verdicts[id]).parts:
            judged.verdicts[id] = replace(verdict, parts=(*verdict.parts, bool(verdict)))
    return judged


def _retests(lab: Assignment, seed: str) -> Iterator[Retest]:
    for id in lab.exercises:
        fresh = [derive(seed, id, str(n)) for n in range(_FRESH_ROUNDS)]
        if lab.lesson.edition == 1:  # whose notebooks say that the grader uses other inputs
            yield from (Retest(id, lab.own.get(id), each) for each in fresh)
        elif id in lab.own:
            yield Retest(id, lab.own[id], 0, decides=False)
        for code in lab.private.get(id, []):
            yield from (Retest(id, code, each, private=True) for each in fresh)


def _retest(worker: Worker, test: Retest, judged: Judgement) -> None:
    reply = worker.ask(test)
    verdict = _read_verdict(reply)
    repeated = verdict if test.code is None else _repeat_outside(test, test.code, reply)
    if verdict and not repeated:
        judged.not_repeated.add(test.id)
    if verdict or not test.decides:
        return
    if test.private:
        # The student's code can see the test. So show only words that the instructor wrote.
        quoted = verdict.message if verdict.message in (test.code or "") else ""
        message = quoted or repeated.message or FAILS_PRIVATE
        verdict = Verdict("wrong", message, judged.verdicts[test.id].parts)
    judged.verdicts[test.id] = verdict


def _repeat_outside(test: Retest, code: str, reply: Reply) -> Verdict:
    """Run an instructor's test here, on what the answer returned in the sandbox.

    Code in the sandbox could forge a verdict. It could not forge the right outputs.
    """
    outcomes = iter(reply["outcomes"])

    def answer(*_: object, **__: object) -> object:
        is_error, content = next(outcomes)
        if not is_error:
            return decode(content)
        kind = getattr(builtins, content, None)
        raise kind if isinstance(kind, type) and issubclass(kind, Exception) else Exception

    try:
        exercise = replace(asserted(test.id, code, {}), private=True)
        return exercise.check(answer if reply["is_function"] else answer(), test.seed)
    except Exception:
        return Verdict("wrong")


def _read_verdict(reply: Reply) -> Verdict:
    if reply["status"] not in ("correct", "not attempted", "wrong", "recorded"):
        raise ValueError(reply["status"])
    message = str(reply["message"])[:2000].encode(errors="replace").decode()
    return Verdict(reply["status"], message, tuple(map(bool, reply["parts"])))
