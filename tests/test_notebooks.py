"""The students' notebooks match their source, hold no solution, and are never overwritten."""

import hashlib
import itertools
import re
import shutil

import nbformat
import numpy as np
import pytest
from classroom import harlab_command
from helpers import ROOT, unpack
from typer.testing import CliRunner

from harlab import Lab, cli
from harlab.course import _lesson, _notebooks, _source, _workspace
from harlab.course._assignment import assignment
from harlab.course._lesson import all_lessons, find_lesson

NEW_STYLE = [
    lesson for lesson in all_lessons().values() if lesson.edition > 1 and lesson.id != "05b"
]
each_lesson = pytest.mark.parametrize("lesson", all_lessons().values(), ids=all_lessons())


@each_lesson
def test_the_notebook_matches_its_source(lesson):
    stored = _source.student_file(lesson).read_text("utf-8")
    assert stored == _notebooks.as_text(_notebooks.build(assignment(lesson), "student")), (
        "run: python -m harlab.course._notebooks"
    )
    notebook = nbformat.reads(stored, 4)
    nbformat.validate(notebook)
    assert notebook.metadata.harlab.items() >= {("lab", lesson.id), ("version", lesson.edition)}
    assert not any(cell.get("outputs") for cell in notebook.cells)


@each_lesson
def test_the_notebook_holds_no_solution(lesson):
    source = _source.source_file(lesson).read_text("utf-8")
    solutions = re.findall(r"BEGIN SOLUTION\n(.*?)### END", source, flags=re.DOTALL)
    student = "\n".join(c.source for c in nbformat.read(_source.student_file(lesson), 4).cells)
    student = student.partition("## The same without harlab")[0]
    assert len(solutions) == len(lesson.exercises) and "SOLUTION" not in student
    lines = [line.strip() for solution in solutions for line in solution.splitlines()]
    # Lab 06 repairs a script that it shows, and lab 09 follows a worked example.
    given = [line for line in lines if len(line) > 15 and f"\n    {line}\n" in student]
    assert len(given) <= {"06": 3, "09": 3}.get(lesson.id, 0)
    assert "assert " not in student


@each_lesson
def test_the_lab_follows_the_pattern(lesson):
    text = _source.source_file(lesson).read_text("utf-8")

    def ids(method):
        return re.findall(rf'lab\.{method}\(\s*"(\w+)"', text)

    checked = re.findall(r'(?:lab\.check\(\s*|# %% test=)"(\w+)"', text)
    assert checked == [exercise.id for exercise in lesson.exercises]
    assert set(ids("hint")) == set(ids("check"))
    assert set(ids("guess")) == set(ids("reveal")) == set(lesson.guesses)
    assert text.count("_explorer(") <= 3
    for link in re.findall(r"\]\((\w+\.ipynb)\)", text):
        assert (_source.labs_folder() / link).exists()
    if lesson.id not in ("00", "05b"):
        assert (
            lesson.guesses
            and 3 <= len(lesson.exercises) <= 6
            and len(lesson.quiz) >= 3
            and "lab.quiz()" in text
        )
    if lesson.id != "00":
        assert "**Prerequisites:**" in text and "## The rule" in text
        assert sum(map(int, re.findall(r"## .*\((\d+) minutes\)", text))) == lesson.minutes


def test_an_edited_notebook_is_never_overwritten(tmp_path):
    _workspace.prepare(tmp_path)
    (mine,) = tmp_path.glob("02_*")
    original = mine.read_bytes()
    mine.write_text("my work")
    first_copy, _ = _workspace.prepare(tmp_path, fresh="02")
    first_copy.write_text("more work")
    second_copy, _ = _workspace.prepare(tmp_path, fresh="2")
    assert (mine.read_text(), first_copy.read_text()) == ("my work", "more work")
    assert second_copy.read_bytes() == original


def test_the_first_edition_is_frozen():
    for line in (ROOT / "tests" / "fixtures" / "edition-1.sha256").read_text().splitlines():
        digest, name = line.split()
        built = _notebooks.as_text(_notebooks.build(assignment(find_lesson(name, 1)), "student"))
        assert hashlib.sha256(built.encode()).hexdigest() == digest, name


