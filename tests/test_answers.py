"""The checks, tried on answers as students write them."""

import numpy as np
import pandas as pd
import pytest
from answers import RIGHT, WRONG, right_answers, wrong_answers

from harlab.course import _credits
from harlab.course._exercise import Asserted
from harlab.course._lesson import all_lessons, find_lesson
from harlab.course._source import blanked, reference_code

each_function = pytest.mark.parametrize(
    ("lesson", "id"),
    [
        pytest.param(lesson, exercise.id, id=exercise.id)
        for lesson in all_lessons().values()
        for exercise in lesson.exercises
        if lesson.edition > 1 and exercise.is_function and not isinstance(exercise, Asserted)
    ],
)


def notebook(lesson, **answers):
    """The variables of a notebook with these cells, and with the solution in each other one."""
    names = {"__name__": "__main__", "np": np, "pd": pd}
    exec(f"import harlab; lab = harlab.Lab({lesson.id!r}, edition={lesson.edition})", names)
    for id, code in (reference_code(lesson) | answers).items():
        if lesson.exercise(id).is_function:
            exec(code, names)
    return names


def verdict(lesson, id, seed=0, **answers):
    names = notebook(lesson, **answers)
    return names["lab"].check(id, names[id], seed=seed)


@each_function
def test_right_answers_in_other_styles_are_correct(lesson, id):
    assert len(RIGHT[id]) >= 3
    for code in right_answers(lesson, id):
        got = [repr(verdict(lesson, id, seed, **{id: code})) for seed in range(3)]
        assert got == ["Correct."] * 3, code


@each_function
def test_wrong_answers_get_their_diagnosis_and_their_part_of_the_points(lesson, id):
    assert len(WRONG[id]) >= 2
    for code, share, words in wrong_answers(lesson, id):
        got = verdict(lesson, id, **{id: code})
        assert (got.status, got.share) == ("wrong", share), (code, got)
        assert words in got.message.partition("\n")[0], (code, got)
        assert not any(verdict(lesson, id, seed, **{id: code}) for seed in (1, 2))


def test_a_mistake_in_an_earlier_step_costs_points_once():
    lesson = find_lesson("03")
    first = "predict_each_person"
    leaky, *_ = next(wrong_answers(lesson, first))
    for earlier in (leaky, blanked(reference_code(lesson)[first], first)):
        got = verdict(lesson, "compare_models", **{first: earlier})
        assert got and f"Your `{first}` is not correct yet" in got.message
    backwards, *_ = next(wrong_answers(lesson, "compare_models"))
    assert (
        verdict(lesson, "compare_models", **{first: leaky}, compare_models=backwards).share == 0.5
    )


def test_an_answer_that_makes_up_for_an_earlier_mistake_is_correct():
    lesson = find_lesson("00")
    six_means, *_ = next(wrong_answers(lesson, "mean_acceleration"))
    uses_six = reference_code(lesson)["axis_up"].replace(
        "means = mean_acceleration(window)", "*means, _, _, _ = mean_acceleration(window)"
    )
    assert verdict(lesson, "axis_up", mean_acceleration=six_means, axis_up=uses_six)


def test_harlab_is_refused_under_any_name():
    hidden = (
        "def auroc(known, unknown):\n"
        "    return __import__('harlab.metrics').metrics.auroc(known, unknown)"
    )
    assert "relies on harlab" in verdict(find_lesson("05"), "auroc", auroc=hidden).message


@pytest.fixture
def notes(monkeypatch):
    shown = []
    monkeypatch.setattr(_credits, "display", lambda html: shown.append(html.data))
    return shown


def test_the_lab_runs_the_students_function_only_while_it_is_correct(notes):
    lesson, person = find_lesson("02"), np.arange(50)
    names = notebook(lesson)
    outputs = [names["lab"].run("subject_split", person, 5, 0)[1].tolist()]
    for code in right_answers(lesson, "subject_split")[0], "subject_split = lambda *_: ([0], [1])":
        exec(code, names)
        outputs.append(names["lab"].run("subject_split", person, 5, 0)[1].tolist())
    assert outputs[0] == outputs[2] != outputs[1]
    assert ["From the reference answer" in note for note in notes] == [False, False, True]


def test_a_reference_answer_is_followed_through_the_variables(notes):
    credits = _credits.Credits()

    def says_so(code):
        notes.clear()
        credits.after_cell(code)
        return any("From the reference answer" in note for note in notes)

    credits.ran("first", ["first"])
    assert says_so("import numpy as np\na = lab.run('first')")
    assert (
        says_so("np.round(a)")
        and says_so("b = a + 1")
        and says_so("results['b'] = b")
        and says_so("print(results)")
    )
    assert says_so("def twice():\n    return 2 * b") and says_so("twice()")
    assert not says_so("np.zeros(3)") and not says_so("lab.quiz()") and not says_so("print(")
    assert not says_so("for b in range(3):\n    print(b)") and not says_so("b")
    credits.ran("first", [])
    assert not says_so("a = lab.run('first')") and "From your code" in notes[0]
    assert not says_so("a")
