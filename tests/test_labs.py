"""Whole labs, each in a kernel of its own, with the claims of their prose asserted."""

import os
import re
import subprocess
import sys

import fake_hhar
import pytest
from answers import right_answers, wrong_answers
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from harlab.course import _notebooks
from harlab.course._assignment import assignment
from harlab.course._lesson import all_lessons, editions
from harlab.data import _store

NEWEST = list(all_lessons().values())
REWRITTEN = [lesson for lesson in NEWEST if lesson.edition > 1 and lesson.id != "05b"]
REPLACED = [lesson for id in all_lessons() for lesson in editions(id)[1:]]
SLOWEST = [lesson for lesson in NEWEST if lesson.id in ("06", "07", "08")]
REFERENCE, OWN = "From the reference answer", "From your code"


def each_of(lessons):
    return pytest.mark.parametrize("lesson", lessons, ids=lambda lesson: lesson.id)


def built(lesson, kind):
    return _notebooks.build(assignment(lesson), kind, claims=True)


def run(notebook, folder, more=()):
    """Run the notebook, and then more code in its kernel. Return the code cells of each part."""
    own = [cell for cell in notebook.cells if cell.cell_type == "code"]
    added = list(map(new_code_cell, more))
    notebook.cells += added
    client = NotebookClient(notebook, timeout=900, store_widget_state=False)
    client.execute(cwd=folder, env=dict(os.environ))
    assert [o.text for c in own + added for o in c.outputs if o.get("name") == "stderr"] == []
    return own, added


def shown(cells, kind):
    return [o.data[kind] for cell in cells for o in cell.outputs if kind in o.get("data", {})]


def count(cells, verdict):
    return sum(text.startswith(verdict) for text in shown(cells, "text/plain"))


def note_under(cell):
    return "".join(html for html in shown([cell], "text/html") if html.startswith("<small>"))


def swaps(lesson, notebook):
    """For each function: a wrong answer and a new right one, each with a cell that uses it."""
    for id in (each.id for each in lesson.exercises if each.is_function):
        code_cells = (cell.source for cell in notebook.cells if cell.cell_type == "code")
        use = next(code for code in code_cells if re.search(rf'lab.run\(\s*"{id}"', code))
        for code in (next(wrong_answers(lesson, id))[0], right_answers(lesson, id)[0]):
            yield id, code, use


@pytest.mark.labs
@each_of(SLOWEST)
def test_solved_on_watch(lesson, tmp_path, lasting_home):
    """.ci/run has no time for the next test on these labs."""
    solved, _ = run(built(lesson, "solved"), tmp_path)
    assert count(solved, "Correct.") == len(lesson.exercises)


@pytest.mark.parametrize(
    "lesson",
    [
        pytest.param(
            each, id=each.id, marks=pytest.mark.full if each in SLOWEST else pytest.mark.labs
        )
        for each in NEWEST
    ],
)
def test_solved_and_unsolved_on_watch(lesson, tmp_path, lasting_home):
    notebook = built(lesson, "solved")
    swapped = list(swaps(lesson, notebook)) if lesson in REWRITTEN else []
    solved, again = run(notebook, tmp_path, [code for _, *pair in swapped for code in pair])
    assert count(solved, "Correct.") == len(lesson.exercises)
    assert not any(REFERENCE in note_under(cell) for cell in solved)
    for number, (id, _, _) in enumerate(swapped):
        note = note_under(again[2 * number + 1])
        assert (OWN if number % 2 else REFERENCE) in note and f"<code>{id}</code>" in note

    notebook = built(lesson, "student")
    _, *code = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    unsolved, backwards = run(notebook, tmp_path, reversed(code))
    for cells in (unsolved, backwards):
        assert count(cells, "Not attempted.") == len(lesson.exercises)
        assert sorted(shown(cells, "text/markdown")) == sorted(shown(solved, "text/markdown"))
    for cell in unsolved:
        if re.search(r"lab\.(run|report)\(", cell.source) and lesson in REWRITTEN:
            assert REFERENCE in note_under(cell), cell.source
        if re.match(r"lab\.(check|guess|quiz|hand_in)\(|import numpy", cell.source):
            assert note_under(cell) == ""


