"""Where harlab keeps its files, and how it writes and opens them."""

import hashlib
import os
import re
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

#: zipfile raises RuntimeError for a password and NotImplementedError for an unknown compression.
BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def home() -> Path:
    """The folder for data sets and cached fits. ``HARLAB_HOME`` moves it."""
    chosen = os.environ.get("HARLAB_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("harlab", False)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that appears at `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def safe_name(text: str) -> str:
    """A file name on any system for any text. Texts that had to be changed stay distinct."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]', "_", text)[:50].strip(" .")
    if name == text and name and not re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name, re.I):
        return name
    return f"_{name}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}"
