"""Exercises, and how an answer is judged.

An exercise is one function or one named answer. A function is tried on small generated data. A
verdict names the likely mistake, and never gives the answer.
"""

import copy
import inspect
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, wraps
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from harlab.course._html import Tone, box
from harlab.course._wording import as_call, describe, quote, raised

Function = Callable[..., Any]
Arguments = Sequence[object]
Options = Mapping[str, object]
Status = Literal["correct", "not attempted", "wrong", "recorded"]
CHANGED_INPUT = (
    "Your function changed an array that it was given, which would spoil the caller's data. "
    "Work on a `.copy()`, or build a new array."
)
USES_HARLAB = (
    "Your answer relies on harlab, or on the lab's data or models. Use what the exercise gives "
    "you, with Python, NumPy, pandas, scikit-learn or torch."
)
FAILS_PRIVATE = "It fails a private test."
_TONES: dict[Status, Tone] = {"correct": "good", "wrong": "warn"}
_UNKNOWN_MISTAKE = "That is not it. Try a hint."
_RETURNED_NOTHING = "Your function returned nothing. Does it end with a `return` line?"
_STILL_BLANK = "Delete the `raise` line, write your code, and run that cell."


@dataclass(frozen=True, repr=False)
class Verdict:
    """The outcome of a check. It is true if the answer is correct."""

    status: Status
    message: str = ""
    parts: tuple[bool, ...] = ()  # for a `Checklist`: which of its behaviours hold

    def __bool__(self) -> bool:
        return self.status == "correct"

    @property
    def share(self) -> float:
        """The share of the exercise's points that the answer earns."""
        return sum(self.parts) / len(self.parts) if self.parts else float(bool(self))

    @property
    def _heading(self) -> str:
        return "Not yet." if self.status == "wrong" else f"{self.status.capitalize()}."

    def __repr__(self) -> str:
        return f"{self._heading} {self.message}".strip()

    def _repr_html_(self) -> str:
        return box(self._heading, self.message, _TONES.get(self.status, "info"))


class Wrong(Exception):
    """Raised while judging, with what the student should be told."""


class _NotAttempted(BaseException):  # so that `except Exception` in a test does not catch it
    pass