@pytest.mark.labs
@each_of(REWRITTEN)
def test_the_last_cell_runs_without_harlab(lesson, tmp_path):
    heading, cell = assignment(lesson).cells[-2:]
    assert heading.source.startswith("## The same without harlab")
    code = f"import sys\nsys.modules['harlab'] = None\n{cell.source}"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert re.search(r"\d\.\d", printed) and "nan" not in printed


@pytest.mark.parametrize(
    "lesson",
    [  # .ci/run has time for one of them
        pytest.param(
            each, id=each.id, marks=pytest.mark.labs if each.id == "00" else pytest.mark.full
        )
        for each in REPLACED
    ],
)
def test_an_earlier_edition_still_runs(lesson, tmp_path, lasting_home):
    for kind, verdict in [("solved", "Correct."), ("student", "Not attempted.")]:
        cells, _ = run(built(lesson, kind), tmp_path)
        assert count(cells, verdict) == len(lesson.exercises)


@pytest.mark.labs
def test_lab_04_compares_the_hardware_where_hhar_is_on_disk(tmp_path):
    _store.get("hhar", fake_hhar.write(tmp_path / "hhar.zip", users="abcd", bout=8))
    notebook = built(all_lessons()["04"], "solved")
    wanted = ('harlab.Lab("04", edition=2)\ndata', "def new_model", "def device_table", "studies")
    notebook.cells = [cell for cell in notebook.cells if any(w in cell.source for w in wanted)]
    cells, _ = run(notebook, tmp_path)
    assert re.search(r"hardware only \(hhar\)( +[\d.]+){3}", shown(cells, "text/plain")[-2])


@pytest.mark.parametrize(
    "id",
    [
        pytest.param("05", marks=pytest.mark.labs),
        *(pytest.param(id, marks=pytest.mark.full) for id in ("02", "03")),
    ],
)
def test_a_lab_runs_on_the_students_own_accelerometer(id, tmp_path):
    own = """
watch = harlab.load("watch").where(position="right wrist", subject=[1, 2, 3, 4, 5, 6])
watch = watch[(watch.meta.start < 320).to_numpy()]
meta = watch.meta[["recording", "start"]].assign(subject="p" + watch.meta.subject.astype(str))
mine = harlab.Windows(watch.X[:, :3], np.char.add("my ", watch.y), meta, watch.channels[:3], 50)
data = lab.data(mine)"""
    notebook = _notebooks.build(assignment(all_lessons()[id]), "solved")
    notebook.cells = [cell for cell in notebook.cells if "seglearn" not in cell.source]
    for cell in notebook.cells:
        cell.source = cell.source.replace("data = lab.data()", own)
    cells, _ = run(notebook, tmp_path)
    assert "Your own data" in shown(cells, "text/html")[0]
    assert count(cells, "Correct.") == len(all_lessons()[id].exercises)


@pytest.mark.labs
def test_a_finished_progress_bar_leaves_nothing_to_show(tmp_path):
    code = (
        "import harlab\n"
        "data = harlab.load('watch')[::20]\n"
        "harlab.evaluate(harlab.FeatureForest(), data, harlab.splits.hold_out(data), cache=False);"
    )
    notebook = new_notebook(cells=[new_code_cell(code)])
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path, env=dict(os.environ))
    assert [output.data for output in notebook.cells[0].outputs] == [{"text/plain": ""}]


@pytest.mark.full
@each_of(NEWEST)
def test_solved_on_the_headline_data(lesson, tmp_path, headline_home):
    cells, _ = run(built(lesson, "solved"), tmp_path)
    assert count(cells, "Correct.") == len(lesson.exercises)
    banner = f"Data: <code>{lesson.headline}</code>"
    assert lesson.headline in ("watch", "") or any(
        banner in html for html in shown(cells, "text/html")
    )
    print("\n".join(shown(cells, "text/markdown")))
