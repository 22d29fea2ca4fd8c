"""The record of what was handed out, so that a later edit of the course folder changes no mark."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from harlab._files import atomic_write
from harlab.course._assignment import Assignment, assignment
from harlab.course._class_list import ClassList, identifying_columns
from harlab.course._course import Additions, Course, derive
from harlab.course._lesson import find_lesson
from harlab.course._records import read_record, record_bytes
from harlab.course._sheets import Row


@dataclass(frozen=True)
class Release:
    """One lab as it was handed out. Its notebooks carry the `id`."""

    id: str
    number: int  # a later release has a higher one
    lab: str
    edition: int
    for_marks: bool
    points: dict[str, float]
    additions: str  # the text of the instructor's file for this lab
    students: list[Row]  # those who got a variant of their own

    def path(self, course: Course) -> Path:
        assert course.folder
        return course.folder / "releases" / f"{self.lab}-{self.id}.json"

    def assignment(self, course: Course) -> Assignment:
        then = Course(points=self.points, students=ClassList(self.students), seed=course.seed)
        then.for_marks = [self.lab] if self.for_marks else []
        if self.additions:
            then.additions[self.lab] = Additions(self.path(course), self.additions)
        lab = assignment(find_lesson(self.lab, self.edition), then)
        lab.release = self.id
        return lab

    def save(self, course: Course) -> None:
        with atomic_write(self.path(course)) as file:
            file.write(record_bytes("harlab-release", asdict(self)))


def new_release(lab: Assignment, earlier: dict[str, Release]) -> Release:
    """The id depends only on what students see.

    So releasing again corrects a private test or a rubric for the notebooks that are already out.
    """
    lesson, points = lab.lesson, {id: float(worth) for id, worth in lab.points.items()}
    seen = [lesson.id, lesson.edition, lab.key, points, lab.own_cells, sorted(lab.private)]
    id = f"{derive(json.dumps([*seen, bool(lab.students)])):08x}"
    before = earlier[id].students if id in earlier else []
    students = ClassList([*before, *identifying_columns(lab.students.rows)])
    return Release(
        id=id,
        number=1 + max((each.number for each in earlier.values()), default=0),
        lab=lesson.id,
        edition=lesson.edition,
        for_marks=bool(lab.seed),
        points=points,
        additions=lab.additions.text if lab.additions else "",
        students=list(students.by_id.values()),
    )


def read_releases(course: Course) -> dict[str, Release]:
    paths = sorted(course.folder.glob("releases/[!.]*.json")) if course.folder else []
    remedy = "It records what you handed out: restore it from a backup."
    releases = [read_record(path, Release, remedy) for path in paths]
    return {release.id: release for release in releases}
