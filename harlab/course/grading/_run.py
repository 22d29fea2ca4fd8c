"""Inside the sandbox: run a notebook, and judge each answer where the notebook checks it."""

import ast
import hashlib
import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from itertools import takewhile

import numpy as np
import pandas as pd

import harlab.course
from harlab.course._exercise import Asserted, Exercise, Personal, Verdict
from harlab.course._instructor_tests import asserted
from harlab.course._judging import Judge, Namespace
from harlab.course._lab import Lab
from harlab.course._lesson import find_lesson
from harlab.course._wording import raised
from harlab.course.grading._job import Job, Reply, Retest
from harlab.course.grading._plain import encode
from harlab.course.grading._plan import Step, plan
from harlab.course.grading._shell import new_shell
from harlab.course.grading._worker import quick_imports

_MOST_VERSIONS = 5


class WatchedJudge(Judge):
    """The same judge, which tells the grader what is running.

    If a step hangs or crashes, the grader starts again, with that step among those `given_up`.
    """

    def __init__(self, job: Job, namespace: Namespace, send: Callable[[Reply], None]) -> None:
        super().__init__(find_lesson(job.lab, job.edition), namespace)
        self.draw, self._given_up, self._send = job.draw, job.given_up, send
        self._open_steps: list[Reply] = [{"step": "", "slow": True}]

    @contextmanager
    def running(self, step: str, *, slow: bool = False) -> Iterator[None]:
        self._open_steps.append({"step": step, "slow": slow})
        self._send(self._open_steps[-1])
        try:
            yield
        finally:
            self._open_steps.pop()
            self._send(self._open_steps[-1])

    def _try(self, exercise: Exercise | Personal, answer: object, seed: int) -> Verdict:
        # What the earlier answers hold is part of the name: with them replaced, it may not hang.
        earlier = takewhile(lambda id: id != exercise.id, self.exercises)
        involved = [answer, *map(self.namespace.get, earlier if self.lesson.edition > 1 else [])]
        codes = [each.__code__.co_code for each in involved if inspect.isfunction(each)]
        step = f"check {exercise.id} {seed} {hashlib.sha256(b''.join(codes)).hexdigest()}"
        if step in self._given_up:
            return Verdict("wrong", self._given_up[step])
        with self.running(step):
            try:
                return super()._try(exercise, answer, seed)
            except (Exception, KeyboardInterrupt):
                return Verdict("wrong", "The answer is of a kind that cannot be checked.")


@dataclass
class Version:
    """One answer to one exercise."""

    answer: object
    when: tuple[int, int]
    verdict: Verdict | None = None  # None until it is judged
    names: Namespace | None = None  # the notebook's variables at its check


