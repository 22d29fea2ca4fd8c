"""The student's own folder of notebooks."""

import os
import subprocess
import sys
from itertools import count
from pathlib import Path
from urllib.parse import quote

from harlab.course._choices import forget
from harlab.course._lesson import Lesson, all_lessons, find_lesson
from harlab.course._progress import notebooks, write_page
from harlab.course._saved import read_saved
from harlab.course._source import student_file


def prepare(folder: Path, fresh: str | None = None) -> tuple[Path, list[str]]:
    """Add the labs that `folder` lacks. Return the file to open, and notes for the student.

    That file is the first lab on the first day, and the progress page after that.
    """
    wanted = None if fresh is None else find_lesson(fresh)
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the notebooks.")
    folder.mkdir(parents=True, exist_ok=True)
    lessons = all_lessons()
    paths = {id: _place_for(lesson, folder) for id, lesson in lessons.items()}
    notes, first = [], paths[min(paths)]
    for id, lesson in lessons.items():
        content = student_file(lesson).read_bytes()
        for other, path in paths.items():  # links between labs lead to the same edition
            usual = student_file(lessons[other]).name
            content = content.replace(f"]({usual})".encode(), f"]({path.name})".encode())
        copy = paths[id]
        is_new = _write_if_absent(content, copy)
        if is_new and copy.name != student_file(lesson).name:
            notes.append(f"Lab {id} has a new edition, in {copy.name}. Yours is untouched.")
        if lesson == wanted and not is_new:
            beside = (folder / f"{paths[id].stem}_fresh{n}.ipynb" for n in count(1))
            copy = next(path for path in beside if _write_if_absent(content, path))
            notes.append(f"A clean copy of lab {id} is in {copy}. Yours is untouched.")
        if is_new or lesson == wanted:
            forget(lesson, copy)
        if lesson == wanted:
            first = copy
    page = write_page(folder)
    if page and not wanted and any(saved.started for saved in notebooks(folder)):
        first = page
    return first, [*notes, f"Your notebooks are in {folder.resolve()}"]


def _place_for(lesson: Lesson, folder: Path) -> Path:
    """The lab's usual name, unless a notebook of another edition has it."""
    usual = folder / student_file(lesson).name
    saved = read_saved(usual)
    if not saved or saved.edition == lesson.edition:
        return usual
    return usual.with_stem(f"{usual.stem}_edition{lesson.edition}")


def _write_if_absent(content: bytes, copy: Path) -> bool:
    try:
        file = copy.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except BaseException:
        copy.unlink()  # or the incomplete file would count as the student's own work from now on
        raise
    return True


def open_jupyterlab(notebook: Path, *, browser: bool, port: int | None) -> None:
    """Become JupyterLab: on loopback, behind its usual token."""
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--ServerApp.ip=127.0.0.1",
        f"--ServerApp.root_dir={notebook.parent.resolve()}",
        f"--LabApp.default_url=/lab/tree/{quote(notebook.name)}",
    ]
    command += [] if browser else ["--no-browser"]
    command += [] if port is None else [f"--port={port}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in most containers
        command.append("--allow-root")
    # The kernel must be this environment's, and so must `!harlab` and `!pip` in a notebook.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    settings = [os.environ.get("JUPYTER_CONFIG_PATH"), str(Path(__file__).with_name("jupyter"))]
    environment = os.environ | {
        "JUPYTER_CONFIG_PATH": os.pathsep.join(filter(None, settings)),
        "JUPYTER_PREFER_ENV_PATH": "1",
        "PATH": path,
    }
    sys.stdout.flush()
    if os.name == "nt":
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)
