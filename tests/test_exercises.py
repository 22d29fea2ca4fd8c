"""Each check accepts its solution, and tells known wrong answers what is wrong."""

import ast
import dataclasses
import math
import os
import re
import subprocess
import sys

import ipywidgets
import numpy as np
import pandas as pd
import pytest

import harlab
from harlab.course import _lab, _prompts
from harlab.course._display import note
from harlab.course._exercise import Asserted, Checklist, Computation, same
from harlab.course._judging import Judge
from harlab.course._lesson import all_lessons, editions, find_lesson
from harlab.course._prompts import download_box, lettered
from harlab.course._source import blanked, reference_code
from harlab.data._catalogue import CATALOGUE

LESSONS = [lesson for id in all_lessons() for lesson in editions(id) if id != "05b"]
each_exercise = pytest.mark.parametrize(
    ("lesson", "exercise"),
    [
        pytest.param(lesson, e, id=f"{e.id}-{lesson.edition}")
        for lesson in LESSONS
        for e in lesson.exercises
    ],
)


def answer_in(lesson, kind, name):
    """Run the exercises' cells alone: an exercise may not lean on the rest of its lab."""
    namespace = {"np": np, "pd": pd, "harlab": harlab, "example_model": None}
    for id, code in reference_code(lesson).items():
        exec(blanked(code, id) if kind == "student" else code, namespace)
    return namespace[name]


@each_exercise
def test_the_solution_is_correct_and_the_blank_is_not_attempted(lesson, exercise):
    solution = answer_in(lesson, "solved", exercise.id)
    assert [exercise.check(solution, seed).message for seed in range(10)] == [""] * 10
    assert exercise.check(answer_in(lesson, "student", exercise.id)).status == "not attempted"


@each_exercise
def test_each_known_mistake_gets_its_own_feedback(lesson, exercise):
    assert len(exercise.hints) >= 2 or isinstance(exercise, Asserted)
    assert len(exercise.mistakes) >= 2 or isinstance(exercise, Checklist | Asserted)  # see answers/
    for feedback, mistake in exercise.mistakes.items():
        verdict = exercise.check(mistake)
        assert (verdict.status, verdict.message) == ("wrong", feedback)
        assert not any(exercise.check(mistake, seed) for seed in range(1, 4))


@each_exercise
def test_nonsense_gets_feedback_and_never_a_traceback(lesson, exercise):
    values = [0, 0.5, np.nan, "zz", [], {}, (0, 0), (None, None), np.zeros((2, 2)), pd.DataFrame()]
    functions = [
        lambda *_: 1 / 0,
        lambda: 0,
        lambda *_: sys.exit(),
        lambda *a: a[0],
        lambda *_: None,
    ]
    if exercise.is_function:
        functions += [lambda *_, value=value: value for value in values]
    for answer in values + functions:
        verdict = exercise.check(answer)
        assert verdict.status == "wrong" and verdict.message and "Traceback" not in verdict.message
        assert verdict.share == 0


@pytest.mark.parametrize(
    ("lesson", "exercise"),
    [
        pytest.param(lesson, e, id=f"{e.id}-{lesson.edition}")
        for lesson in LESSONS
        for e in lesson.exercises
        if isinstance(e, Computation) and e.id != "mirror_wrist"  # whose example is its answer
    ],
)
def test_an_unknown_mistake_gets_an_example_that_runs_and_is_true(lesson, exercise):
    message = exercise.check(lambda *_: -7).message
    code, should = re.search(r"`(.*)` should give `(.*)`, and yours gives `-7`", message).groups()
    got = eval(code, {"np": np, exercise.id: answer_in(lesson, "solved", exercise.id)})
    assert same(got, ast.literal_eval(should), 0.02 if "bootstrap" in code else 1e-4)


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        (lambda a: (a.std(ddof=1), a.mean()), "give `(0.8, 0.1)`, and yours gives `(0.1, 0.8)`"),
        (lambda a: (0.8, 0.1), "not for every input"),
        (lambda a: (0, 1 // int(a[0] != 0.7)), "Run that in a new cell"),
        (lambda a: np.zeros(500), "yours gives an array of shape (500,)"),
        (lambda a: a > 0 and a < 1, "Join masks"),
        (lambda a: a > 0 & a < 1, "use brackets"),
        (lambda a: a ^ 2, "written `**`"),
        (lambda a: a - np.zeros(2), "keepdims"),
        (lambda a: np.array([a, a[1:]]), "cut short"),
        (lambda a: np.stack([a, a[1:]]), "cut short"),
        (lambda a: math.exp(a), "use NumPy"),
        (lambda a: np.mean({1: 2}.values()), "`list(...)`"),
        (lambda a: a[len(a)], "at n - 1"),
        (lambda a: a.copy().sort()[0], "work in place"),
    ],
)
def test_feedback_on_a_slip_that_no_lesson_lists(answer, says):
    assert says in harlab.Lab("02").check("mean_and_spread", answer).message


