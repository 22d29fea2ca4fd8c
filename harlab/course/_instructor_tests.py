"""A ``test=`` or ``private=`` cell of asserts, as a test of an answer."""

from collections.abc import Mapping
from textwrap import indent
from typing import Any

import numpy as np

from harlab.course._exercise import Asserted


def test_code(code: str, id: str) -> str:
    """The asserts, as a function of the answer."""
    return f"def test({id}, rng):\n{indent(code, '    ')}"


def asserted(id: str, code: str, names: Mapping[str, object]) -> Asserted:
    """The exercise that these asserts make. They may use `np`, and the notebook's `names`."""
    namespace: dict[str, Any] = {**names, "np": np}
    exec(test_code(code, id), namespace)
    return Asserted(id=id, tests=[namespace["test"]])
