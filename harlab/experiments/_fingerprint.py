"""Decide whether two models, or two calls, are certain to give the same result.

A fingerprint covers a value and all the code in it. A function or class of the user's own is
followed through its defaults, its closure and every global that it names. If that leads to
anything that `_allowed` does not list, there is no fingerprint, and the work is done again.

For the libraries' code, the machine and the version of Python are left out, so that a class can
share one cache. They change only how a fit rounds, as two processors of one kind do too.
"""

import inspect
import re
import sys
from collections import OrderedDict
from dataclasses import MISSING, fields, is_dataclass
from functools import partial
from importlib import import_module
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from harlab._cache import digest
from harlab.experiments._allowed import (
    SEED_NAMES,
    Unknown,
    allows,
    allows_attribute,
    is_own,
    package,
)
from harlab.experiments._library_code import (
    LibraryCode,
    instructions,
    is_from_dataclass,
    library_versions,
)
from harlab.experiments._references import References

__all__ = ["fingerprint", "library_versions", "shared_state"]

# Everything of harlab's that runs between the training windows and a stored prediction.
_FITTING = ("harlab._validate", "harlab.experiments._fit")
# The repr of each of these says all that there is to know.
_PLAIN = {type(None), bool, int, float, complex, str, bytes, range, type(...), type(NotImplemented)}
_PLAIN |= {pd.Timestamp, pd.Timedelta, type(pd.NA), type(pd.NaT)}
# Decorators that only call the function: scikit-learn's around `transform`, torch's `no_grad`.
_DECORATORS = {"sklearn.utils._set_output", "torch.utils._contextlib"}
# What Python and scikit-learn note in a class for their own use.
_CLASS_NOTES = re.compile(
    r"__(doc|module|dict|weakref|firstlineno|static_attributes|slotnames|abstractmethods)__"
    r"|__(annotat|dataclass)\w+__|_abc_impl"
)
# From data that holds itself, a name that does not exist, or a tensor that NumPy cannot hold.
_UNREADABLE = (AttributeError, ImportError, LookupError, RuntimeError, TypeError, ValueError)


def fingerprint(value: object, *, own_code: bool = True) -> str | None:
    """A digest of `value`, or None if it cannot be trusted to repeat itself.

    It may be a model, a function, data, or lists and dicts of those. With ``own_code=False``,
    whatever holds a user's own code has no fingerprint.
    """
    walk = _Walk(own_code)
    try:
        walk.add(value)
        walk.check_seeds()
        return digest(library_versions(), *walk.parts)
    except (Unknown, *_UNREADABLE):
        return None


def shared_state(value: object) -> tuple[str | None, str]:
    """All that the code in `value` can change outside itself, including the shared generators.

    Some changes cannot be seen by reading the code. So compare this before and after running it,
    and store the result only if both are equal.
    """
    generators = [*np.random.get_state()]  # noqa: NPY002, since scikit-learn uses this one
    if torch := sys.modules.get("torch"):
        generators.append(torch.get_rng_state().numpy())
    return fingerprint(value), digest(*generators)


