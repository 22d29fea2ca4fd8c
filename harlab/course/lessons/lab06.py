"""Lab 06: how benchmarks lie."""

from typing import Any

import numpy as np

from harlab.course._exercise import Answer, Behaviour, Checklist, Function, Wrong, same
from harlab.course._lesson import Guess, Lesson, Question
from harlab.course._recording import ACTIVITIES, Recorder, numbered, some_people
from harlab.course.lessons.edition_1 import lab06 as first_edition


def _three_parts(output: Any) -> tuple[np.ndarray, ...]:
    parts = tuple(np.asarray(part) for part in output)
    if len(parts) != 3 or any(part.ndim != 1 or part.dtype.kind not in "iub" for part in parts):
        raise TypeError
    return tuple(np.flatnonzero(part) if part.dtype == bool else part for part in parts)


def _test_split(repaired_split: Function, rng: np.random.Generator) -> list[str]:
    person, seeds = some_people(rng, 20), rng.integers(10_000, size=5).tolist()

    def people_in_parts(seed: int) -> tuple[frozenset[int], ...]:
        parts = repaired_split(person, seed)
        if not np.array_equal(np.sort(np.concatenate(parts)), np.arange(len(person))):
            raise Wrong(
                "Every window must be in exactly one of the three parts. Return the positions of "
                "windows, not the ids of people."
            )
        return tuple(frozenset(person[part].tolist()) for part in parts)

    splits, again = ([people_in_parts(seed) for seed in seeds] for _ in range(2))
    if any(test & (train | validation) for train, validation, test in splits):
        raise Wrong(
            "The fault is still there: a test person also has windows in another part. Shuffle "
            "and divide the people, not the windows."
        )
    mixed = (
        "The test people are new now. But the validation people are also in training, so they "
        "would prefer a model that memorises. Give them a part of their own."
    )
    rest = ""
    if splits != again or len(set(splits)) == 1:
        rest = "Each seed should give its own split, and always the same one. Shuffle with `seed`."
    elif not all(3 <= len(test) <= 5 and len(train) >= 11 for train, _, test in splits):
        rest = "Return training, validation and test, with about 60%, 20% and 20% of the people."
    apart = all(validation and not train & validation for train, validation, _ in splits)
    return ["" if apart else mixed, rest]


_STILL_SKIPS = (
    "The fault is still there: windows are left out when the model is not confident. Those are "
    "mostly its errors. A customer cannot leave them out, so score every test window."
)
_ALL_ROWS = "You score all windows, with those of training. Select the rows `test`."


def _confident(model: Any, features: np.ndarray, y: np.ndarray, test: np.ndarray) -> float:
    usable = test[model.predict_proba(features[test]).max(axis=1) >= 0.6]
    return model.score(features[usable], y[usable])


def _test_score(repaired_score: Function, rng: np.random.Generator) -> None:
    from sklearn.linear_model import LogisticRegression

    features = rng.normal(size=(2000, 3))
    y = ACTIVITIES[(features + rng.normal(0, 1.5, features.shape)).argmax(axis=1)]
    model = LogisticRegression().fit(features, y)
    for test in (np.arange(0, 2000, 3), np.arange(700, 1001)):
        got = repaired_score(model, features, y, test)
        if same(got, model.score(features, y), 1e-9):
            raise Wrong(_ALL_ROWS)
        if same(got, _confident(model, features, y, test), 1e-4):
            raise Wrong(_STILL_SKIPS)
        if not same(got, model.score(features[test], y[test]), 1e-4):
            raise Wrong(
                "Return one number from 0 to 1: the plain accuracy on all the test windows. Do not "
                "use the confidence at all."
            )


def _model(output: Any) -> Any:
    if not hasattr(output, "predict"):
        raise TypeError
    return output


def _test_choice(repaired_choice: Function, rng: np.random.Generator) -> list[str]:
    features, y = numbered(rng, 600, 4), rng.choice(ACTIVITIES, 600)
    train, validation, test = np.split(rng.permutation(600), [200, 400])
    recorders = [Recorder(y, rng, skill) for skill in (0.5, 0.2, 0.95, 0.6, 0.4)]
    candidates = [each.model for each in recorders]
    chosen = repaired_choice(candidates, features, y, train, validation, test)
    for each in recorders:
        each.require_training()
    fits = [fit for each in recorders for fit in each.fits]
    asked = {row for fit in fits for rows, _ in fit.asked for row in rows.tolist()}
    if set(test.tolist()) & asked.union(*(fit.rows.tolist() for fit in fits)):
        raise Wrong(
            "The fault is still there: the test windows help to choose the model. This function "
            "should not use `test` at all."
        )
    fair = all(set(validation).isdisjoint(fit.rows) for fit in fits if fit.asked)
    unfair = "Compare the candidates on `validation`, after training them on `train` only."
    is_best = type(chosen) is type(candidates[2]) and hasattr(chosen, "number_")
    return [
        "" if fair and set(validation.tolist()) <= asked else unfair,
        "" if is_best else "Return the trained candidate with the highest validation accuracy.",
    ]


