"""Find the tables in a file, a folder or a zip. Nothing is extracted, and sizes come first."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from harlab._files import BROKEN_ZIP
from harlab.data._errors import DataError

MAX_FILE_BYTES = 250_000_000
MAX_TOTAL_BYTES = 2_000_000_000
MAX_FILES = 50_000
_DEEPEST = 2  # a zip of a folder of exports
_TABLES = (".csv", ".tsv", ".txt")
_OTHER_EXPORTS = (".xls", ".xlsx", ".ods", ".numbers", ".json", ".sqlite", ".phyphox")

Reader = Callable[[], bytes]


@dataclass(frozen=True)
class File:
    """A file by its path below the folder given. A zip counts as a folder of the same name."""

    path: PurePosixPath
    read: Reader

    @property
    def is_table(self) -> bool:
        return self.path.suffix.lower() not in _OTHER_EXPORTS


@contextmanager
def find(source: Path, wanted: Callable[[PurePosixPath], bool]) -> Iterator[list[File]]:
    """Every table at `source` that is `wanted`, and every export in another format."""
    if not source.exists():
        raise DataError(f"{source} does not exist. Give a CSV file, a zip or a folder.")
    with closing(_Search(source, wanted)) as search:
        if source.is_dir():
            for path in _walk(source):
                inside = PurePosixPath(path.relative_to(source).as_posix())
                search.add(inside, path.stat().st_size, path.read_bytes)
        elif source.suffix.lower() == ".zip":
            search.add_zip(PurePosixPath(), source.name, source, depth=1)
        else:
            search.keep(PurePosixPath(source.name), source.stat().st_size, source.read_bytes)
        yield [search.files[path] for path in sorted(search.files)]


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))


class _Search:
    def __init__(self, source: Path, wanted: Callable[[PurePosixPath], bool]) -> None:
        self.source, self.wanted = source, wanted
        self.files: dict[PurePosixPath, File] = {}
        self.seen = self.bytes = 0
        self._zips: dict[Path | io.BytesIO, zipfile.ZipFile] = {}

    def _open(self, content: Path | io.BytesIO) -> zipfile.ZipFile:
        """Keep the last zip open, and no more: a class has more zips than a process may hold."""
        if content not in self._zips:
            self.close()
            self._zips[content] = zipfile.ZipFile(content)
        return self._zips[content]

    def close(self) -> None:
        while self._zips:
            self._zips.popitem()[1].close()

    def add(self, path: PurePosixPath, size: int, read: Reader, depth: int = 0) -> None:
        self.seen += 1
        if self.seen > MAX_FILES:
            raise DataError(
                f"{self.source} holds more than {MAX_FILES:,} files, which is the limit. "
                "Give the folder that has only your recordings."
            )
        if any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts):
            return
        if path.suffix.lower() == ".zip":
            if depth == _DEEPEST:
                raise DataError(f"{path} is a zip in a zip in a zip. Unpack {self.source} first.")
            if depth:
                self._count(path, size)
            archive = io.BytesIO(read()) if depth else self.source / path
            self.add_zip(path.with_suffix(""), str(path), archive, depth + 1)
        elif path.suffix.lower() in _TABLES + _OTHER_EXPORTS and self.wanted(path):
            self.keep(path, size, read)

    def keep(self, path: PurePosixPath, size: int, read: Reader) -> None:
        # Files come before folders, so an unpacked copy replaces the zip beside it.
        self.files[path] = File(path, read)
        if self.files[path].is_table:
            self._count(path, size)

    def add_zip(
        self, folder: PurePosixPath, name: str, content: Path | io.BytesIO, depth: int
    ) -> None:
        def read(member: zipfile.ZipInfo) -> bytes:
            try:
                # The size that we checked is the most that we unpack.
                with self._open(content).open(member) as stream:
                    return stream.read(member.file_size + 1)
            except BROKEN_ZIP as error:
                raise DataError(f"{name} cannot be unpacked ({error}). Export it again.") from None

        try:
            members = [member for member in self._open(content).infolist() if not member.is_dir()]
        except BROKEN_ZIP as error:
            raise DataError(f"{name} is not a whole zip ({error}). Export it again.") from None
        for member in members:
            parts = PurePosixPath(member.filename.replace("\\", "/").lstrip("/")).parts
            if parts[:1] == (PurePosixPath(name).stem,):  # a folder that was zipped whole
                parts = parts[1:]
            self.add(folder.joinpath(*parts), member.file_size, partial(read, member), depth)

    def _count(self, path: PurePosixPath, size: int) -> None:
        self.bytes += size
        if size > MAX_FILE_BYTES:
            raise DataError(
                f"{path} holds {size / 1e6:,.0f} MB, and the limit for one file is "
                f"{MAX_FILE_BYTES / 1e6:,.0f} MB. Split it, for example into one file a subject."
            )
        if self.bytes > MAX_TOTAL_BYTES:
            raise DataError(
                f"{self.source} holds more than {MAX_TOTAL_BYTES / 1e6:,.0f} MB once unpacked, "
                "which is the limit. Read a part of it."
            )
