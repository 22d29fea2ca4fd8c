import json

import numpy as np
import pytest

import harlab
from harlab import splits, views
from harlab.views._explorer import Explorer, slider
from harlab.views._signals import stream
from harlab.views._style import figure


@pytest.fixture(scope="module")
def everyone(watch):
    model = harlab.FeatureForest(n_estimators=1)
    return harlab.evaluate(model, watch, splits.leave_one_out(watch), n_jobs=1, cache=False)


def title(explorer):
    assert explorer.problem.value == ""
    return explorer.live.layout.title.text


def test_the_lottery_reports_the_pooled_accuracy_of_whoever_is_chosen(everyone):
    explorer, table = views.lottery_explorer(everyone), everyone.predictions

    def check(n):
        chosen = explorer.controls["chosen"].value
        rows = table[table.subject.isin(chosen)]
        assert f"{n} test subjects you would report {(rows.y_true == rows.y_pred).mean():.1%}" in (
            title(explorer)
        )
        return set(chosen)

    first = check(3)
    again, luckiest, unluckiest = explorer.buttons
    again.click()
    assert check(3) != first
    explorer.controls["size"].value = 2
    check(2)
    luckiest.click()
    assert check(2) == set(everyone.by("subject").accuracy.nlargest(2).index)
    unluckiest.click()
    assert check(2) == set(everyone.by("subject").accuracy.nsmallest(2).index)


def test_the_live_figure_follows_every_control(watch, everyone):
    arms = {"random": splits.random_windows(watch), "subject": splits.hold_out(watch)}
    for explorer in [
        views.signal_explorer(watch),
        views.window_explorer(watch),
        views.split_explorer(watch, arms),
        views.subject_explorer(everyone, watch),
    ]:
        for control in explorer.controls.values():
            before = title(explorer)
            control.value = control.options[-1] if hasattr(control, "options") else control.max
            assert title(explorer) != before
        for live, plain in zip(explorer.live.data, explorer.figure.data, strict=True):
            np.testing.assert_array_equal(live.y, plain.y)


def test_an_error_in_a_callback_is_shown():
    explorer = Explorer(lambda x: figure([], f"{1 / x}"), {"x": slider("x", 1, 0, 1, 1)})
    explorer.controls["x"].value = 0
    assert "ZeroDivisionError" in explorer.problem.value
    explorer.controls["x"].value = 1
    assert explorer.problem.value == ""


def test_windows_are_sewn_back_without_bridging_a_hole(data):
    whole = stream(data, np.arange(5))
    assert whole.shape == (3, 96) and np.array_equal(whole[:, 48:80], data.X[3])
    assert np.array_equal(stream(data, np.array([0, 3, 4])), whole[:, 48:])


def test_plain_figures_show_the_numbers(watch, everyone):
    matrix = views.confusion(["a", "a", "b"], ["a", "b", "b"])
    assert np.array_equal(matrix.data[0].z, [[50, 50], [0, 100]])
    assert np.allclose(views.draws({"x": everyone}).data[0].x, 100 * everyone.runs().accuracy)
    worst = everyone.by("subject").accuracy
    heading = views.per_group(everyone).layout.title.text
    assert f"subject {worst.idxmin()} it is {worst.min():.0%}" in heading
    assert "100%" in views.neighbours(watch, splits.random_windows(watch)).layout.title.text
    assert " 0%" in views.neighbours(watch, splits.hold_out(watch)).layout.title.text
    assert len(json.loads(views.people(watch, "pendulum").to_json())["data"][1]["text"]) == 10


def test_a_mixture_reweighs_the_groups(everyone):
    explorer = views.mixture_explorer({"forest": everyone}, "position")
    scores = 100 * everyone.by("position").accuracy
    explorer.controls["group"].value, explorer.controls["share"].value = "right wrist", 80
    assert f"leads with {scores @ [0.2, 0.8]:.1f}%" in title(explorer)


def test_gains_are_paired_by_subject(everyone):
    table = everyone.predictions
    better = harlab.Result(table.assign(y_pred=table.y_true))
    figure = views.gains({"forest": everyone, "oracle": better, "twin": everyone})
    assert "Above forest: oracle<" in figure.layout.title.text
    assert figure.data[2].x[0] == pytest.approx(100 - 100 * everyone.by("subject").accuracy.mean())


def test_the_stream_explorer_shows_what_a_stream_gives(data, monkeypatch):
    model = harlab.CNNClassifier(epochs=5).fit(data.X, data.y)
    stream = harlab.adapt.Stream(harlab.adapt.Tent(16), order="class-sorted", budget=64, by=None)
    expected = (stream.predict(model, data).y_pred == data.y).mean()
    for _ in range(2):
        explorer = views.stream_explorer(model, data)
        chosen = ["Tent", "class-sorted", 16, 64]
        for control, value in zip(explorer.controls.values(), chosen, strict=True):
            control.value = value
        assert f"Tent, class-sorted: {expected:.1%}," in title(explorer)
        assert json.loads(explorer.live.to_json())["layout"]["shapes"][0]["x1"] == 64
        monkeypatch.setattr(harlab.experiments._adapted, "progress", None)  # now from the cache


def test_recordings_numbered_from_one_for_each_person_are_kept_apart():
    X = np.random.default_rng(0).normal(size=(4, 3, 50))
    meta = {"subject": [1, 1, 2, 2], "recording": 1, "start": [0, 50, 0, 50]}
    data = harlab.Windows(X, ["sit"] * 4, meta, ["acc_x", "acc_y", "acc_z"], 50)
    figure = views.neighbours(data, harlab.splits.hold_out(data, test=[1]))
    assert "trained on 0%" in figure.layout.title.text
    np.testing.assert_array_equal(
        views.window_explorer(data).figure.data[0].y, data.X[:2, 0].ravel()
    )


@pytest.mark.parametrize(
    "name", ["draws", "gains", "risk_coverage", "threshold_explorer", "transfer_explorer"]
)
def test_a_figure_of_several_results_says_how_to_name_them(name, data):
    result = harlab.evaluate(
        harlab.FeatureForest(n_estimators=2), data, harlab.splits.hold_out(data)
    )
    with pytest.raises(TypeError, match="results by name"):
        getattr(views, name)(result)