@pytest.mark.parametrize(
    ("new", "settings", "share", "says"),
    [
        (["subject"], {"data": "uci_har"}, 1, ""),
        ("subject", {"data": {"csv": "mine.zip/{subject}/{activity}"}}, 1, ""),
        (
            ["subject", "activity"],
            {"split": {"kind": "leave_one_out", "unknown": ["pendulum"]}},
            1,
            "",
        ),
        (["position"], {"shift": "position", "leaks": ["subjects"]}, 1, ""),
        (["subject"], {}, 0, "worked example"),
        (["activity"], {"shift": "activity"}, 0, "cannot name an activity"),
        (["device"], {"shift": "device"}, 0, "watch has no device"),
        (["subject"], {"data": None}, 0, "Name the data"),
        (["subject", "device"], {"data": "phone_watch"}, 0.5, 'Use `shift="device"`'),
        (["subject", "activity"], {"data": "uci_har"}, 0.5, '"unknown"'),
        (["subject", "position"], {"shift": "position"}, 0, '"also": "subject"'),
        (["position"], {"shift": "position"}, 0.5, "same people are on both sides"),
        (["subject"], {"data": "uci_har", "leaks": ["samples"]}, 0.5, "Remove `leaks`"),
        (["subject"], {"data": "uci_har", "split": "random_windows"}, 0, "does not hold that out"),
    ],
)
def test_the_capstones_protocol_must_test_its_claim(new, settings, share, says):
    usual = {"data": "watch", "shift": "subject", "split": "leave_one_out", "metrics": "accuracy"}
    protocol = harlab.Protocol(**usual | settings, adaptation="none", model="FeatureForest")
    verdict = harlab.Lab("09", edition=2).check("my_plan", {"new": new, "protocol": protocol})
    assert verdict.share == share and says in verdict.message


def test_a_count_must_be_whole():
    lab = harlab.Lab("01")
    assert "whole number" in lab.check("windows_in_a_minute", 45.875).message
    assert lab.check("windows_in_a_minute", 45.0)


def test_other_styles_of_a_right_answer_pass():
    lab01, lab02, lab03 = (harlab.Lab(number) for number in ("01", "02", "03"))
    assert lab01.check(
        "make_windows",
        lambda x, n, step: [x[:, i - n : i].tolist() for i in range(n, x.shape[1] + 1, step)],
    )
    assert lab03.check("accuracy_by_subject", lambda t, p, s: pd.Series(t == p).groupby(s).mean())
    assert lab02.check("split_for_the_clinic", " B ")

    def with_shuffle(subjects, n_test, seed):
        tested = np.random.RandomState(seed).permutation(sorted(set(subjects)))[:n_test]
        test = [i for i, subject in enumerate(subjects) if subject in tested]
        return [i for i in range(len(subjects)) if i not in test], test

    assert lab02.check("subject_split", with_shuffle)


def test_an_error_points_at_the_students_line_and_changing_the_input_is_caught():
    def broken(accuracies):
        return accuracies.average()

    def in_place(accuracies):
        accuracies.sort()
        return accuracies.mean(), accuracies.std(ddof=1)

    lab = harlab.Lab("02")
    assert "at `return accuracies.average()`" in lab.check("mean_and_spread", broken).message
    assert "changed an array" in lab.check("mean_and_spread", in_place).message


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    for module in (_lab, _prompts):
        monkeypatch.setattr(module, "display", lambda output, **_: outputs.append(output))
    return outputs


