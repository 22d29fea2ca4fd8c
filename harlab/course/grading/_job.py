"""What the grader sends into the sandbox, and what comes back."""

from dataclasses import dataclass
from typing import Any

#: One line of JSON from the sandbox. A student's code may have written it, so it can hold anything.
Reply = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """Run one notebook, and judge its answers as its own checks would."""

    lab: str
    edition: int
    undisclosed: set[str]  # exercises whose check does not say whether a value is right
    draw: int | None  # the `my_draw` that this student was given, in a release for marks
    cells: list[str]  # the notebook's code cells
    ran: list[int]  # the execution count of each
    handed_out: list[str]  # the lab's own code cells, without its exercises
    tests: dict[str, str | None]  # for each exercise, the instructor's public asserts, if any
    needed: set[str]  # names that the instructor's tests may read
    given_up: dict[str, str]  # steps that hung or crashed in an earlier try, each with why


@dataclass(frozen=True)
class Retest:
    """Try an answer that passed its check on one more test."""

    id: str
    code: str | None  # the instructor's asserts, or None for the lab's own check
    seed: int
    private: bool = False
    decides: bool = True  # False for a test that the answer has passed, and that is only repeated