@dataclass(frozen=True, kw_only=True)
class Exercise:
    id: str  # also the name of the function or variable in the notebook
    hints: tuple[str, ...] = ()
    #: Each text of feedback, with the wrong answer that gets it.
    mistakes: Mapping[str, Any] = field(default_factory=dict)
    is_function: bool = True  # False for an answer that is a value
    forbidden: tuple[str, ...] = ()  # library functions that would do the whole job
    #: Brings the many right forms of an output (a list, an array, a Series) to the one form that
    #: the rest of the lab uses.
    tidy: Function = field(default=lambda output: output)

    def check(self, answer: object, seed: int = 0) -> Verdict:
        try:
            if answer is None or answer is ...:
                raise _NotAttempted("Replace the `...` with your answer, and run that cell.")
            return self.verdict(answer, seed)
        except _NotAttempted as reason:
            return Verdict("not attempted", str(reason))
        except Wrong as reason:
            return Verdict("wrong", str(reason))

    def verdict(self, answer: Any, seed: int) -> Verdict:
        self.judge(answer, np.random.default_rng(seed))
        return Verdict("correct")

    def judge(self, answer: Any, rng: np.random.Generator) -> None:
        """Raise `Wrong` unless the answer is right."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Answer(Exercise):
    """A number, or the letter of an option."""

    right: float | str
    is_function: bool = False

    def read(self, answer: Any) -> object:
        """Raise `Wrong` unless the answer has the right form."""
        if isinstance(self.right, str):
            answer = answer.strip(" ().").lower() if isinstance(answer, str) else None
            letters = sorted([self.right, *self.mistakes.values()])
            if answer not in letters:
                raise Wrong(f"Give one letter in quotes, from `'a'` to `'{letters[-1]}'`.")
        elif not isinstance(answer, int | float | np.number):
            raise Wrong("Give one number, without quotes.")
        elif isinstance(answer, float) and isinstance(self.right, int) and answer % 1:
            raise Wrong("This is a count, so it must be a whole number.")
        return answer

    def judge(self, answer: object, rng: np.random.Generator) -> None:
        answer = self.read(answer)
        if answer != self.right:
            known = (feedback for feedback, wrong in self.mistakes.items() if wrong == answer)
            raise Wrong(next(known, _UNKNOWN_MISTAKE))


@dataclass(frozen=True, kw_only=True)
class Measured(Exercise):
    """A number that the student computes from data, which differs from student to student.

    The seed of its check is the student's `my_draw`. `right`, and each of the `mistakes`, is a
    function of that seed.
    """

    right: Callable[[int], Any]  # one number, or several that are equally right
    kind: Literal["share", "whole number", "number"]
    is_function: bool = False

    def read(self, answer: object) -> float:
        """Raise `Wrong` unless the answer has the right form."""
        if not isinstance(answer, Real) or not np.isfinite(number := float(answer)):
            raise Wrong(f"Give one number. This is {describe(answer)}.")
        if self.kind == "share" and not 0 <= number <= 1:
            raise Wrong("Give a share from 0 to 1, not a percentage.")
        if self.kind == "whole number" and number % 1:
            raise Wrong("Give a whole number.")
        return number

    def verdict(self, answer: Any, seed: int) -> Verdict:
        number = self.read(answer)

        def is_near(function: Callable[[int], Any], tolerance: float = 1e-4) -> bool:
            return bool(np.isclose(function(seed), number, 0, tolerance).any())

        if is_near(self.right):
            return Verdict("correct")
        known = [feedback for feedback, mistake in self.mistakes.items() if is_near(mistake)]
        if is_near(self.right, 0.005):
            known.append("That is close. If you rounded, keep at least four decimals.")
        return Verdict("wrong", next(iter(known), _UNKNOWN_MISTAKE))


@dataclass(frozen=True, kw_only=True)
class Computation(Exercise):
    """A function with one right output for each input."""

    cases: Callable[[np.random.Generator], Iterable[tuple[Any, ...]]]
    right: Function
    returns: str  # completes "It should return ..."
    #: Arguments small enough to work out by hand, with lists for arrays. They are shown, with the
    #: right output and the student's, when no known mistake fits.
    example: tuple[Any, ...] = ()
    other_examples: tuple[tuple[Any, ...], ...] = ()  # for an answer that is right on the first
    tolerance: float = 1e-4

    def judge(self, answer: Any, rng: np.random.Generator) -> None:
        cases = list(self.cases(rng))
        outputs = [call(answer, *case) for case in cases]

        def agrees_with(function: Function) -> bool:
            with np.errstate(all="ignore"):
                theirs = [function(*case) for case in cases]
            return all(same(a, b, self.tolerance) for a, b in zip(outputs, theirs, strict=True))

        if agrees_with(self.right):
            return
        for feedback, mistake in self.mistakes.items():
            if agrees_with(mistake):
                raise Wrong(feedback)
        problem = "The result has the right form, but wrong values."
        for output, case in zip(outputs, cases, strict=True):
            if not same(output, self.right(*case), np.inf):
                problem = _wrong_form(output, self.returns)
                break
        raise Wrong(f"{problem}\n{self._on_the_example(answer)}")

    def _on_the_example(self, answer: Function) -> str:
        if not self.example:
            return "Try a hint."
        for example in (self.example, *self.other_examples):
            case = [np.array(a) if isinstance(a, list) else a for a in example]
            code, expected = as_call(self.id, case), self.right(*case)
            should = f"For example, {code} should give {quote(expected)}"
            try:
                output = call(answer, *case)
            except Wrong:
                return f"{should}. Run that in a new cell."
            if not same(output, expected, self.tolerance):
                return f"{should}, and yours gives {quote(output)}."
        return f"It is right for {code}, but not for every input. Try a hint."


@dataclass(frozen=True, kw_only=True)
class Behaviour(Exercise):
    """A function with many right outputs, judged by their properties."""

    test: Callable[[Function, np.random.Generator], None]

    def judge(self, answer: Any, rng: np.random.Generator) -> None:
        self.test(partial(call, answer), rng)


@dataclass(frozen=True, kw_only=True)
class Checklist(Exercise):
    """A longer answer. Each of its `behaviours` earns an equal part of the points."""

    behaviours: tuple[str, ...]  # each completes "Your function..."
    #: Gives one text per behaviour: what is wrong, or "" if it holds. It raises `Wrong` for an
    #: answer that does none of the job.
    test: Callable[[Any, np.random.Generator], Sequence[str]]
    returns: str = ""  # completes "It should return ..."

    def verdict(self, answer: Any, seed: int) -> Verdict:
        from joblib import parallel_config

        def run(*arguments: object) -> object:
            # Only arrays are copied: the test wants to see what happened to its model.
            copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
            output = _call_with_feedback(answer, copies, {})
            try:
                return self.tidy(output)
            except (TypeError, ValueError, LookupError, AttributeError, RuntimeError):
                raise Wrong(_wrong_form(output, self.returns)) from None

        # With `n_jobs=2`, the recording model would be fitted out of sight in another process.
        with parallel_config(backend="sequential"):
            problems = self.test(run if self.is_function else answer, np.random.default_rng(seed))
        parts = tuple(not problem for problem in problems)
        if all(parts):
            return Verdict("correct", parts=parts)
        lines = [
            f"{'Done' if holds else 'To do'}: it {behaviour}."
            for behaviour, holds in zip(self.behaviours, parts, strict=True)
        ]
        return Verdict("wrong", "\n".join([next(filter(None, problems)), *lines]), parts)


@dataclass(frozen=True, kw_only=True)
class Asserted(Exercise):
    """Judged by ``test=`` cells: each test takes the answer and a generator, and asserts."""

    tests: Sequence[Function]
    private: bool = False
    on_outcome: Callable[[object], None] = field(default=lambda outcome: None)

    def judge(self, answer: Any, rng: np.random.Generator) -> None:
        outcomes: list[object] = []  # what each call of the answer returned or raised

        def watched(*arguments: object, **options: object) -> object:
            try:
                outcomes.append(_call_and_protect_inputs(answer, arguments, options))
            except (Exception, SystemExit) as error:  # which the test may be waiting for
                outcomes.append(error)
                self.on_outcome(error)
                raise
            self.on_outcome(outcomes[-1])
            return outcomes[-1]

        # Anything but a function, such as a fitted scaler or a class, goes to the test as it is.
        tested = wraps(answer)(watched) if inspect.isfunction(answer) else answer
        for test in self.tests:
            try:
                test(tested, rng)
            except (Exception, SystemExit) as error:
                raise Wrong(self._feedback(error, answer, outcomes)) from None

    def _feedback(self, error: BaseException, answer: Function, outcomes: list[object]) -> str:
        by_the_answer = any(outcome is error for outcome in outcomes)
        asserted = isinstance(error, AssertionError) and not by_the_answer
        if self.private:
            # Only what the instructor wrote after an assert is safe to show. Any other error,
            # the student's own above all, may quote the test's inputs.
            written = asserted and traceback.extract_tb(error.__traceback__)[-1].name == "test"
            return (str(error).strip() if written else "") or FAILS_PRIVATE
        if isinstance(error, Wrong):
            return str(error)
        if by_the_answer:
            return _explain(error, answer)
        if outcomes and outcomes[-1] is None and not (asserted and str(error)):
            return _RETURNED_NOTHING
        if outcomes and not asserted:  # the test's own code could not use the result
            return f"It returned {describe(outcomes[-1])}, and the test cannot use that: {error}"
        return str(error).strip() or "It fails a test."


@dataclass(frozen=True)
class Variant:
    """One student's version of a question, with the variables that it gives them."""

    question: str
    given: Mapping[str, object]
    right: list[float]

    def exercise(self, id: str) -> Exercise:
        def test(answer: Any, rng: np.random.Generator) -> None:
            right = np.array(self.right)
            if same(answer, right, 1e-3):
                return
            if not same(answer, right, np.inf):
                raise Wrong(f"It is {describe(answer)}. It should be {len(right)} numbers.")
            if same(answer, 100 * right, 0.1):
                raise Wrong("Those are the right percentages. The question asks for shares.")
            if same(answer, right, 0.006):
                raise Wrong("That is close. Did you round to fewer than four decimals?")
            hits = np.isclose(np.asarray(answer, dtype=float), right, 0, 1e-3).sum()
            verb = "matches" if hits == 1 else "match"
            raise Wrong(f"Of the {len(right)} numbers, {hits} {verb} the answer.")

        return Asserted(id=id, tests=[test])