def controls(shown, kind):
    """The widgets of this kind that were shown, in order."""
    found = []
    for each in shown:
        found += [each] if isinstance(each, kind) else controls(getattr(each, "children", ()), kind)
    return found


def last_slider(shown):
    return controls(shown, ipywidgets.FloatSlider)[-1]


def test_hints_come_one_at_a_time_and_then_the_solution(shown):
    lab = harlab.Lab(2)
    for _ in range(4):
        lab.hint("subject_split")
    assert [output.data.count("<b>Hint") for output in shown] == [1, 2, 3, 3]
    lab.solution("subject_split")
    assert "np.isin" in shown[-1].data and "###" not in shown[-1].data
    with pytest.raises(ValueError, match=r"no exercise 'split'.*subject_split"):
        lab.hint("split")


def test_a_guess_is_shown_beside_the_result_and_then_locked(shown):
    lab = harlab.Lab("02")
    lab.guess("gap")
    slider = last_slider(shown)
    slider.value = 7.5
    lab.reveal("gap", 2.584)
    assert "2.58 points" in shown[-1].data and "guessed: 7.5 points" in shown[-1].data
    assert slider.disabled
    lab.reveal("ranking", "no")
    assert "no guess" in shown[-1].data


def test_a_guess_on_a_slider_survives_its_cell_and_a_restart(shown):
    def revealed(lab):
        lab.guess("gap")  # as Shift+Enter and Run All do
        lab.reveal("gap", 3)
        return shown[-1].data

    lab = harlab.Lab("02")
    lab.guess("gap")
    controls(shown, ipywidgets.Button)[-1].click()  # the slider stands at 0
    assert "guessed: 0 points" in revealed(lab)
    lab.guess("gap")
    last_slider(shown).value = 7.5
    assert "guessed: 7.5 points" in revealed(lab)
    assert "guessed: 7.5 points" in revealed(harlab.Lab("02"))
    assert last_slider(shown).value == 7.5 and "Your guess: 7.5 points" in shown[-2].data


def test_a_slider_says_how_to_guess_with_the_keyboard(shown):
    harlab.Lab("02").guess("gap")
    assert "keyboard, write <code>lab.guess(" in shown[0].data and "from 0 to 25" in shown[0].data


def test_a_typed_guess(shown):
    lab = harlab.Lab("02", edition=2)
    for typed, says in [(..., "no guess"), (0, "guessed: 0 points"), (np.int64(4), "guessed: 4")]:
        lab.guess("gap", typed)
        lab.reveal("gap", 3)
        assert says in shown[-1].data
    with pytest.raises(ValueError, match='"shared samples" or "shared people"'):
        lab.guess("cause", "people")


def test_a_reported_number_given_as_a_share_is_queried(watch, shown):
    for number in (0.92, 92):
        harlab.Lab("02").report(number, watch)
    assert ["multiply by 100" in output.data for output in shown] == [True, False]


def test_each_quiz_option_gets_its_feedback(shown):
    for question in (question for lesson in LESSONS for question in lesson.quiz):
        _prompts.ask_question(1, question, None, lambda _: None)
        choice = controls(shown, ipywidgets.RadioButtons)[-1]
        for option, why in [question.right, *question.wrong.items()]:
            choice.value = option
            assert _prompts.text(why) in shown[-1].data
            assert ("<b>Correct." in shown[-1].data) == (option == question.right[0])


def quiz_answers(shown, lab, *letters):
    shown.clear()
    lab.quiz(*letters)
    return [choice.index for choice in controls(shown, ipywidgets.RadioButtons)]


