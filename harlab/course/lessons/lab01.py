"""Lab 01: meet the data."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from harlab.course._exercise import Checklist, Computation, Function, Wrong
from harlab.course._lesson import Guess, Lesson, Question
from harlab.course._recording import ACTIVITIES
from harlab.course.lessons.edition_1 import lab01 as first_edition


def _features(X: np.ndarray) -> np.ndarray:
    return np.hstack([X.mean(axis=2), X.std(axis=2)])


def _fitted(model: Any) -> Any:
    if not hasattr(model, "predict"):
        raise TypeError
    return model


def _test_classifier(fit_classifier: Function, rng: np.random.Generator) -> list[str]:
    from sklearn.neighbors import KNeighborsClassifier

    train, new = rng.normal(size=(2, 150, 4))
    y = ACTIVITIES[(train[:, :3] + rng.normal(0, 0.7, (150, 3))).argmax(axis=1)]
    units = np.array([1, 1000, 0.01, 30])
    models = [fit_classifier(features, y) for features in (train, train * units)]
    try:
        plain = np.asarray(models[0].predict(new))
        in_other_units = np.asarray(models[1].predict(new * units))
    except Exception as error:
        raise Wrong(
            "The model that you return cannot predict. Did you call `fit` on it? It raised: "
            f"{str(error)[:150]}"
        ) from None

    def five_neighbours(scale: Any) -> np.ndarray:
        return KNeighborsClassifier(5).fit(train / scale, y).predict(new / scale)

    not_scaled = (
        "The predictions change when a feature is given in other units. Put a `StandardScaler` "
        "inside the pipeline, before the classifier, and return the whole pipeline."
    )
    other_model = (
        "The predictions are not those of five nearest neighbours. Use "
        "`KNeighborsClassifier(n_neighbors=5)`, and fit it on all the rows that you are given."
    )
    is_knn = any(np.array_equal(plain, five_neighbours(scale)) for scale in (train.std(axis=0), 1))
    if not is_knn and np.mean(plain == ACTIVITIES[new[:, :3].argmax(axis=1)]) < 0.5:
        raise Wrong(other_model)
    return [
        "" if np.array_equal(plain, in_other_units) else not_scaled,
        "" if is_knn else other_model,
    ]


def _test_step(training_step: Function, rng: np.random.Generator) -> list[str]:
    import torch

    def tensor(*shape: int) -> torch.Tensor:
        return torch.tensor(rng.normal(size=shape), dtype=torch.float32)

    inputs, targets = tensor(20, 4), torch.tensor(rng.integers(3, size=20))
    with torch.random.fork_rng(devices=[]):  # a check must not change the student's random numbers
        network = torch.nn.Linear(4, 3)
    network.load_state_dict({"weight": tensor(3, 4), "bias": tensor(3)})

    def two_steps(step: Function) -> tuple[list[Any], list[torch.Tensor]]:
        trained, losses, weights = deepcopy(network), [], []
        optimiser = torch.optim.SGD(trained.parameters(), lr=0.5)
        for _ in range(2):
            losses.append(step(trained, optimiser, inputs, targets))
            weights.append(trained.weight.detach().clone())
        return losses, weights

    def right_step(network: Any, optimiser: Any, inputs: Any, targets: Any) -> float:
        optimiser.zero_grad()
        (loss := torch.nn.functional.cross_entropy(network(inputs), targets)).backward()
        optimiser.step()
        return loss.item()

    losses, weights = two_steps(training_step)
    right_losses, right_weights = two_steps(right_step)
    first, second = (torch.allclose(weights[n], right_weights[n], atol=1e-5) for n in (0, 1))
    update = (
        "The weights moved in a wrong direction. Give `cross_entropy` the network's own scores, "
        "with no softmax, and call `optimiser.step()` once."
    )
    if torch.equal(weights[0], network.weight):
        update = (
            "The weights did not change. Call `loss.backward()` and then `optimiser.step()`, with "
            "no `zero_grad()` between the two."
        )
    clearing = (
        "The first step is right and the second is not, because torch adds new gradients to the "
        "old ones. Call `optimiser.zero_grad()` in every step."
    )
    returned = "Return the cross-entropy loss of this batch, from before the update: `loss.item()`."
    return [
        "" if first else update,
        "" if second else clearing,
        "" if np.isclose(losses[0], right_losses[0], atol=1e-4) else returned,
    ]


def _number(loss: Any) -> float:
    return float(loss.item() if hasattr(loss, "item") else loss)


LESSON = Lesson(
    id="01",
    edition=2,
    title="Meet the data",
    question="What does a model see of a moving person?",
    headline="uci_har",
    personal=first_edition.LESSON.personal,
    exercises=(
        replace(first_edition.LESSON.exercise("make_windows"), tidy=np.asarray),
        Computation(
            id="window_features",
            cases=lambda rng: [
                (rng.normal(rng.uniform(-3, 3, (n, channels, 1)), 0.5, (n, channels, 128)),)
                for n, channels in [(5, 6), (3, 2)]
            ],
            right=_features,
            tidy=np.asarray,
            tolerance=0.01,  # a standard deviation that divides by n - 1 is right too
            returns="an array of shape (windows, 2 * channels)",
            example=([[[1.0, 3.0], [0.0, 10.0]]],),
            hints=(
                "Time is the last of the three axes, so `X.mean(axis=2)` has one mean per window "
                "and channel.",
                "`X.std` works in the same way. `np.hstack([a, b])` puts two tables side by side.",
            ),
            mistakes={
                "Those are the means. Add the standard deviations after them.": (
                    lambda X: X.mean(axis=2)
                ),
                "You averaged over the channels. Average over time, which is `axis=2`.": (
                    lambda X: _features(X.transpose(0, 2, 1))
                ),
                "You put the two tables under each other. Put them side by side, with "
                "`np.hstack`.": lambda X: np.vstack([X.mean(axis=2), X.std(axis=2)]),
                "The numbers are right. Put all the means first, and then all the standard "
                "deviations.": lambda X: np.dstack([X.mean(2), X.std(2)]).reshape(len(X), -1),
                "The second half holds variances. Use the standard deviation, `std`.": (
                    lambda X: np.hstack([X.mean(axis=2), X.var(axis=2)])
                ),
            },
        ),
        Checklist(
            id="fit_classifier",
            behaviours=("scales the features inside the model", "asks five nearest neighbours"),
            test=_test_classifier,
            tidy=_fitted,
            returns="the trained pipeline",
            hints=(
                "`make_pipeline(first_step, second_step)` joins two steps into one model.",
                "The steps are `StandardScaler()` and `KNeighborsClassifier(n_neighbors=5)`.",
                "`model.fit(features, y)` trains every step, and returns the model.",
            ),
        ),
        Checklist(
            id="training_step",
            behaviours=(
                "moves the weights so that the loss falls",
                "clears the old gradients in every step",
                "returns the loss",
            ),
            test=_test_step,
            tidy=_number,
            returns="the loss, as one number",
            hints=(
                "Write one line for each row of the table above the exercise, in that order.",
                "The scores are `network(inputs)`. Give them to `cross_entropy` as they are.",
                "The last line is `return loss.item()`.",
            ),
        ),
    ),
    guesses={
        "accuracy": Guess(
            "Your classifier sees only 12 numbers per window, and the test people are new to it. "
            "What share of their windows will it label correctly?"
        ),
        "winner": Guess(
            "Which model will be more accurate on the test people?",
            options=("nearest neighbours", "network"),
        ),
    },
    quiz=(
        Question(
            "A phone lies still on a table. How much acceleration does it report?",
            ("About 1 g", "It feels gravity. That is how a model can tell postures apart."),
            {
                "About 0 g": "That is true of the gyroscope. The accelerometer also feels gravity.",
                "It depends on the sampling rate": "The rate sets how often it reports, not what.",
            },
        ),
        Question(
            "You halve the step, and get twice as many windows. What have you gained?",
            ("More views of the same samples", "The people and the minutes are the same."),
            {
                "Twice as much evidence": "Each new window is made of samples that you had.",
                "Twice the sampling rate": "The step moves the window. The sensor is unchanged.",
            },
        ),
        Question(
            "Why does the scaler belong inside the pipeline?",
            (
                "So that it learns from the training windows only",
                "`fit` trains every step on the same windows, and `predict` changes none of them.",
            ),
            {
                "So that the test windows get a mean of 0": (
                    "They do not. They are scaled with the mean of the training windows."
                ),
                "So that the training is faster": "The work is the same inside and outside.",
            },
        ),
    ),
)
