"""Answers to the labs' exercises as students write them: right ones, and wrong ones.

There is one module per lab. A right answer is the body of the exercise's function. A wrong one is
a change to the lab's solution: the old text, the new text, the share of the marks that it earns,
and words that its feedback must hold.

An exercise with a ``test=`` cell needs none. Its solution then serves as the right answer, and
``return 0`` as the wrong one.
"""

from importlib import import_module
from pkgutil import iter_modules
from textwrap import dedent, indent

from harlab.course._source import _SOLUTION, reference_code

_LABS = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
RIGHT = {id: answers for lab in _LABS for id, answers in lab.RIGHT.items()}
WRONG = {id: answers for lab in _LABS for id, answers in lab.WRONG.items()}


def right_answers(lesson, id):
    """The exercise's cell, once for each style."""
    cell = reference_code(lesson)[id]
    if id not in RIGHT:
        return [cell]
    bodies = (indent(dedent(body).strip(), "    ") for body in RIGHT[id])
    return [_SOLUTION.sub(lambda _, body=body: body, cell) for body in bodies]


def wrong_answers(lesson, id):
    """The exercise's cell with each mistake, the share that it earns, and words of its feedback."""
    head, marker, solution = reference_code(lesson)[id].partition("### BEGIN SOLUTION")
    if id not in WRONG:
        yield f"{head}return 0", 0, ""
    for old, new, share, words in WRONG.get(id, []):
        assert old in solution, (id, old)
        yield head + marker + solution.replace(old, new), share, words