def test_a_new_edition_comes_beside_the_old_one_and_links_to_its_own_kind(tmp_path):
    harlab_command("release", "-o", tmp_path, "--edition", 1)
    (mine,) = tmp_path.glob("01_*")
    mine.write_text(
        mine.read_text("utf-8").replace("raise NotImplementedError", "my work"), "utf-8"
    )
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    first, notes = _workspace.prepare(tmp_path)
    assert first.name == "00_start_here_edition2.ipynb"
    assert "Lab 01 has a new edition, in 01_meet_the_data_edition2.ipynb" in notes[1]
    assert "](01_meet_the_data_edition2.ipynb)" in first.read_text("utf-8")
    first.write_text("new work")
    assert _workspace.prepare(tmp_path) == (first, notes[-1:]) and first.read_text() == "new work"
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize("lesson", NEW_STYLE, ids=lambda lesson: lesson.id)
def test_each_figure_has_a_text_alternative_and_each_function_is_used(lesson):
    cells = _source.read_cells(_source.source_file(lesson))
    shown = [c for c in cells if c.metadata.get("tags") != ["claims"]]
    for cell, after in itertools.pairwise(shown):
        if "exercise" not in cell.metadata and cell.cell_type == "code":
            draws = re.search(r"^(views|px|histogram)\.\w+\(", cell.source, re.M)
            assert bool(draws) == after.source.startswith("**In the figure.**"), cell.source
    student = _source.student_file(lesson).read_text("utf-8")
    alternatives = re.findall(r'<img alt=\\"([^"]*)\\" src=\\"data:image/svg', student)
    assert 1 <= len(alternatives) <= 2 and min(map(len, alternatives)) > 60
    assert "diagrams/" not in student
    run = set(re.findall(r'lab\.run\(\s*"(\w+)"', "".join(cell.source for cell in cells)))
    assert run == {each.id for each in lesson.exercises if each.is_function}


SELF_CONTAINED = """\
# %% exercise="largest"
def largest(values):
    ### BEGIN SOLUTION
    return np.max(values)
    ### END SOLUTION


# %% test="largest"
assert largest(pd.Series([1, 4, 2])) == 4, "Take the maximum."

# %% exercise="one_second"
### BEGIN SOLUTION
one_second = 50
### END SOLUTION

# %% test="one_second"
assert one_second == 50

"""


@pytest.fixture
def add_to_lab_00(tmp_path, monkeypatch):
    """Puts cells before the second exercise, in a copy of the labs."""
    labs = shutil.copytree(_source.labs_folder(), tmp_path / "labs")
    monkeypatch.setattr(_source, "labs_folder", lambda: labs)
    monkeypatch.setattr(_lesson, "_load", _lesson._load.__wrapped__)  # which caches nothing
    (path,), place = labs.glob("source/00_*.py"), '# %% exercise="axis_up"'
    text = path.read_text("utf-8")
    return lambda cells: path.write_text(text.replace(place, cells + place), "utf-8")


def test_an_exercise_can_be_added_to_a_lab_in_one_file(add_to_lab_00, capsys):
    ids = [each.id for each in find_lesson("00").exercises]
    ids[ids.index("axis_up") : ids.index("axis_up")] = ["largest", "one_second"]
    add_to_lab_00(SELF_CONTAINED)
    lab = Lab("00", edition=2)
    assert lab.run("largest", np.array([3, 7])) == 7
    assert repr(lab.check("largest", min)) == "Not yet. Take the maximum."
    assert lab.check("largest", max) and lab.check("one_second", 50)
    assert lab.run("largest", [3, 8]) == 8
    with pytest.raises(ValueError, match="not a function"):
        lab.run("one_second")
    lab.hint("largest"), lab.solution("largest"), lab.hand_in()
    said = ["reference answer", "your `largest`", "no hints", "np.max", f"2 of {len(ids)} exer"]
    assert re.findall("|".join(said), capsys.readouterr().out) == said

    set_work = assignment(find_lesson("00"))
    assert list(set_work.points) == ids
    cells = {cell.id: cell.source for cell in _notebooks.build(set_work, "student").cells}
    assert cells["check-largest"] == 'lab.check("largest", largest)'
    assert not re.search(r"np\.max|assert |= 50", "".join(cells.values()))


def test_a_result_that_a_test_cell_cannot_use_is_named(add_to_lab_00):
    add_to_lab_00(SELF_CONTAINED.replace("== 4,", "- 4 == 0,"))
    said = repr(Lab("00", edition=2).check("largest", lambda values: "4"))
    assert said.startswith("Not yet. It returned text, and the test cannot use that")


def test_a_test_cell_with_a_misspelt_id_is_named(add_to_lab_00):
    add_to_lab_00(SELF_CONTAINED.replace('test="largest"', 'test="larges"'))
    with pytest.raises(
        ValueError, match="larges, largest needs both an exercise= cell and a test="
    ):
        find_lesson("00")


def test_the_data_commands(tiny_uci, tmp_path):
    def harlab_data(*arguments):
        return CliRunner().invoke(cli.app, ["data", *arguments])

    failed = harlab_data("get", "uci_har", "watch")
    assert failed.exit_code == 1 and "--from" in failed.output and "watch is ready" in failed.output
    assert harlab_data("get", "uci_har", "--from", str(unpack(tiny_uci, tmp_path))).exit_code == 0
    assert "uci_har (on disk" in harlab_data("list").output
    assert "Removed" in harlab_data("remove", "uci_har").output
    assert "uci_har (not downloaded" in harlab_data("list").output
