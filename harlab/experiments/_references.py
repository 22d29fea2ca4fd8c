"""Read a user's function, and find everything outside it that it refers to.

This reads the bytecode and not the text, because a cell may have been edited since it was run.
"""

import builtins
import dis
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any

from harlab.experiments._allowed import (
    CHANGING,
    GENERATORS,
    SEED_NAMES,
    Unknown,
    allows_attribute,
    is_library,
)

_NO_EFFECT = {"EXTENDED_ARG", "NOP", "PRECALL", "PUSH_NULL"}


@dataclass
class _Step:
    """One instruction, with the attributes that are read from its result: np.fft.rfft is one."""

    action: str
    argument: Any
    attributes: list[str] = field(default_factory=list)


class References:
    """Raises `Unknown` if the function does something that is not allowed.

    Attributes
    ----------
    values : list
        The variables, functions and classes that it names, in order.
    seeds : set of str
        The attributes of ``self`` that it uses as seeds.
    passes_seed : bool
        Whether it gives a seed to some call, by keyword.
    """

    def __init__(self, function: FunctionType, *, in_network: bool) -> None:
        self.values: list[tuple[str, object]] = []
        self.seeds: set[str] = set()
        self.passes_seed = False
        self._in_network = in_network
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self._closure = {name: cell.cell_contents for name, cell in cells}
        self._globals = vars(builtins) | function.__globals__
        self._imported: list[tuple[str, object]] = []
        self._read(function.__code__)

    def _read(self, code: CodeType) -> None:
        steps = _steps(code)
        self._imported += _imports(steps)
        for i, step in enumerate(steps):
            self._check(step)
            if step.action == "KEYWORDS":
                for back, keyword in enumerate(reversed(step.argument), start=1):
                    if keyword in SEED_NAMES:
                        self._check_seed(steps[i - back : i])
                        self.passes_seed = True
            for meaning in self._meanings(step):
                value, attributes = _follow(meaning, step.attributes)
                if type(value) in (list, dict, set) and CHANGING.intersection(attributes):
                    raise Unknown
                if _is_generator(value) and steps[i + 2].action.startswith(("CALL", "KEYWORDS")):
                    self._check_seed([steps[i + 1]])
                    value = value.__name__
                self.values.append((step.argument, value))
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._read(constant)

    def _meanings(self, step: _Step) -> list[object]:
        """Everything from outside the function that the name in this step may stand for."""
        if not re.match("LOAD_.*(GLOBAL|NAME|DEREF|FAST)", step.action):
            return []
        found = [value for name, value in self._imported if name == step.argument]
        outside = self._closure if "DEREF" in step.action else self._globals
        if "FAST" not in step.action and step.argument in outside:
            found.append(outside[step.argument])
        return found

    def _check(self, step: _Step) -> None:
        names = [*step.attributes]
        if step.action.endswith("_ATTR"):
            names.append(step.argument)
        allowed = all(allows_attribute(name, in_network=self._in_network) for name in names)
        changes_global = step.action in ("STORE_GLOBAL", "DELETE_GLOBAL")
        changes_closure = step.action == "STORE_DEREF" and step.argument in self._closure
        reads_clock = step.action == "LOAD_CONST" and step.argument in ("now", "today")
        if changes_global or changes_closure or reads_clock or not allowed:
            raise Unknown

    def _check_seed(self, arguments: list[_Step]) -> None:
        """The first of these must be a whole number, a variable that holds one, or self.name."""
        seed = arguments[0]
        if not all(argument.action.startswith("LOAD") for argument in arguments):
            raise Unknown
        if seed.argument == "self" and len(seed.attributes) == 1:
            self.seeds.add(seed.attributes[0])
        elif not all(isinstance(value, int) for value in self._meanings(seed) or [seed.argument]):
            raise Unknown


def _steps(code: CodeType) -> list[_Step]:
    steps: list[_Step] = []
    for instruction in dis.get_instructions(code):
        action, argument = instruction.opname, instruction.argval
        if action in ("LOAD_ATTR", "LOAD_METHOD"):
            steps[-1].attributes.append(argument)
        elif action == "KW_NAMES":  # up to Python 3.12
            steps.append(_Step("KEYWORDS", code.co_consts[instruction.arg or 0]))
        elif action == "CALL_KW":  # from Python 3.13, the names are loaded as a constant
            steps[-1].action = "KEYWORDS"
            steps.append(_Step(action, argument))
        elif "FAST" in action and isinstance(argument, tuple):  # from 3.13, two steps in one
            steps += map(_Step, re.findall("LOAD_FAST|STORE_FAST", action), argument)
        elif action not in _NO_EFFECT:
            steps.append(_Step(action, argument))
    # From 3.13, LOAD_FAST also hands a variable to an inner function, which is read by itself.
    shared = code.co_cellvars + code.co_freevars
    return [s for s in steps if not (s.action.startswith("LOAD_FAST") and s.argument in shared)]


def _imports(steps: list[_Step]) -> Iterator[tuple[str, object]]:
    """The names that import statements bind. A module that is not loaded yet is unknown."""
    module, value, is_from = None, None, False
    for i, step in enumerate(steps):
        if step.action == "IMPORT_NAME":
            dots, is_from = steps[i - 2].argument, bool(steps[i - 1].argument)
            if dots or step.argument not in sys.modules:
                raise Unknown
            module = value = sys.modules[step.argument if is_from else step.argument.split(".")[0]]
        elif step.action == "IMPORT_FROM":
            value = getattr(module if is_from else value, step.argument)
        elif step.action.startswith("STORE") and value is not None:
            yield step.argument, value
            value = None


def _follow(value: Any, attributes: list[str]) -> tuple[Any, list[str]]:
    """Go through modules as far as the attributes lead. Return the rest of them too."""
    while isinstance(value, ModuleType) and attributes:
        value, attributes = getattr(value, attributes[0]), attributes[1:]
    return value, attributes


def _is_generator(value: object) -> bool:
    named = callable(value) and getattr(value, "__name__", None) in GENERATORS
    return named and is_library(value.__module__)
