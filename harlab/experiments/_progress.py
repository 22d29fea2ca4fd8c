"""Tell whoever is waiting what is going on."""

import io
import sys
from functools import cache
from html import escape
from typing import Any

from tqdm import tqdm

_COUNT_AND_TIME = "{n} of {total} {unit}s done, {elapsed} so far"


class _InNotebook(tqdm):
    """Plain HTML, emptied at the end.

    tqdm's own notebook bar is a widget. Each leaves an output behind, which reads "Error displaying
    widget" when the saved notebook is opened again, and one cell of a lab can make fifty.
    """

    def __init__(self, **options: Any) -> None:
        from IPython.display import display

        self._output = display({"text/plain": ""}, raw=True, display_id=True)
        super().__init__(file=io.StringIO(), bar_format=_COUNT_AND_TIME, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        words = str(self) if msg is None else msg
        bar = f'<progress value="{self.n}" max="{self.total}"></progress> {escape(words)}'
        shown = {"text/plain": words, "text/html": bar} if words else {"text/plain": ""}
        self._output.update(shown, raw=True)


def progress(total: int, unit: str, done: int = 0) -> tqdm:
    """A bar in a notebook or on a terminal. It spares log files."""
    options = {"total": total, "initial": done, "unit": unit, "leave": False}
    return _InNotebook(**options) if _in_notebook() else tqdm(disable=None, **options)


@cache
def mention_the_cache() -> None:
    """Once in a notebook's life, since a result there is often used without being shown."""
    if _in_notebook():
        from IPython.display import display

        note = "Fits from the cache are being reused. To train them again, pass cache=False."
        display({"text/plain": note, "text/html": f"<small>{note}</small>"}, raw=True)


def _in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")
