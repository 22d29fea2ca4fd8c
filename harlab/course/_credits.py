"""Say under each cell of a notebook whether its result depends on a reference answer."""

from collections.abc import Iterable

from IPython.display import display

from harlab.course._display import Page
from harlab.course._html import Tone, box
from harlab.course._names import UNREADABLE, parse


class Credits:
    """Follows reference answers from `lab.run`, through the variables, to later cells."""

    def __init__(self) -> None:
        self._depends_on: dict[str, set[str]] = {}  # the reference answers behind each variable
        self._imported: set[str] = set()  # `px.bar(result)` does not change `px`
        self._own: list[str] = []  # the student's answers that this cell ran
        self._borrowed: set[str] = set()

    def ran(self, id: str, borrowed: Iterable[str]) -> None:
        self._borrowed.update(borrowed)
        if id not in self._borrowed and id not in self._own:
            self._own.append(id)

    def after_cell(self, code: str) -> None:
        try:
            statements = parse(code)
        except UNREADABLE:
            statements = []
        self._imported.update(*(each.sets for each in statements if each.is_import))
        set_here: set[str] = set()
        for statement in statements:
            for name in statement.reads - set_here:
                self._borrowed |= self._depends_on.get(name, set())
            set_here |= statement.sets
        changed = set_here.union(*(each.changes for each in statements)) - self._imported
        self._depends_on |= {name: set(self._borrowed) for name in changed}
        self.show()

    def show(self) -> None:
        own, borrowed = self._own, sorted(self._borrowed)
        self._own, self._borrowed = [], set()
        if borrowed:
            text = (
                f"This cell's result depends on the course's own {_names(borrowed)}. When your "
                "answer is correct, run the cells again from that exercise down."
            )
            _display("From the reference answer.", text, "warn")
        elif own:
            _display("From your code.", f"This cell ran your {_names(own)}.", "good")


#: One for the kernel: its variables stay when a notebook makes a second `Lab`.
CREDITS = Credits()


def _names(ids: list[str]) -> str:
    return ", ".join(f"`{id}`" for id in ids)


def _display(heading: str, text: str, tone: Tone) -> None:
    display(Page(f"<small>{box(heading, text, tone)}</small>"))