class Run:
    def __init__(self, job: Job, send: Callable[[Reply], None]) -> None:
        self._job, self._shell = job, new_shell()
        self._names: Namespace = self._shell.user_ns
        self._judge = WatchedJudge(job, self._names, send)
        self._checked = defaultdict[str, list[Version]](list)  # what went to `lab.check`
        self._defined = defaultdict[str, list[Version]](list)  # what the exercise's name held
        self._errors: dict[str, str] = {}
        self._passing: dict[str, list[Version]] = {}
        self._now = (0, 0)

    def judge_notebook(self) -> Reply:
        self._replace_the_lab()
        job = self._job
        needed = job.needed | job.tests.keys()
        steps, broken = plan(job.cells, job.handed_out, needed, self._shell.transform_cell)
        for cell, why in broken.items():
            for id in job.tests:
                if re.search(rf"^\s*(def\s+{id}\b|{id}\s*=)", job.cells[cell], re.M):
                    self._errors[id] = f"Its cell has a syntax error: {why}."
        waiting = [step for step in steps if self._run_meets_name_error(step)]
        # In the first edition, a cell may use a name that is set further down.
        while job.edition == 1 and len(waiting) < len(steps):
            steps, waiting = waiting, [step for step in waiting if self._run_meets_name_error(step)]
        return {"answers": {id: self._final_verdict(id) for id in job.tests}}

    def retest(self, test: Retest) -> Reply:
        """Keep the versions that pass. Give a verdict, and what the answer returned for it."""
        tried = [
            (version, self._retest_version(version, test)) for version in self._passing[test.id]
        ]
        passing = [(version, reply) for version, reply in tried if reply["status"] == "correct"]
        self._passing[test.id] = [version for version, _ in passing]
        return (passing or tried)[0][1]

    def _replace_the_lab(self) -> None:
        run = self

        class GradedLab(Lab):
            """Whatever a notebook passes to it, the grader's own lesson and tests are used."""

            def __init__(self, *_: object, **__: object) -> None:
                super().__init__(run._job.lab, edition=run._job.edition)
                self._judge, self._in_notebook = run._judge, True

            def check(self, id: str, answer: object, *_: object, **__: object) -> Verdict:
                return run._check(id, answer)

            def solution(self, id: str) -> None:
                """Nobody would read it."""

        vars(harlab)["Lab"] = vars(harlab.course)["Lab"] = GradedLab
        self._names.update(np=np, pd=pd, lab=GradedLab())

    def _run_meets_name_error(self, step: Step) -> bool:
        """Run one statement, and say whether it failed with a NameError."""
        key, code = f"cell {step.cell} {step.number}", ast.unparse(step.statement.node)
        self._now = (self._job.ran[step.cell] if self._job.edition == 1 else 0, step.cell)
        before = {id: self._names.get(id) for id in self._job.tests}
        error, why = None, self._job.given_up.get(key)
        if why is None:
            self._shell.execution_count = 1 + sum(map(bool, self._job.cells[: step.cell]))
            with self._judge.running(key, slow=step.is_the_labs or step.statement.is_import):
                shown = step.ends_cell
                with quick_imports() if step.statement.is_import else nullcontext():
                    outcome = self._shell.run_cell(code, store_history=shown, silent=not shown)
            if error := outcome.error_before_exec or outcome.error_in_exec:
                why = raised("code", type(error).__name__, code.partition("\n")[0], str(error))
        for id, answer in before.items():
            is_set = id in step.statement.sets
            if why and is_set:
                self._errors[id] = why
            elif is_set or self._names.get(id) is not answer:
                self._defined[id].append(Version(self._names.get(id), self._now))
        return isinstance(error, NameError)

    def _exercise(self, id: str, code: str | None) -> Exercise | Personal:
        if code is not None:
            return asserted(id, code, self._names)
        return self._judge.exercises.get(id, self._judge.lesson.personal)

    def _check(self, id: str, answer: object) -> Verdict:
        if id not in self._job.tests:
            return Verdict("recorded")
        verdict = self._judge.check(self._exercise(id, self._job.tests[id]), answer)
        self._checked[id].append(Version(answer, self._now, verdict, dict(self._names)))
        return verdict

    def _versions(self, id: str) -> list[Version]:
        """The answers that may earn the marks."""
        checked, defined = self._checked[id], self._defined[id]
        others = [each for each in checked if all(each.answer is not w.answer for w in defined)]
        given = [v for v in defined + others if v.answer is not None and v.answer is not ...]
        given.sort(key=lambda version: version.when)
        first_edition = self._job.edition == 1
        one_try = first_edition or id in self._job.undisclosed
        if given and not callable(given[-1].answer) and one_try:
            # Only the last value counts, or else a student could give every option.
            return [*(each for each in checked if each.answer is given[-1].answer), given[-1]]
        now = Version(self._judge.current(id), self._now)  # as the notebook's summary judges it
        older = [v for v in reversed(given) if callable(v.answer)] if first_edition else []
        return [*reversed(checked), now, *older[:_MOST_VERSIONS]]

    def _final_verdict(self, id: str) -> Reply:
        exercise = self._exercise(id, self._job.tests[id])
        judged: list[tuple[Verdict, Version]] = []
        for version in self._versions(id):
            same = [(verdict, other) for verdict, other in judged if other.answer is version.answer]
            if version.verdict is not None:
                judged.append((version.verdict, version))
            elif not any(verdict or other.verdict is None for verdict, other in same):
                judged.append((self._judge.verdict(exercise, version.answer), version))
        self._passing[id] = [version for verdict, version in judged if verdict][:_MOST_VERSIONS]
        verdict, best = max(judged, key=lambda pair: _rank(pair[0]))
        if verdict.status == "not attempted":
            error = self._errors.get(id)
            verdict = Verdict("wrong", error) if error else Verdict("not attempted")
        if verdict.status != "recorded":
            return asdict(verdict)
        return asdict(verdict) | {"value": np.asarray(best.answer, dtype=float).tolist()}

    def _retest_version(self, version: Version, test: Retest) -> Reply:
        outcomes: list[object] = []  # plain copies, from which the grader repeats the test

        def note(outcome: object) -> None:
            with suppress(Exception):
                is_error = isinstance(outcome, BaseException)
                outcomes.append([is_error, type(outcome).__name__ if is_error else encode(outcome)])

        with self._judge.using(version.names or {}):
            exercise = self._exercise(test.id, test.code)
            if isinstance(exercise, Asserted):
                exercise = replace(exercise, private=test.private, on_outcome=note)
            verdict = self._judge.verdict(exercise, version.answer, test.seed)
        is_function = inspect.isfunction(version.answer)
        if not is_function:
            note(version.answer)
        return asdict(verdict) | {"is_function": is_function, "outcomes": outcomes}


def _rank(verdict: Verdict) -> tuple[float, bool, bool]:
    return verdict.share, verdict.status == "recorded", verdict.status == "wrong"
