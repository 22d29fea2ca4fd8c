"""Pick out of a notebook the few statements that one answer needs.

So grading trains no model, and neither the order of the cells nor an unrelated error matters.
"""

import ast
import dis
import re
import threading
import warnings
from collections import defaultdict
from dataclasses import dataclass

from harlab.course._self_check import instructions
from harlab.course.grading._notebook import Cell

_USUAL = {"np": "import numpy as np", "pd": "import pandas as pd"}
_MOST_ATTEMPTS = 5
_MOST_STEPS = 20  # functions that call each other would lead down for ever
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_parsing = threading.RLock()  # neither Python 3.11's parser nor catch_warnings is safe in threads

Place = tuple[int, int]  # a cell, and a statement in it


@dataclass(frozen=True)
class Statement:
    code: str
    sets: frozenset[str]  # names that it binds
    alters: frozenset[str]  # names whose object it may change, as in `x.append(1)` or `x[0] = 1`
    uses: frozenset[str]
    is_blank: bool  # as it was handed out
    is_function: bool


class Program:
    def __init__(self, cells: list[Cell]) -> None:
        self._sources = [cell for cell in cells if cell.kind == "code"]
        self._cells = [_statements(cell.source) for cell in self._sources]
        self._touching = defaultdict[str, list[Place]](list)  # where a name is bound or altered
        for cell, statements in enumerate(self._cells):
            for number, statement in enumerate(statements):
                for name in () if statement.is_blank else statement.sets | statement.alters:
                    self._touching[name].append((cell, number))

    def attempts(self, name: str) -> list[list[str]]:
        """For each definition of `name` that counts, the statements to run.

        Any version of a function may earn its mark. Of several values only the one that was run
        last counts, or else a student could give every option.
        """
        homes = sorted(self._homes(name), key=lambda n: (self._sources[n].ran, n), reverse=True)
        if not all(any(s.is_function for s in self._cells[n] if name in s.sets) for n in homes):
            homes = homes[:1]
        distinct = dict.fromkeys(tuple(self._needs(name, home)) for home in homes[:50])
        return [list(statements) for statements in distinct][:_MOST_ATTEMPTS]

    def syntax_error(self, name: str) -> str | None:
        """Why a cell that seems to hold this answer cannot be read."""
        for cell in self._sources:
            if re.search(rf"^\s*(def\s+{name}\b|{name}\s*=)", cell.source, re.M):
                try:
                    _parse(cell.source)
                except _UNPARSABLE as error:
                    return f"Its cell has a syntax error: {getattr(error, 'msg', 'too deep')}."
        return None

    def _homes(self, name: str) -> list[int]:
        return sorted({cell for cell, _ in self._binding(name)})

    def _binding(self, name: str) -> list[Place]:
        return [(c, n) for c, n in self._touching[name] if name in self._cells[c][n].sets]

    def _givers(self, name: str, at: Place) -> list[Place]:
        """What gives `name` its value at this place: from the nearest cell above, or one below."""
        touching, bound = self._touching[name], self._binding(name)
        if above := [cell for cell, n in bound if (cell, n) < at]:
            return [place for place in touching if (above[-1], 0) <= place < at]
        return [place for place in touching if bound and place[0] == bound[0][0]]

    def _needs(self, name: str, home: int) -> list[str]:
        # Statements run in the notebook's order, but one that is needed from further up comes
        # earlier: the more such steps down the page lead to it, the earlier.
        steps_down: dict[Place, int] = {}
        todo = [(place, 0) for place in self._touching[name] if place[0] == home]
        while todo:
            place, steps = todo.pop()
            if steps_down.get(place, -1) >= steps:
                continue
            steps_down[place] = steps
            cell, number = place
            statement = self._cells[cell][number]
            at = (cell, len(self._cells[cell]) if statement.is_function else number)
            for used in statement.uses:
                for giver in self._givers(used, at):
                    todo.append((giver, min(steps + (giver[0] > cell), _MOST_STEPS)))
        order = sorted(steps_down, key=lambda place: (-steps_down[place], place))
        picked = [self._cells[cell][number] for cell, number in order]
        usual = [code for short, code in _USUAL.items() if any(short in s.uses for s in picked)]
        everything = [s.code for cell in self._cells for s in cell if s.code.endswith("import *")]
        imports = [s.code for s in picked if s.code.startswith(("import ", "from "))]
        return [*dict.fromkeys([*usual, *everything, *imports]), *(s.code for s in picked)]


def _parse(source: str) -> ast.Module:
    with _parsing, warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except SyntaxError:  # IPython's own lines: %magic, !command and help?
            source = re.sub(r"^([ \t]*)%time ", r"\1", source, flags=re.M)
            return ast.parse(
                re.sub(r"^([ \t]*)([%!?].*|[\w.]+\?\??)$", r"\1pass", source, flags=re.M)
            )


def _statements(source: str) -> list[Statement]:
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):
            return [_statement(node) for node in _parse(source).body]
    except _UNPARSABLE:
        return []


def _statement(node: ast.stmt) -> Statement:
    compiled = compile(ast.Module([node], []), "cell", "exec")
    sets = {step.argval for step in dis.get_instructions(compiled) if step.opname == "STORE_NAME"}
    uses, own = set(), set()  # a loop reads its own variable, and needs nobody else's of that name
    for step in instructions(compiled):
        if step.opname == "STORE_NAME" and step.argval in sets:
            own.add(step.argval)
        elif step.opname in ("LOAD_NAME", "LOAD_GLOBAL") and step.argval not in own:
            uses.add(step.argval)
    code = ast.unparse(node)
    if isinstance(node, ast.FunctionDef):
        body = node.body[bool(ast.get_docstring(node)) :]
        blank = [ast.unparse(line) for line in body] == ["raise NotImplementedError"]
        return Statement(code, frozenset(sets), frozenset(), frozenset(uses), blank, True)
    function = isinstance(getattr(node, "value", None), ast.Lambda)
    blank = isinstance(node, ast.Assign) and code.endswith(" = ...")
    return Statement(code, frozenset(sets), _altered(node), frozenset(uses), blank, function)


def _altered(statement: ast.stmt) -> frozenset[str]:
    targets: list[ast.expr] = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            targets.append(node.value)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            targets += [call.func.value] if isinstance(call.func, ast.Attribute) else []
    names = set()
    for target in targets:
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        names |= {target.id} if isinstance(target, ast.Name) else set()
    return frozenset(names - _USUAL.keys())
