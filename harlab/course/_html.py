"""The coloured boxes that hold a lab's messages. They take their text colour from the theme."""

import re
from html import escape, unescape
from typing import Literal

Tone = Literal["info", "good", "warn"]
_TONES = {"info": "0,114,178", "good": "0,158,115", "warn": "230,159,0"}


def text(words: str) -> str:
    """Escape text, and show what is in backticks as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(words)).replace("\n", "<br>")


def box(heading: str, body: str = "", tone: Tone = "info") -> str:
    rgb = _TONES[tone]
    style = (
        f"border-left:4px solid rgb({rgb});background:rgba({rgb},.12);padding:8px 12px;"
        "line-height:1.5;overflow-wrap:anywhere"
    )
    return f'<div style="{style}"><b>{text(heading)}</b> {text(body)}</div>'


def plain(html: str) -> str:
    """The words of some boxes, as they were given to `box`."""
    html = re.sub(r"<br>|</div>", "\n", re.sub(r"</?code>", "`", html))
    return unescape(re.sub(r"<[^>]+>", "", html)).strip()