@dataclass(frozen=True)
class Personal:
    """An exercise whose answer follows from a secret seed, so that no solution can be published.

    Released notebooks are graded by drawing again, so a released `draw` must never change.
    """

    id: str
    draw: Callable[[np.random.RandomState], Variant]
    shares: bool = False  # whether every number of the answer is from 0 to 1

    def read(self, answer: object) -> None:
        """Raise `Wrong` unless the answer has the right form, which all variants have in common."""
        some = self.draw(np.random.RandomState(0)).right
        if not same(answer, some, np.inf):
            raise Wrong(f"Give a list of {len(some)} numbers, in the order of the question.")
        if self.shares and not same(answer, [0.5] * len(some), 0.5):
            raise Wrong("Give shares from 0 to 1, not percentages.")


def call(function: object, /, *arguments: object, **options: object) -> Any:
    """Run a student's function on copies, and turn whatever goes wrong into feedback."""
    return _call_with_feedback(function, copy.deepcopy(arguments), options)


def _call_with_feedback(function: object, arguments: Arguments, options: Options) -> Any:
    if not callable(function):
        raise Wrong("Pass the function itself to the check: its name, without brackets.")
    try:
        output = _call_and_protect_inputs(function, arguments, options)
    except Wrong:
        raise
    except (Exception, SystemExit) as error:
        raise Wrong(_explain(error, function)) from None
    if output is None or output is ...:
        raise Wrong(_RETURNED_NOTHING)
    return output


