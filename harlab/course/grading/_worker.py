"""Runs one student's answer to one exercise. It is started as a script, and imports no harlab.

Requests come pickled, from the grader. Replies go back as JSON, since this side is not trusted.
"""

import json
import linecache
import os
import pickle
import sys
import traceback
from contextlib import suppress
from typing import Any

FILE_BYTES = 64 * 2**20


def encode(value: Any) -> Any:
    """Plain data for anything that an answer may return."""
    kind = type(value).__name__
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if value is ...:
        return None
    if isinstance(value, dict):
        return {"dict": [[encode(k), encode(v)] for k, v in value.items()]}
    if isinstance(value, tuple | set | frozenset):
        return {"tuple" if isinstance(value, tuple) else "set": [encode(v) for v in value]}
    if isinstance(value, list | range):
        return [encode(item) for item in value]
    if kind == "Series":
        return {"series": [encode(value.tolist()), encode(value.index.tolist())]}
    if kind == "DataFrame":
        return {"frame": encode(value.to_dict("split"))}
    if hasattr(value, "tolist"):  # NumPy's and torch's arrays and numbers
        if not getattr(value, "ndim", 0):
            return encode(value.tolist())
        return {"array": [encode(value.tolist()), str(value.dtype).removeprefix("torch.")]}
    return {"function" if callable(value) else "other": kind}


def failure(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.line for frame in frames if frame.filename.startswith("<answer")]
    return {"error": type(error).__name__, "text": str(error)[:300], "line": [None, *lines][-1]}


def restrict(settings: dict[str, Any]) -> None:
    with suppress(ImportError):  # Windows has none; the grader watches time and memory anyway
        import resource

        for name, most in [
            ("DATA", 2 * settings["memory"]),
            ("CPU", int(settings["seconds"]) + 5),
            ("FSIZE", FILE_BYTES),
            ("CORE", 0),
        ]:
            with suppress(OSError, ValueError):
                resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))

    closed = tuple(os.path.join(folder, "") for folder in settings["closed"])

    def keep_out(event: str, arguments: tuple[Any, ...]) -> None:
        # By name too, since an editable install leaves an empty package called harlab.
        by_name = event == "import" and arguments[0] == "harlab"
        if by_name or (event == "open" and os.path.realpath(str(arguments[0])).startswith(closed)):
            raise ModuleNotFoundError("No module named 'harlab'")

    sys.addaudithook(keep_out)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    for stream in (0, 1, 2):  # input() meets the end of a file, and output goes nowhere
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)

    def reply(content: dict[str, Any]) -> None:
        print(json.dumps(content), file=replies, flush=True)

    settings = pickle.load(requests)
    sys.path[:] = settings["path"]
    import numpy as np

    restrict(settings)
    namespace: dict[str, Any] = {"__name__": "__main__"}
    problems = []
    for number, code in enumerate(settings["statements"]):
        file = f"<answer {number}>"
        linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
        try:
            exec(compile(code, file, "exec"), namespace)
        except BaseException as error:
            problems.append(failure(error))
    answer = namespace.get(settings["name"])
    reply({"value": encode(answer), "problems": problems[:20]})

    while True:
        arguments, options = pickle.load(requests)
        arrays = [(a, a.tobytes()) for a in arguments if isinstance(a, np.ndarray)]
        try:
            value = encode(answer(*arguments, **options))  # type: ignore[misc]
            reply({"value": value, "changed": any(a.tobytes() != old for a, old in arrays)})
        except BaseException as error:
            reply(failure(error))


if __name__ == "__main__":
    main()
