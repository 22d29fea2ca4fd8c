"""Whole labs, each in a kernel of its own, with the claims of their prose asserted."""

import os

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from harlab.course import _notebooks
from harlab.course._assignment import assignment
from harlab.course._lesson import all_lessons

each_lesson = pytest.mark.parametrize("lesson", all_lessons().values(), ids=all_lessons())


def run(lesson, kind, folder, then_backwards=False):
    notebook = _notebooks.build(assignment(lesson), kind, claims=True)
    if then_backwards:
        _, *code = (cell.source for cell in notebook.cells if cell.cell_type == "code")
        notebook.cells += map(new_code_cell, reversed(code))
    client = NotebookClient(notebook, timeout=900, store_widget_state=False)
    client.execute(cwd=folder, env=dict(os.environ))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    return [output.get("data", {}) for output in outputs]


def count(outputs, verdict):
    return sum(output.get("text/plain", "").startswith(verdict) for output in outputs)


def prose(outputs):
    return [output["text/markdown"] for output in outputs if "text/markdown" in output]


@pytest.mark.labs
@each_lesson
def test_solved_and_unsolved_on_watch(lesson, tmp_path, lasting_home):
    solved = run(lesson, "solved", tmp_path)
    twice = run(lesson, "student", tmp_path, then_backwards=True)
    assert count(solved, "Correct.") == count(twice, "Not attempted.") / 2 == len(lesson.exercises)
    said = prose(solved)
    assert prose(twice)[: len(said)] == said != []
    assert sorted(prose(twice)) == sorted(2 * said)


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
@each_lesson
def test_solved_on_the_headline_data(lesson, tmp_path, headline_home):
    outputs = run(lesson, "solved", tmp_path)
    assert count(outputs, "Correct.") == len(lesson.exercises)
    banner = f"Data: <code>{lesson.headline}</code>"
    assert lesson.id == "00" or any(banner in output.get("text/html", "") for output in outputs)
    print("\n".join(prose(outputs)))
