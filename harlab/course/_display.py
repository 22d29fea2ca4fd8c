"""What a lab shows. A notebook draws it, and anywhere else it prints as plain text."""

from IPython.display import HTML, Markdown

from harlab.course._html import Tone, box, plain


class Page(HTML):
    """One or more boxes."""

    def __repr__(self) -> str:
        return plain(str(self.data))


class Prose(Markdown):
    def __repr__(self) -> str:
        return str(self.data)


def note(heading: str, body: str = "", tone: Tone = "info") -> Page:
    return Page(box(heading, body, tone))
