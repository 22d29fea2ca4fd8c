"""The commands for a student."""

from pathlib import Path
from typing import Annotated

import typer

from harlab import course


def lab(
    folder: Annotated[Path, typer.Argument(help="Your folder of notebooks.")] = Path("my-labs"),
    fresh: Annotated[
        str | None, typer.Option(metavar="LAB", help="Put a clean copy of this lab beside yours.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser window.")] = True,
    port: Annotated[int | None, typer.Option(help="Listen on this port.")] = None,
) -> None:
    """Copy the labs to your folder, without touching your edits, and open JupyterLab there.

    Once you have started a lab, it opens the page that shows your progress.
    """
    first, notes = course.prepare(folder, fresh)
    for note in notes:
        typer.echo(note)
    course.open_jupyterlab(first, browser=browser, port=port)