def _is_a(thing: object, module: str, name: str) -> bool:
    """`isinstance`, without importing the module. Nothing is an instance before it is loaded."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(thing, kind)


class _Walk:
    """Collects everything that a value's behaviour depends on."""

    def __init__(self, own_code: bool) -> None:
        self.parts: list[object] = []
        self._own_code = own_code
        self._library = LibraryCode(self.parts)
        self._seen: dict[tuple[object, bool], int] = {}
        self._in_network = False  # inside one of harlab's networks, which seed torch
        self._states: list[dict[str, object]] = []
        self._seeds: set[str] = set()

    def add(self, thing: Any) -> None:
        kind = type(thing)
        is_plain_list = kind in (list, tuple) and _PLAIN.issuperset(map(type, thing))
        if kind in _PLAIN or is_plain_list or isinstance(thing, np.dtype):
            self.parts.append([thing])
        elif kind in (list, tuple, dict, OrderedDict):
            self.parts.append((kind.__name__, len(thing)))
            for item in thing.items() if isinstance(thing, dict) else thing:
                self.add(item)
        elif kind is np.ndarray and not thing.dtype.hasobject:
            self.parts += [thing.dtype, thing]
        elif (contents := _contents(thing)) is not None:
            self.parts.append(kind.__name__)
            self.add(contents)
        elif hasattr(thing, "__name__") and callable(thing):
            self._definition(thing)
        else:
            self._instance(thing)

    def check_seeds(self) -> None:
        """Where code is seeded with ``self.seed``, every such attribute must be a whole number."""
        for name in self._seeds:
            values = [state[name] for state in self._states if name in state]
            if not values or not all(isinstance(value, int | np.integer) for value in values):
                raise Unknown

    def _instance(self, thing: object) -> None:
        kind, state = type(thing), dict(sorted(vars(thing).items()))
        if kind.__new__ is not object.__new__ or getattr(kind, "__slots__", None):
            raise Unknown  # it keeps something outside its attributes
        if _is_a(thing, "sklearn.base", "BaseEstimator"):
            if state.get("random_state", 0) is None or state.get("memory") is not None:
                raise Unknown  # it asks for new randomness, or has a cache of its own
            for name in _FITTING:
                self._library.add_module(import_module(name).__name__)
        if _is_a(thing, "harlab.data", "Windows"):
            state.pop("_read_again", None)  # only a protocol calls it, to check the files
        self._states.append(state)
        outside = self._in_network
        self._in_network |= _is_a(thing, "harlab.models._classifiers", "NetworkClassifier")
        self.parts.append("instance")
        self.add([kind, state])
        self._in_network = outside

    def _definition(self, thing: Any) -> None:
        """A function or a class. They may refer to each other in circles."""
        if (key := (thing, self._in_network)) in self._seen:
            self.parts.append(self._seen[key])
            return
        self._seen[key] = len(self._seen)
        # A decorator can copy __module__, but not the globals that a function runs in.
        runs_in = getattr(thing, "__globals__", {}).get("__name__", "")
        if isinstance(thing, FunctionType) and is_own(runs_in):
            self._own_function(thing)
        elif isinstance(thing, type) and is_own(thing.__module__):
            self._own_class(thing)
        elif runs_in in _DECORATORS and is_own(thing.__module__):
            self.add([runs_in, _mode(thing), thing.__wrapped__])
        else:
            self._from_library(thing)

    def _from_library(self, thing: Any) -> None:
        """An allowed function or class, which its library offers under this very name."""
        name = thing.__name__
        homes = ["numpy", "scipy.special"] if isinstance(thing, np.ufunc) else [thing.__module__]
        found = [home for home in homes if getattr(sys.modules.get(home), name, None) is thing]
        if not found or not allows(found[0], name, in_network=self._in_network):
            raise Unknown
        if _unseeded(thing) & {"rng", "seed"}:
            raise Unknown
        self.parts.append((found[0], name))
        self._library.add(thing)

    def _own_function(self, function: FunctionType) -> None:
        self._start_own_code(function)
        references = References(function, in_network=self._in_network)
        if not references.passes_seed and any(_unseeded(v) for _, v in references.values):
            raise Unknown
        self._seeds |= references.seeds
        self.parts.append(list(instructions(function.__code__)))
        self.add([function.__defaults__, function.__kwdefaults__, vars(function)])
        self.add(references.values)

    def _own_class(self, cls: type) -> None:
        self._start_own_code(cls)
        members = {name: v for name, v in sorted(vars(cls).items()) if not _is_derived(name, v)}
        self._states.append(members)
        self.add([type(cls), cls.__bases__, members])
        if is_dataclass(cls):
            self.parts.append(vars(cls).get("__dataclass_params__"))
            for field in fields(cls):
                given = [v for v in (field.default, field.default_factory) if v is not MISSING]
                self.add([field.name, field.init, field.kw_only, field.compare, given])

    def _start_own_code(self, thing: type | FunctionType) -> None:
        if not self._own_code:
            raise Unknown
        self.parts.append((thing.__name__, sys.version_info[:2], pd.__version__))


def _contents(thing: Any) -> object:
    """All that one of these kinds of object holds, in simpler values. None for any other kind."""
    kind = type(thing)
    if kind is np.ndarray:
        return thing.shape, thing.ravel().tolist()
    if isinstance(thing, np.generic):
        return np.asarray(thing)
    if kind is pd.DataFrame:
        return thing.columns, thing.index, thing.attrs, [v.array for _, v in thing.items()]
    if kind is pd.Series:
        return thing.name, thing.index, thing.attrs, thing.array
    if isinstance(thing, pd.Index):
        values = thing.tolist() if kind is pd.MultiIndex else thing.array
        return list(thing.names), getattr(thing, "freqstr", None), values
    if kind is pd.Categorical:
        return thing.categories, thing.ordered, thing.codes
    if isinstance(thing, pd.api.extensions.ExtensionArray):
        in_numpy = kind is pd.arrays.NumpyExtensionArray
        return str(thing.dtype), np.asarray(thing) if in_numpy else thing.tolist()
    if kind in (set, frozenset):
        return sorted(thing)
    if kind is slice:
        return thing.start, thing.stop, thing.step
    if kind is SimpleNamespace:
        return vars(thing)
    if kind is partial:
        return thing.func, thing.args, thing.keywords
    if kind is MethodType and allows_attribute(thing.__name__, in_network=False):
        is_current = getattr(thing.__self__, thing.__name__) == thing
        return (thing.__self__, thing.__name__) if is_current else None
    if kind in (staticmethod, classmethod):
        return thing.__func__
    if kind is property:
        return thing.fget, thing.fset, thing.fdel
    if thing is np.r_ or thing is np.c_:
        return ()
    if _is_a(thing, "torch", "dtype") or _is_a(thing, "torch", "device"):
        return str(thing)
    if _is_a(thing, "torch", "Tensor") and package(kind.__module__) == "torch":
        return thing.detach().cpu().numpy(), thing.requires_grad
    return None


def _is_derived(name: str, member: Any) -> bool:
    """Whether this member of a class follows from the rest of the class."""
    if _CLASS_NOTES.fullmatch(name) or type(member).__name__ == "RequestMethod":
        return True
    if not isinstance(member, FunctionType):
        return False
    return member.__module__ == "dataclasses" or is_from_dataclass(inspect.unwrap(member))


def _mode(decorated: FunctionType) -> list[str]:
    """The context that one of torch's decorators enters, such as no_grad."""
    held = [cell.cell_contents for cell in decorated.__closure__ or ()]
    return [type(value.__self__).__name__ for value in held if isinstance(value, MethodType)]


def _unseeded(thing: Any) -> set[str]:
    """The seeds of a library's function or class that are None unless they are given."""
    if package(getattr(thing, "__module__", None) or "") not in ("harlab", "scipy", "sklearn"):
        return set()
    if not isinstance(thing, type | FunctionType):
        return set()
    parameters = inspect.signature(thing).parameters
    return {name for name in SEED_NAMES & set(parameters) if parameters[name].default is None}