_WHAT_IS_WRONG = {
    "a": "Run `harlab.audit` on report A, and read what it finds.",
    "b": "Run `harlab.verify` on the folder of report B, and read what differs.",
    "c": "Report C verifies, and its split is clean. Compare its card with its promise.",
}


def _which_report(id: str, right: str, *hints: str) -> Answer:
    mistakes = {text: letter for letter, text in _WHAT_IS_WRONG.items() if letter != right}
    return Answer(id=id, right=right, hints=hints, mistakes=mistakes)


LESSON = Lesson(
    id="06",
    edition=2,
    title="How benchmarks lie",
    question="What would you have to see before you believed a score?",
    headline="uci_har",
    personal=first_edition.LESSON.personal,
    exercises=(
        Checklist(
            id="repaired_split",
            behaviours=(
                "gives each of the three parts its own people",
                "divides them at random, by the seed, in the same shares as before",
            ),
            test=_test_split,
            tidy=_three_parts,
            returns="three arrays of window positions: training, validation and test",
            hints=(
                "The function is given `person`. What does it really use of it? Think of lab 02.",
                "Shuffle `np.unique(person)`, and cut that into three groups with `np.split`.",
                "`np.flatnonzero(np.isin(person, group))` gives the windows of one group.",
            ),
        ),
        Behaviour(
            id="repaired_score",
            test=_test_score,
            tidy=float,
            hints=(
                "The comment speaks of a poor signal. What does the code really look at?",
                "The repaired function needs only one line, with `model.score`.",
            ),
            mistakes={
                _STILL_SKIPS: _confident,
                _ALL_ROWS: lambda model, features, y, test: model.score(features, y),
            },
        ),
        Checklist(
            id="repaired_choice",
            behaviours=("compares the candidates on the validation windows", "returns the best"),
            test=_test_choice,
            tidy=_model,
            returns="the trained model",
            hints=(
                "One of the function's arguments is never used. Which one?",
                "Compute each candidate's accuracy on `validation`, and not on `test`.",
            ),
        ),
        _which_report(
            "edited_report",
            "b",
            "`harlab.verify(report.folder)` compares a folder's files with each other.",
            "Compare the number of test windows with the number of predictions.",
        ),
        _which_report(
            "overclaiming_report",
            "c",
            "A result can verify, and still not support the sentence beside it.",
            'Read the cards: `print((report.folder / "card.md").read_text("utf-8"))`.',
        ),
        _which_report(
            "leaky_report",
            "a",
            "`harlab.audit(report.data, report.split)` looks for leaks.",
            "Two different windows can hold the same samples.",
        ),
    ),
    guesses={
        "truth": Guess("Which accuracy will be left when all three faults are repaired?"),
        "peeking": Guess(
            "How many points does the script gain by this last fault?", high=10, unit=" points"
        ),
    },
    quiz=(
        Question(
            "You never train on the test people, but you stop training when their accuracy is "
            "highest. Is that honest?",
            ("No, they chose the model", "Every choice that looks at the test is tuning on it."),
            {
                "Yes, no gradient came from them": "Their labels decided which weights you kept.",
                "Yes, with enough test windows": "More windows do not make the same people new.",
            },
        ),
        Question(
            "A result verifies, without training again. What do you now know?",
            (
                "Its numbers follow from its files",
                "You must still judge whether they answer your question.",
            ),
            {
                "Its claim is true": "A result can verify, and answer another question.",
                "A model made those predictions": "Only training again can show that.",
            },
        ),
        Question(
            "A product really refuses windows on which it is not confident. How do you report it?",
            (
                "The accuracy of its answers, and the share that it refuses",
                "Refusing is allowed. Hiding how often it happens is the fault.",
            ),
            {
                "The accuracy of its answers": "A model that answers one window could get 100%.",
                "You may not report it": "You may, if the reader sees what it costs (lab 05).",
            },
        ),
    ),
)
