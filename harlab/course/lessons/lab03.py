"""Lab 03: the subject lottery."""

from typing import Any

import numpy as np
import pandas as pd

from harlab.course._exercise import Checklist, Function, Wrong, same
from harlab.course._lesson import Guess, Lesson, Question
from harlab.course._recording import (
    ACTIVITIES,
    Fold,
    Recorder,
    gaps,
    leak_of_people,
    numbered,
    some_people,
)
from harlab.course.lessons.edition_1 import lab03 as first_edition


def _predictions(folds: list[Fold], n_windows: int) -> list[str]:
    said = {row: label for fold in folds for row, label in fold.predicted.items()}
    return [said.get(row, "") for row in range(n_windows)]


def _not_one_fold_each(folds: list[Fold], person: np.ndarray) -> str:
    if any(len(set(person[list(fold.test)])) > 1 for fold in folds):
        return "A fold tests several people. `LeaveOneGroupOut` gives each person their own fold."
    return gaps(folds, len(person), len(set(person)))


def _test_predictions(predict_each_person: Function, rng: np.random.Generator) -> list[str]:
    person = some_people(rng, 7)
    recorder = Recorder(rng.choice(ACTIVITIES, len(person)), rng)
    got = predict_each_person(recorder.model, numbered(rng, len(person), 4), recorder.y, person)
    folds = recorder.folds()
    right, order = _predictions(folds, len(person)), ""
    if got.shape != person.shape:
        order = f"Return one predicted activity per window: {len(person)} of them on this data."
    elif sorted(got) == sorted(right) != got.tolist() != right:
        order = (
            "The predictions are in another order than the windows, so they cannot be compared "
            "with `y`. Store each fold's predictions at its own positions: `predicted[test] = ...`."
        )
    elif got.tolist() != right:
        order = (
            "These are not the model's predictions. If you fill an array, start from "
            "`np.empty_like(y)`, which has room for the whole name of an activity."
        )
    return [leak_of_people(folds, person), _not_one_fold_each(folds, person), order]


def _table(output: Any) -> pd.DataFrame:
    if not isinstance(output, pd.DataFrame):
        raise TypeError
    if missing := [name for name in ("accuracy", "n") if name not in output.columns]:
        raise Wrong(
            f'The table has no column called "{missing[0]}". Its columns are {list(output)}.'
        )
    if "person" in output.columns:
        output = output.set_index("person")
    return output[["accuracy", "n"]].astype({"accuracy": float}).rename_axis("person").sort_index()


def _test_table(accuracy_per_person: Function, rng: np.random.Generator) -> list[str]:
    person = some_people(rng, 5)
    y = rng.choice(ACTIVITIES, len(person))
    predicted = np.where(rng.random(len(y)) < person / 100, y, rng.choice(ACTIVITIES, len(y)))
    table = accuracy_per_person(y, predicted, person)
    if table.index.tolist() != sorted(set(person)):
        raise Wrong(
            "The index of the table should be the people's own ids, each once. Group by `person`."
        )
    right = pd.Series(y == predicted).groupby(person)
    accuracy = "An accuracy is the share of that person's own windows where `predicted == y`."
    if same(table["accuracy"], 100 * right.mean(), 0.1):
        accuracy = "Give each accuracy as a share from 0 to 1, not as a percentage."
    count = "`n` should count all the windows of that person, the right and the wrong ones."
    return [
        "" if same(table["accuracy"], right.mean(), 1e-3) else accuracy,
        "" if same(table["n"], right.size(), 0) else count,
    ]


def _figure(output: Any) -> Any:
    if not hasattr(output, "to_plotly_json") or not output.data:
        raise TypeError
    return output


def _test_histogram(plot_histogram: Function, rng: np.random.Generator) -> list[str]:
    accuracies = pd.Series(rng.uniform(0.6, 1, 14), rng.permutation(14) + 20, name="accuracy")
    figure = plot_histogram(accuracies.rename_axis("person"))
    trace, drawing = figure.data[0], ""
    if trace.type == "histogram":
        values = np.sort(trace.x if trace.x is not None else [])
        if not any(same(values, np.sort(unit * accuracies), unit / 100) for unit in (1, 100)):
            drawing = "The x axis should hold the accuracies: `px.histogram(x=accuracies)`."
    elif trace.type != "bar" or trace.y is None or np.sum(trace.y) != len(accuracies):
        drawing = (
            "This is not a histogram. In a histogram, the height of a bar is the number of people "
            "whose accuracy lies in that range. Use `px.histogram`."
        )
    across, up = (
        str(axis.title.text).lower() for axis in (figure.layout.xaxis, figure.layout.yaxis)
    )
    labelled = "accuracy" in across and any(word in up for word in ("people", "person", "subject"))
    labels = (
        'Name the axes, with "accuracy" in the title of x and "people" in the title of y: '
        "`figure.update_layout(xaxis_title=..., yaxis_title=...)`."
    )
    return [drawing, "" if labelled else labels]


