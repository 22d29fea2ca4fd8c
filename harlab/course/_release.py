"""Write the notebooks that an instructor hands out."""

from pathlib import Path

import nbformat

from harlab._files import atomic_write, safe_name
from harlab._validate import listing
from harlab.course._assignment import Assignment, assignment, check_points
from harlab.course._course import Course, open_course
from harlab.course._lesson import all_lessons, editions, find_lesson
from harlab.course._notebooks import as_text, build, stamp
from harlab.course._releases import Release, new_release, read_releases
from harlab.course.grading import MEGABYTES, SECONDS
from harlab.course.grading._sandbox import find_sandbox
from harlab.course.grading._solutions import try_solutions


def release(
    output: Path,
    labs: list[str],
    *,
    solutions: bool,
    marks: bool,
    course_folder: Path | None,
    edition: int | None = None,
) -> list[str]:
    """Return notes for the instructor."""
    every_lab = [id for id in all_lessons() if edition in {each.edition for each in editions(id)}]
    lessons = [find_lesson(name, edition) for name in labs or every_lab or all_lessons()]
    ids = list(dict.fromkeys(lesson.id for lesson in lessons))
    if course_folder and course_folder.resolve().is_relative_to(output.resolve()):
        raise ValueError(f"The course folder is private. Keep it outside {output}.")
    if marks:
        if course_folder is None:
            raise ValueError(
                "A release for marks keeps its secret seed in a folder of yours. Add, for example, "
                "--course my-course, and give the same to harlab grade."
            )
        course_folder.mkdir(parents=True, exist_ok=True)
    course = open_course(course_folder)
    if marks:
        course.start_marks(ids)
    check_points(course)
    assignments = {lesson.id: assignment(lesson, course) for lesson in lessons}
    if course.additions.keys() & ids:
        sandbox, _ = find_sandbox(SECONDS, MEGABYTES, ())
        for lab in assignments.values():
            try_solutions(lab, sandbox)

    earlier = read_releases(course)
    records = {id: new_release(lab, earlier) for id, lab in assignments.items() if course.folder}
    files = {}
    for id, lab in assignments.items():
        lab.release = records[id].id if id in records else ""
        for student in lab.students.by_id or [""]:
            folder = output / safe_name(student) if student else output
            notebook = build(lab, "solved" if solutions else "student", student=student)
            files[folder / lab.file_name] = as_text(notebook)
    if edited := [path for path in files if path.exists() and not _is_unedited(path)]:
        raise ValueError(
            f"Nothing was written, because that would replace work in {listing(edited, 3)}. "
            "Choose another folder."
        )
    replaces_a_handout = solutions and any(
        path.exists() and b"BEGIN SOLUTION" not in path.read_bytes() for path in files
    )
    if marks:
        course.save_marks()
    notes = course.unread_files()
    for record in records.values():
        notes += _save_record(record, earlier, course)
    for path, text in files.items():
        with atomic_write(path) as file:
            file.write(text.encode())

    kind = "solution" if solutions else "student"
    noun = "notebook" if len(files) == 1 else "notebooks"
    notes.append(f"Wrote {len(files)} {kind} {noun} to {output}.")
    if replaces_a_handout:
        notes.append(f"They replace student notebooks, so do not hand out {output} as it is now.")
    return notes + _about_marks([lab for lab in assignments.values() if lab.seed], course)


def _about_marks(labs: list[Assignment], course: Course) -> list[str]:
    """Notes on those labs of a release that count for marks."""
    if not labs:
        return []
    who = (
        "Everybody gets the same numbers. For a variant per student, put a students.csv in "
        f"{course.folder} and release again, before you hand anything out."
    )
    if course.students:
        who = f"Each of the {len(course.students.rows)} students has a folder with their variant."
    return [
        *(f"Lab {lab.lesson.id} is worth {lab.worth}." for lab in labs),
        f"For marks: lab {listing(lab.lesson.id for lab in labs)}. {who}",
        f"Keep {course.folder} private and backed up. Grade with --course {course.folder}.",
    ]


def _save_record(release: Release, earlier: dict[str, Release], course: Course) -> list[str]:
    try:
        release.save(course)
    except OSError:
        if release.for_marks:
            raise
        return [f"{course.folder} cannot be written, so do not change it until you have graded."]
    if release.id in earlier and release.additions != earlier[release.id].additions:
        return [
            f"Students see no change in lab {release.lab}. Your changes to its private tests, "
            "solutions and rubrics now also apply to the notebooks that are already out."
        ]
    return []


def _is_unedited(path: Path) -> bool:
    try:
        notebook = nbformat.reads(path.read_text("utf-8"), 4)
        return notebook.metadata["harlab"]["unedited"] == stamp(notebook.cells)
    except (ValueError, KeyError, AttributeError, nbformat.ValidationError):
        return False
