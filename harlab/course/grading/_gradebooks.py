"""The marks as tables: harlab's own, Canvas's and Moodle's."""

from pathlib import Path
from typing import Any

from harlab.course._assignment import Assignment
from harlab.course._course import Course
from harlab.course._sheets import write_sheet
from harlab.course.grading._marks import Marks

_CANVAS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]


def write_gradebooks(
    folder: Path, labs: list[Assignment], everyone: list[Marks], course: Course
) -> None:
    _grades(folder / "grades.csv", everyone)
    _canvas(folder / "canvas.csv", labs, everyone, course)
    for lab in labs:
        _moodle(folder / f"moodle-{lab.lesson.id}.csv", [m for m in everyone if m.lab is lab])


def _grades(path: Path, everyone: list[Marks]) -> None:
    exercises = dict.fromkeys(
        id for m in sorted(everyone, key=lambda m: m.lab_id) for id in m.earned
    )
    rows = [
        {
            **marks.earned,
            "student": marks.student.name,
            "lab": marks.lab_id,
            "status": marks.status,
            "points": marks.points,
            "max_points": marks.max_points,
            "file": marks.file,
            "notes": " ".join(marks.notes),
        }
        for marks in everyone
    ]
    columns = ["student", "lab", "status", "points", "max_points", *exercises, "file", "notes"]
    write_sheet(path, columns, rows)


def _canvas(path: Path, labs: list[Assignment], everyone: list[Marks], course: Course) -> None:
    """Canvas finds a student by ID, then by login, then by name."""
    titles = {lab.lesson.id: f"Lab {lab.lesson.id}: {lab.lesson.title}" for lab in labs}
    possible: dict[str, Any] = {"Student": "Points Possible"}
    exported = {row["id"]: row for row in course.students if "sis login id" in row}
    rows: dict[str, dict[str, Any]] = {}
    for marks in (marks for marks in everyone if marks.notebook):
        name, id = marks.student.name, marks.student.canvas_id
        row = rows.setdefault(name, {"Student": name, "ID": id, "SIS Login ID": "" if id else name})
        if listed := exported.get(course.find_student(id, name) or ""):  # Canvas's own class list
            row |= {column: listed.get(column.lower()) for column in _CANVAS}
        row[titles[marks.lab_id]] = marks.final_points
        possible[titles[marks.lab_id]] = marks.max_points
    write_sheet(path, [*_CANVAS, *titles.values()], [possible, *rows.values()])


def _moodle(path: Path, everyone: list[Marks]) -> None:
    """An assignment's grading worksheet: a download's numbers identify people only there."""
    columns = ["Identifier", "Full name", "Grade", "Maximum grade", "Last modified (grade)"]
    rows = []
    for marks in (marks for marks in everyone if marks.notebook):
        name, id = marks.student.name, marks.student.moodle_id
        values = [f"Participant {id}" if id else name, name, marks.final_points, marks.max_points]
        rows.append(dict(zip(columns, values, strict=False)))
    write_sheet(path, columns, rows)
