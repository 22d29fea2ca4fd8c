"""Describe the code behind a function or class of harlab's, and notice a library that is patched.

harlab's code is described as it is loaded now, since someone may be editing it. The other
libraries are described by their versions.
"""

import sys
from collections.abc import Iterator
from functools import cache, partial, partialmethod
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType

from harlab._cache import digest
from harlab.experiments._allowed import Unknown, is_library, package

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch")
_CONSTANTS = (type(None), bool, int, float, str, tuple)


@cache
def library_versions() -> dict[str, str]:
    """Without the name of the build: Linux's torch 2.13.0+cpu is 2.13.0 elsewhere."""
    return {name: version(name).partition("+")[0] for name in _LIBRARIES}


class LibraryCode:
    """Adds to `parts` the code of each function or class that it is given, once."""

    def __init__(self, parts: list[object]) -> None:
        self._parts = parts
        self._seen: set[object] = set()

    def add(self, thing: object) -> None:
        if not isinstance(thing, type | FunctionType):
            if _is_stand_in(thing):
                raise Unknown
        elif thing not in self._seen and thing.__name__ != "__annotate__":  # from Python 3.14
            self._seen.add(thing)
            home = self._class(thing) if isinstance(thing, type) else self._function(thing)
            if not is_library(home):
                raise Unknown
            if package(home) == "harlab":
                self.add_module(home)

    def add_module(self, name: str) -> None:
        """All the code and constants in one of harlab's modules, and in those that it uses."""
        if name in self._seen:
            return
        self._seen.add(name)
        module = sys.modules[name]
        self._parts.append(_folder_digest(str(module.__file__)))
        for key, thing in sorted(vars(module).items()):
            if type(thing) is type(library_versions):  # a function behind functools' cache
                self.add(thing.__wrapped__)
            elif key.lstrip("_").isupper() and type(thing) in _CONSTANTS:
                self._parts.append((key, thing))
            else:
                self.add(thing)

    def _class(self, cls: type) -> str:
        if package(cls.__module__) not in sys.stdlib_module_names | {"pandas"}:
            for base in cls.__bases__:
                self.add(base)
            for _, member in sorted(vars(cls).items()):
                member = member.fget if isinstance(member, property) else member
                member = getattr(member, "__func__", member)
                if isinstance(member, FunctionType):
                    self.add(member)
                elif package(cls.__module__) == "harlab" and _is_stand_in(member):
                    raise Unknown
        return cls.__module__

    def _function(self, function: FunctionType) -> str:
        # A decorator can copy __module__, but not the globals that a function runs in.
        home = function.__globals__.get("__name__", "")
        if package(home) == "harlab" and not is_from_dataclass(function):
            self._parts += _identity(function.__code__)
            self._parts += [function.__defaults__, function.__kwdefaults__]
        self.add(getattr(function, "__wrapped__", None))
        return home


def is_from_dataclass(function: FunctionType) -> bool:
    return function.__code__.co_qualname.startswith("__create_fn__.")


def instructions(code: CodeType) -> Iterator[object]:
    """What a function does, without its line numbers and the name of its file."""
    yield code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, code.co_freevars
    yield code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & 0xF
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield list(instructions(constant))
        else:
            yield sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


def _is_stand_in(thing: object) -> bool:
    """A mock, a partial or a user's object, put where a library has a function."""
    home = type(thing).__module__
    if type(thing).__name__ == "cython_function_or_method":  # compiled, as parts of SciPy are
        home = thing.__module__
    foreign = callable(thing) and not is_library(home)
    return foreign or isinstance(thing, partial | partialmethod)


def _identity(code: CodeType) -> list[object]:
    """Its source, which every Python shares. If the file has changed since, its bytecode."""
    source, definitions = _compiled(code.co_filename)
    return [source, code.co_firstlineno] if code in definitions else [*instructions(code)]


@cache
def _folder_digest(path: str) -> str:
    """The files beside a module. It may import them only when one of its functions runs."""
    return digest(*(file.read_text("utf-8") for file in sorted(Path(path).parent.glob("*.py"))))


@cache
def _compiled(path: str) -> tuple[str, set[CodeType]]:
    """The digest of a file, and the code of everything that it defines."""
    try:
        text = Path(path).read_text("utf-8")
        return digest(text), set(_definitions(compile(text, path, "exec")))
    except (OSError, SyntaxError, ValueError):
        return "", set()


def _definitions(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _definitions(constant)