def _call_and_protect_inputs(function: Function, arguments: Arguments, options: Options) -> Any:
    before = [(each, each.tobytes()) for each in arguments if isinstance(each, np.ndarray)]
    numpy_names = dict(vars(np))
    try:
        with np.errstate(all="ignore"):
            output = function(*arguments, **options)
    except NotImplementedError:
        raise _NotAttempted(_STILL_BLANK) from None
    finally:  # a slip such as `np.mean = np.mean(x)` would break every later exercise too
        vars(np).update(numpy_names)
    if any(array.tobytes() != content for array, content in before):
        raise Wrong(CHANGED_INPUT)
    return output


def _wrong_form(output: object, returns: str) -> str:
    return f"It returned {describe(output)}. It should return {returns}."


def _explain(error: BaseException, function: Function) -> str:
    function = inspect.unwrap(function)
    own_file = function.__code__.co_filename if inspect.isfunction(function) else None
    lines = [f.line for f in traceback.extract_tb(error.__traceback__) if f.filename == own_file]
    return raised("function", type(error).__name__, lines[-1] if lines else None, str(error))


def same(output: Any, expected: Any, tolerance: float) -> bool:
    """Compare leniently: a list will do for an array, and a Series for a dict."""
    if isinstance(expected, str):
        return isinstance(output, str) and (tolerance == np.inf or output == expected)
    try:
        if isinstance(expected, dict):
            output = dict(output) if isinstance(output, Mapping | pd.Series) else {}
            keys = output.keys() == expected.keys()
            return keys and all(same(output[k], v, tolerance) for k, v in expected.items())
        if isinstance(expected, tuple):
            return all(same(a, b, tolerance) for a, b in zip(output, expected, strict=True))
        got, wanted = np.asarray(output, dtype=float), np.asarray(expected, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        return False
    if got.shape != wanted.shape:
        return False
    return tolerance == np.inf or np.allclose(got, wanted, 0, tolerance, equal_nan=True)
