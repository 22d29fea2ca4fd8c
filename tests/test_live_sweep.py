"""The figure that fills in while a notebook waits for a sweep."""

import re
from unittest import mock

import pytest
from browser import chromium, command, jupyterlab, open_lab, output_of, type_and_run
from nbformat import read, write
from nbformat.v4 import new_code_cell, new_notebook

import harlab
from harlab import splits
from harlab.experiments import _progress

FOREST = harlab.FeatureForest(n_estimators=1)


@pytest.fixture
def shown(monkeypatch):
    """Everything that a notebook would be sent, in order."""
    frames = []
    output = mock.Mock(update=lambda bundle, raw: frames.append(bundle))
    monkeypatch.setattr("IPython.display.display", lambda *_, **__: output)
    monkeypatch.setattr(_progress, "_in_notebook", lambda: True)
    monkeypatch.setattr(_progress, "_PAUSE", -1)
    return frames


def dots(frame):
    return re.findall("<title>(.*?)</title></circle>", frame["text/html"])


def test_the_dots_are_the_results_accuracies_with_the_cached_ones_first(data, shown):
    data.X[::3] = 0  # so that the folds differ
    folds = [splits.open_set(data, s, "walk") for s in splits.leave_one_out(data, val_size=1)[:3]]
    model = harlab.Abstainer(FOREST, "max_softmax", keep=0.5)
    harlab.evaluate(model, data, folds[2])
    assert "<progress" in shown[0]["text/html"]  # one fit needs no figure
    shown.clear()
    scores = [f"{score:.1%}" for score in harlab.evaluate(model, data, folds).runs().accuracy]
    expected = [scores[2], scores[0], scores[1]]
    assert [dots(frame) for frame in shown[:-1]] == [expected[:1], expected[:2], expected]
    assert shown[-1] == {"text/plain": ""}


def test_scores_from_before_adapting_are_not_shown(data, shown):
    model, folds = harlab.CNNClassifier(epochs=1), splits.leave_one_out(data)[:2]
    harlab.evaluate(model, data, folds, adapt=harlab.adapt.BatchNorm())
    assert "2 of 2 fits" in shown[-2]["text/html"] and "%" not in str(shown)


@pytest.mark.full
def test_an_interrupted_sweep_in_jupyterlab_fits_only_the_rest(tmp_path):
    code = (
        "import harlab\ndata = harlab.load('watch')\nfolds = harlab.splits.leave_one_out(data)\n"
        "harlab.evaluate(harlab.CNNClassifier(), data, folds[:6], n_jobs=1)"
    )
    path = tmp_path / "labs" / "sweep.ipynb"
    path.parent.mkdir()
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    write(new_notebook(cells=[new_code_cell(code)], metadata=kernel), path)
    with jupyterlab(path.parent) as server, chromium() as page:
        open_lab(page, server, path.name)
        output = type_and_run(page, "evaluate")
        output.locator("circle").nth(1).wait_for()
        command(page, "notebook:interrupt-kernel")
        output.get_by_text("KeyboardInterrupt").first.wait_for()
        assert output.locator("circle").count() == 0
        type_and_run(page, "evaluate")
        text = output_of(page, "evaluate").get_by_text("<Result of").inner_text()
        runs, cached = map(int, re.search(r"(\d+) runs \((\d+) from the cache", text).groups())
        assert 2 <= cached < runs
        command(page, "docmanager:save")
    saved = str(read(path, 4))
    assert "<Result of" in saved and "<svg" not in saved
