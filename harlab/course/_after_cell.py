"""What a lab adds under a cell: advice on a NameError, and where a result came from.

A lab's kernel loads this module when it starts, so it must import nothing that is slow.
"""

from collections.abc import Collection
from functools import partial
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell as Shell
from IPython.display import display

from harlab.course._credits import CREDITS
from harlab.course._display import note

_SET_UP_FIRST = (
    "Python forgets everything when its kernel stops, but your work is still in the cells. Click "
    "this cell, choose Run > Run All Above Selected Cell, and then run this cell again. The set-up "
    "cell is the one near the top with `lab = harlab.Lab(...)` in it."
)


def load_ipython_extension(shell: Shell) -> None:
    """Until the notebook has made its `Lab`, say what to run in place of a NameError."""
    shell.set_custom_exc((NameError,), _before_set_up)


def _before_set_up(shell: Shell, kind: type, error: NameError, *_: object, **__: object) -> None:
    if error.name:
        heading = f"Nothing is called `{error.name}` yet. Run the set-up cell first."
        display(note(heading, _SET_UP_FIRST, "warn"))
    else:
        shell.showtraceback()


def _advice(name: str, exercises: Collection[str]) -> str:
    """A NameError is what a skipped cell looks like."""
    if name in exercises:
        return (
            "Run the exercise's own cell first, and fix any error that it shows. Keep the name "
            "that it came with."
        )
    if name.lower() in ("a", "b", "c", "d"):
        return f'If you mean the letter, put it in quotes: `"{name}"`.'
    return (
        "Check its spelling. If you skipped a cell, click this one and choose "
        "Run > Run All Above Selected Cell."
    )


def _after_cell(shell: Shell, ids: Collection[str], result: Any) -> None:
    if result is None:
        return
    error = result.error_in_exec
    if type(error) is NameError and error.name:
        display(note(f"Nothing is called `{error.name}` yet.", _advice(error.name, ids), "warn"))
    CREDITS.after_cell(shell.transform_cell(result.info.raw_cell))


def watch(exercises: Collection[str]) -> bool:
    """Watch the cells, if this is a notebook. A later call takes the place of an earlier one."""
    shell: Any = get_ipython()
    if not hasattr(shell, "kernel"):
        return False
    if shell.custom_exceptions == (NameError,):
        shell.custom_exceptions = ()
    for earlier in list(shell.events.callbacks["post_run_cell"]):
        if isinstance(earlier, partial) and earlier.func is _after_cell:
            shell.events.unregister("post_run_cell", earlier)
    shell.events.register("post_run_cell", partial(_after_cell, shell, exercises))
    return True