def _by_person(output: Any) -> pd.Series:
    if not isinstance(output, pd.Series | dict):
        raise TypeError
    return pd.Series(output, dtype=float).rename_axis("person").sort_index()


def _test_comparison(compare_models: Function, rng: np.random.Generator) -> list[str]:
    person = some_people(rng, 6)
    y = rng.choice(ACTIVITIES, len(person))
    recorders = Recorder(y, rng, skill=0.8), Recorder(y, rng, skill=0.5)
    got = compare_models(*(each.model for each in recorders), numbered(rng, len(y), 4), y, person)
    if not all(each.fits for each in recorders):
        raise Wrong("One of the two models was never trained. Test both `first` and `second`.")
    folds = [each.folds() for each in recorders]
    first, second = (
        pd.Series(y == _predictions(each, len(y))).groupby(person).mean() for each in folds
    )
    difference = (
        "Return one number per person, with the people's ids as the index: their accuracy with "
        "`first` minus their accuracy with `second`."
    )
    if same(got, (second - first).to_dict(), 1e-3):
        difference = "The sign is the wrong way round. Subtract `second` from `first`."
    problems = (leak_of_people(each, person) or _not_one_fold_each(each, person) for each in folds)
    return [
        next(filter(None, problems), ""),
        "" if same(got, (first - second).to_dict(), 1e-3) else difference,
    ]


LESSON = Lesson(
    id="03",
    edition=2,
    title="The subject lottery",
    question="The average is good. How good is it for the unluckiest user?",
    headline="uci_har",
    personal=first_edition.LESSON.personal,
    reported="Accuracy on your own choice of new people",
    exercises=(
        Checklist(
            id="predict_each_person",
            behaviours=(
                "never tests on a person who is in training",
                "gives each person one fold",
                "returns the predictions in the order of the windows",
            ),
            test=_test_predictions,
            tidy=lambda output: np.asarray(output).astype(str),
            returns="an array with one predicted activity per window",
            hints=(
                "`cross_val_predict` takes the same arguments as `cross_val_score`: the model, "
                "the features, the labels, `cv=` and `groups=`.",
                "Give it `cv=LeaveOneGroupOut()`, with the brackets, and `groups=person`.",
            ),
        ),
        Checklist(
            id="accuracy_per_person",
            behaviours=("gives each person's accuracy", "counts each person's windows"),
            test=_test_table,
            tidy=_table,
            returns="a DataFrame with one row per person, and the columns `accuracy` and `n`",
            hints=(
                "`pd.Series(y == predicted)` is true for each window that is right.",
                "Group it with `.groupby(person)`. The `.mean()` of a group is its accuracy, and "
                "its `.size()` is its number of windows.",
                '`pd.DataFrame({"accuracy": ..., "n": ...})` joins the two into a table.',
            ),
        ),
        Checklist(
            id="plot_histogram",
            behaviours=("draws a histogram of the accuracies", "names both axes"),
            test=_test_histogram,
            tidy=_figure,
            returns="the plotly figure itself",
            hints=(
                "Start with `figure = px.histogram(x=accuracies, nbins=15)`.",
                'Then call `figure.update_layout(xaxis_title="...", yaxis_title="...")`, and '
                "return the figure.",
            ),
        ),
        Checklist(
            id="compare_models",
            behaviours=(
                "tests both models on each person in turn",
                "returns each person's difference",
            ),
            test=_test_comparison,
            tidy=_by_person,
            returns="a Series with one difference per person",
            hints=(
                "For each model, call your `predict_each_person`, and give its predictions to "
                "your `accuracy_per_person`.",
                'Take the column `["accuracy"]` of both tables. When you subtract two Series, '
                "pandas matches their rows by person.",
            ),
        ),
    ),
    guesses={
        "worst": Guess("What accuracy will the unluckiest person get?"),
        "chance": Guess(
            "Two teams use the same method, and each picks 30% of the people at random for its "
            "test. How often will their accuracies differ by one point or more?"
        ),
    },
    quiz=(
        Question(
            "You have 30 people and 10,000 windows. What is your sample size for a claim about "
            "new users?",
            ("30", "The windows of one person succeed or fail together, so count people."),
            {
                "10,000": "More windows from the same people say little about other people.",
                "The number of times that you trained": "Training again tests the same people.",
            },
        ),
        Question(
            "In study A the worst of 10 people gets 80%. In study B the worst of 200 gets 70%. "
            "Is A's model fairer?",
            ("These numbers cannot tell", "The more people you test, the lower the worst gets."),
            {
                "Yes, by ten points": "B had twenty times as many chances to meet a hard case.",
                "No, B's model is fairer": "B's number tells you more, but it does not show that.",
            },
        ),
        Question(
            "Your model scored 95.1%. A colleague's scored 96.3%, on other test people. What do "
            "you say?",
            (
                "Let us test both on the same people",
                "A paired comparison takes away the luck of who was tested.",
            ),
            {
                "Yours is better, by 1.2 points": "Other test people alone can cause such a gap.",
                "The two are equally good": "These two numbers cannot show that either.",
            },
        ),
    ),
)
