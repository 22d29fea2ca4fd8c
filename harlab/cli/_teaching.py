"""The commands for an instructor."""

from pathlib import Path
from typing import Annotated

import typer

from harlab.cli._options import Output
from harlab.course import grading

CourseFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Your own exercises, points and class list.")
]


def release(
    output: Output,
    labs: Annotated[
        list[str] | None, typer.Argument(metavar="[LAB]...", help="Such as 02. By default, all.")
    ] = None,
    solutions: Annotated[bool, typer.Option("--solutions", help="Write them solved.")] = False,
    marks: Annotated[
        bool, typer.Option("--marks", help="Hide solutions, and add a personal exercise.")
    ] = False,
    course: CourseFolder = None,
    edition: Annotated[
        int | None, typer.Option(help="An earlier edition of the labs. By default, the newest.")
    ] = None,
) -> None:
    """Write the notebooks to hand out to a class."""
    from harlab.course import release

    notes = release(
        output, labs or [], solutions=solutions, marks=marks, course_folder=course, edition=edition
    )
    typer.echo("\n".join(notes))


def grade(
    submissions: Annotated[
        Path, typer.Argument(help="A folder or zip: STUDENT/LAB.ipynb, or from Canvas or Moodle.")
    ],
    output: Output,
    course: CourseFolder = None,
    timeout: Annotated[
        float, typer.Option(min=1, help="Seconds for one check, or one statement of a student's.")
    ] = grading.SECONDS,
    memory: Annotated[
        int, typer.Option(min=100, help="Megabytes for one notebook.")
    ] = grading.MEGABYTES,
    moodle: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The assignment's grading worksheet, from Moodle."),
    ] = None,
) -> None:
    """Grade a class's notebooks. This runs students' code: read the instructor's guide first."""
    from harlab.course import grade

    notes = grade(
        submissions,
        output,
        course_folder=course,
        seconds=timeout,
        megabytes=memory,
        worksheet=moodle,
    )
    typer.echo("\n".join(notes))
