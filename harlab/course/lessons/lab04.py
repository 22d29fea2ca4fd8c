"""Lab 04: cross-device failure."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from harlab.course._exercise import Checklist, Function, Wrong, same
from harlab.course._lesson import Guess, Lesson, Question
from harlab.course._recording import ACTIVITIES, Recorder, numbered
from harlab.course.lessons.edition_1 import lab04 as first_edition

_ROTATION = first_edition.LESSON.exercise("rotate_about_z")
_DEVICES = ["phone", "ring", "watch"]


def _rotated(X: np.ndarray, degrees: float) -> np.ndarray:
    plane = (X[:, [0, 3]] + 1j * X[:, [1, 4]]) * np.exp(1j * np.radians(degrees))
    rotated = X.copy()
    rotated[:, [0, 3]], rotated[:, [1, 4]] = plane.real, plane.imag
    return rotated


def _table(output: Any) -> pd.DataFrame:
    if not isinstance(output, pd.DataFrame):
        raise TypeError
    table = output.astype(float).sort_index(axis=0).sort_index(axis=1)
    return table.rename_axis(index="trained on", columns="tested on")


def _test_devices(device_table: Function, rng: np.random.Generator) -> list[str]:
    device, is_test = rng.choice(_DEVICES, 400), rng.random(400) < 0.4
    recorder = Recorder(rng.choice(ACTIVITIES, 400), rng)
    table = device_table(recorder.model, numbered(rng, 400, 6, 4), recorder.y, device, is_test)
    folds = recorder.folds()

    people = ""
    if any(is_test[list(fold.train)].any() for fold in folds):
        people = "Your test people were in training. Train only where `is_test` is false."
    elif not all(is_test[list(fold.test)].all() for fold in folds):
        people = "You tested on windows of the training people. Test only where `is_test` is true."

    trained_on = [set(device[list(fold.train)]) for fold in folds]
    devices = ""
    if any(len(each) > 1 for each in trained_on):
        devices = "A model was trained on several devices. Select one with `device == name`."
    elif set().union(*trained_on) != set(_DEVICES):
        devices = "Each device needs a model. Loop over `np.unique(device)`: there may be three."

    right = pd.DataFrame(np.nan, _DEVICES, _DEVICES)
    for fold, names in zip(folds, trained_on, strict=True):
        for tested in set(device[list(fold.test)]):
            right.loc[sorted(names), tested] = recorder.accuracy(fold, device == tested)
    cells = ""
    if not table.index.tolist() == table.columns.tolist() == _DEVICES:
        cells = "The table needs one row and one column per device, with the devices' own names."
    elif not same(table, right, 1e-3):
        cells = "Each cell should be the accuracy, from 0 to 1, on the test windows of one device."
        if same(table.T, right, 1e-3):
            cells = "Rows and columns are swapped. A row is the device that the model trained on."
    return [people, devices, cells]


def _per_angle(output: Any) -> np.ndarray:
    return np.asarray(list(output.values()) if isinstance(output, dict) else output, dtype=float)


def _test_angles(accuracy_by_angle: Function, rng: np.random.Generator) -> list[str]:
    X, angles = numbered(rng, 300, 6, 4), [0, 25, 90, -40]
    recorder = Recorder(rng.choice(ACTIVITIES, 300), rng)
    model = recorder.model.fit(X, recorder.y)
    right, cumulative = (
        [model.score(_rotated(X, angle), recorder.y) for angle in each]
        for each in (angles, np.cumsum(angles))
    )
    recorder.fits[0].asked.clear()
    got = accuracy_by_angle(model, X, recorder.y, list(angles))
    if not any(fit.asked for fit in recorder.fits):
        raise Wrong("The model was never tested. Call `model.score` on the rotated windows.")
    retrained = "The model is trained already. Do not call `fit`: a customer's device would not."
    scores = "For each angle, return `model.score` of the windows rotated by that angle."
    if same(got, cumulative, 1e-3):
        scores = "Your angles add up. Rotate the original `X` each time, not the last result."
    elif same(got, [right[0]] * len(angles), 1e-3):
        scores = "Every angle gets the same accuracy. Score the rotated windows, not `X` itself."
    elif same(got, 100 * np.array(right), 0.1):
        scores = "Return shares from 0 to 1, not percentages."
    return [retrained if len(recorder.fits) > 1 else "", "" if same(got, right, 1e-3) else scores]


def _model(output: Any) -> Any:
    if not hasattr(output, "predict"):
        raise TypeError
    return output


def _test_copies(fit_on_rotated_copies: Function, rng: np.random.Generator) -> list[str]:
    X, angles = numbered(rng, 30, 6, 4), [0, 50, -90]
    recorder = Recorder(rng.choice(ACTIVITIES, 30), rng)
    model = fit_on_rotated_copies(recorder.model, X, recorder.y, list(angles))
    recorder.require_training()
    if not hasattr(model, "number_"):
        raise Wrong("Return the model that you trained.")
    fit = recorder.fits[model.number_]
    right = np.concatenate([_rotated(X, angle) for angle in angles])

    def in_order(windows: np.ndarray) -> np.ndarray:
        return np.sort(windows.reshape(len(windows), -1), axis=0)

    copies = ""
    if len(recorder.fits) > 1 and len(fit.X) < len(right):
        copies = "Each `fit` forgets the one before. Join all the copies, and call `fit` once."
    elif len(fit.X) == len(right) + len(X):
        copies = "There is one copy too many. The angle 0 already gives the original windows."
    elif not same(in_order(fit.X), in_order(right), 1e-4):
        copies = "Train on one copy of `X` per angle, each rotated by its own angle."
    labels = (
        "The labels do not line up with the windows. If the copies follow each other, so must the "
        "labels: `np.tile` does that, and `np.repeat` does not."
    )
    return [copies, "" if np.array_equal(fit.y, recorder.y[fit.rows]) else labels]


LESSON = Lesson(
    id="04",
    edition=2,
    title="Cross-device failure",
    question="It works on your device. Will it work on your customer's?",
    headline="phone_watch",
    personal=first_edition.LESSON.personal,
    exercises=(
        Checklist(
            id="device_table",
            behaviours=(
                "keeps the test people out of training",
                "trains on one device at a time",
                "returns the accuracy for each pair of devices",
            ),
            test=_test_devices,
            tidy=_table,
            returns="a DataFrame with one row and one column per device",
            hints=(
                "Start with `table = pd.DataFrame()`. You need two loops over `np.unique(device)`, "
                "one inside the other.",
                "In the outer loop, `train = ~is_test & (device == trained_on)` is a mask. Fit "
                "the model on `X[train]` and `y[train]`.",
                "In the inner loop, make the mask `test` in a similar way, and set "
                "`table.loc[trained_on, tested_on] = model.score(X[test], y[test])`.",
            ),
        ),
        replace(
            _ROTATION,
            tidy=partial(np.asarray, dtype=np.float32),
            hints=(
                "Start with `rotated = X.copy()`. Read from `X`, and write to `rotated`. `np.cos` "
                "and `np.sin` need `np.radians(degrees)`.",
                "The accelerometer's x and y are `X[:, 0]` and `X[:, 1]`. The gyroscope's x and y "
                "are `X[:, 3]` and `X[:, 4]`.",
            ),
        ),
        Checklist(
            id="accuracy_by_angle",
            behaviours=("uses the model as it is", "returns the accuracy at each angle"),
            test=_test_angles,
            tidy=_per_angle,
            returns="a list with one accuracy per angle",
            hints=(
                "Loop over `angles`. Your `rotate_about_z(X, angle)` gives the rotated windows.",
                "`model.score(windows, y)` is their accuracy. A rotation changes no label.",
            ),
        ),
        Checklist(
            id="fit_on_rotated_copies",
            behaviours=("trains on one rotated copy per angle", "gives each copy its labels"),
            test=_test_copies,
            tidy=_model,
            returns="the trained model",
            hints=(
                "Make a list with one rotated copy of `X` per angle. `np.concatenate` joins them "
                "into one array.",
                "`np.tile(y, len(angles))` repeats all the labels once per copy. Then fit once.",
            ),
        ),
    ),
    guesses={
        "across": Guess(
            "A model is trained on the home device. What accuracy will it get on the away device, "
            "for new people?"
        ),
        "angle": Guess(
            "How many points of accuracy will a rotation of only 30 degrees cost?",
            high=60,
            unit=" points",
        ),
    },
    quiz=(
        Question(
            "A model that was trained on a watch at the wrist fails on a phone in the pocket, for "
            "the same test people. What does that result alone show?",
            (
                "The hardware, the position, or both matter",
                "The two changed together, so this test cannot separate them.",
            ),
            {
                "The phone's sensor is worse": "The position changed too.",
                "The position matters, and the hardware does not": "The hardware changed too.",
            },
        ),
        Question(
            "A phone and a watch record each person at the same time. You train on the phone and "
            "test on the watch. Is that enough to describe a new customer?",
            ("No, the test people must be new too", "Otherwise the model has seen these people."),
            {
                "Yes, no samples are shared": "The samples differ, but the people are the same.",
                "No, the windows must be shuffled": "That would put watch windows into training.",
            },
        ),
        Question(
            "You train on copies that are rotated in every possible direction. What can the model "
            "no longer use?",
            ("The direction of gravity", "That direction is what tells still postures apart."),
            {
                "The rhythm of the movement": "A rotation does not change the timing.",
                "Nothing is lost": "Think of lying and of standing still, when up is unknown.",
            },
        ),
    ),
)