def test_quiz_answers_survive_a_restart_and_belong_to_one_copy_of_the_lab(shown):
    assert quiz_answers(shown, harlab.Lab("03", edition=2)) == [None] * 3
    controls(shown, ipywidgets.RadioButtons)[1].index = 2
    assert quiz_answers(shown, harlab.Lab("03", marks=True, edition=2)) == [None] * 3
    controls(shown, ipywidgets.RadioButtons)[1].index = 0
    assert set(quiz_answers(shown, harlab.Lab("03"))) == {None}
    assert quiz_answers(shown, harlab.Lab("03", edition=2)) == [None, 2, None]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[]",
        '{"format": "harlab-choices", "version": 1, "choices": {"quiz 1": [], "guess worst": "x"}}',
    ],
)
def test_a_damaged_file_of_choices_stops_no_lab(shown, home, content):
    harlab.Lab("03", edition=2).quiz()
    controls(shown, ipywidgets.RadioButtons)[0].index = 1
    (file,) = home.glob("choices/*.json")
    file.write_text(content)
    assert quiz_answers(shown, harlab.Lab("03", edition=2)) == [None] * 3


def test_a_quiz_can_be_answered_with_the_keyboard_and_says_how(shown):
    lab = harlab.Lab("03", edition=2)
    assert quiz_answers(shown, lab, " B", ..., "a") == [1, None, 0]
    assert "type your letters" in shown[0].data
    assert f"Your answer: b) {lettered(lab._lesson.quiz[0])['b']}" in shown[3].data
    with pytest.raises(ValueError, match="has 3 questions, not 4"):
        lab.quiz("a", "a", "a", "a")


def test_a_lab_takes_the_students_own_windows(shown, data):
    lab = harlab.Lab("02", edition=2)
    assert lab.data(data) is data
    assert "90 windows at 50 Hz. Subjects: 6. Activities: sit, stand, walk" in shown[-1].data
    harlab.Lab("04", edition=2).data(data)
    assert "needs six channels" in shown[-1].data and "needs" not in shown[-2].data
    assert len(lab.data(data[:0])) == 0  # and not the lab's own data in silence
    with pytest.raises(TypeError, match=r"not ndarray.*harlab\.Windows\(X"):
        lab.data(data.X)


def test_a_download_of_unknown_size_states_none(monkeypatch):
    def label():
        return controls([download_box("uci_har", "", "")], ipywidgets.Button)[0].description

    assert label() == "Download uci_har (about 61 MB)"
    monkeypatch.setitem(
        CATALOGUE, "uci_har", dataclasses.replace(CATALOGUE["uci_har"], megabytes=0)
    )
    assert label() == "Download uci_har"


def test_a_right_bootstrap_passes_on_a_seed_that_draws_one_extreme_score():
    lesson = find_lesson("03", 1)
    answer = Judge(lesson, {}).reference("bootstrap_interval")
    assert lesson.exercise("bootstrap_interval").check(answer, seed=4294741830)


def test_a_lab_starts_without_the_slow_libraries():
    code = """
import sys
import numpy as np
import harlab.data, harlab.metrics
harlab.data.load("watch")
before = set(sys.modules)
def loaded(*names):
    print([name for name in sys.modules.keys() - before if name in names], file=sys.stderr)

from harlab.course import Lab
lab = Lab("00", edition=2)
window = lab.data().X[0]
lab.guess("wrists", "no")
def mean_acceleration(window): return window[:3].mean(axis=1)
assert lab.check("mean_acceleration", mean_acceleration)
lab.run("mean_acceleration", window), lab.run("axis_up", window), lab.hint("axis_up")
loaded("harlab.course.lessons.lab01")

from harlab.course._lesson import all_lessons
for id in all_lessons():
    Lab(id, edition=2)
loaded(*"torch pydantic sklearn scipy jupytext nbformat jinja2 pooch ipywidgets".split())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.splitlines() == ["[]", "[]"]


def test_a_library_that_loads_after_the_lab_gets_the_limit_on_threads_too(monkeypatch):
    limits = []
    monkeypatch.setattr(os, "environ", {"HARLAB_HOME": os.environ["HARLAB_HOME"]})
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(_lab, "cores", lambda: 1)
    monkeypatch.setattr("threadpoolctl.threadpool_limits", limits.append)
    harlab.Lab("02")
    assert limits == [1] and os.environ["OMP_NUM_THREADS"] == "1"


def test_outside_a_notebook_a_message_is_printed_as_it_was_written():
    assert repr(note("A <b> & `c`.", "One\n'two' &lt;")) == "A <b> & `c`. One\n'two' &lt;"
