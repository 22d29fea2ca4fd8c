"""Put what a student's code returned, or raised, into words."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

_MOST_VALUES = 24
_MOST_CHARACTERS = 200
#: A pattern in an error's text, and what it most often means in these exercises.
_MEANINGS = {
    "truth value of an array": (
        "`and`, `or` and `if` do not work on arrays. Join masks as in `(a == 1) & (b == 2)`."
    ),
    "bitwise_and": "`&` is worked out before `==`, so use brackets: `(a == 1) & (b == 2)`.",
    r"bitwise_xor|for \^:": "A power is written `**`, not `^`.",
    "could not be broadcast": (
        "The shapes do not fit. To join two arrays, use `np.concatenate` and not `+`. If you lost "
        "an axis, `keepdims=True` and `[:, None]` keep one."
    ),
    "at least one array to": "The list that you join is empty. Print the range of your loop.",
    r"super\(type, obj\)|argument: 'self'": "Did you forget the brackets `()` after a class name?",
    "no attribute 'groupby'": "Only pandas can group. Wrap the array in `pd.Series(...)` first.",
    "inhomogeneous": "The pieces that you join differ in length. Is the last one cut short?",
    "must have the same shape": "The pieces that you join differ in shape. Is the last cut short?",
    "converted to Python scalars": "`math` and `int` take one number. For an array, use NumPy.",
    "name '[a-dA-D]' is not": "If you mean the letter, put it in quotes.",
    "is not defined": "Check the spelling, or import or define it in the exercise's own cell.",
    r"windows, but \d+ labels": "Each window needs a label. `np.tile` repeats a whole array.",
    "Got: Bool": "torch cannot average True and False. Write `.float().mean()`.",
    r"detach\(\).numpy": "If you need gradients, use torch's own function, such as `torch.sqrt`.",
    "sequence of integers|interpreted as an integer": "A size must be whole. Divide with `//`.",
    "dict_values": "NumPy cannot read a dict's values until they are in a list: `list(...)`.",
    "out of bounds": "Positions start at 0, so the last of n items is at n - 1.",
    "'NoneType' object": (
        "Something is `None`. `.sort()` and `shuffle` work in place, and return that."
    ),
}


def raised(what: str, kind: str, line: str | None, text: str) -> str:
    """An error, where it happened, and on a line of its own what it probably means."""
    where = f" at `{line}`" if line else ""
    meanings = [meaning for piece, meaning in _MEANINGS.items() if re.search(piece, text)]
    return "\n".join([f"Your {what} raised {kind}{where}: {text[:300]}"[:600], *meanings[:1]])


def describe(output: object) -> str:
    """Its kind and size."""
    if isinstance(output, int | float | np.number):
        return "one number"
    if isinstance(output, np.ndarray):
        return f"an array of shape {output.shape}"
    if isinstance(output, tuple | list | dict):
        items = "item" if len(output) == 1 else "items"
        return f"a {type(output).__name__} of {len(output)} {items}"
    return "text" if isinstance(output, str) else f"a {type(output).__name__}"


def quote(output: object) -> str:
    """Its values, as code in backticks, if they are few enough to read."""
    try:
        code = repr(_plain(output))
    except (OverflowError, RecursionError, TypeError):
        return describe(output)
    return f"`{code}`" if len(code) <= _MOST_CHARACTERS else describe(output)


def as_call(name: str, arguments: Sequence[object]) -> str:
    """Code that a student can paste into a cell."""
    written = (
        f"np.array({a.tolist()})" if isinstance(a, np.ndarray) else repr(a) for a in arguments
    )
    return f"`{name}({', '.join(written)})`"


def _plain(value: object) -> object:
    if isinstance(value, pd.Series):
        value = value.to_dict()
    if isinstance(value, np.ndarray | np.generic) and value.size <= _MOST_VALUES:
        value = value.tolist()
    if isinstance(value, float):
        return round(value, 4) + 0.0  # which turns -0.0 into 0.0
    if value is None or isinstance(value, int | str):
        return value
    if not isinstance(value, Mapping | list | tuple) or len(value) > _MOST_VALUES:
        raise TypeError
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return (list if isinstance(value, list) else tuple)(map(_plain, value))
