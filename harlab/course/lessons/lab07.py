"""Lab 07: training for shift."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from harlab.course._exercise import Checklist, Function, Wrong, same
from harlab.course._lesson import Guess, Lesson, Question
from harlab.course.lessons.edition_1 import lab07 as first_edition
from harlab.course.lessons.edition_1.lab07 import softmax


def _rows(output: Any) -> np.ndarray:
    rows = np.asarray(output)
    if rows.ndim != 1 or rows.dtype.kind not in "iuf" or not len(rows) or (rows % 1).any():
        raise TypeError
    return rows.astype(int)


def _test_batch(balanced_batch: Function, rng: np.random.Generator) -> list[str]:
    equal = drawn = ""
    for sizes, size in [([40, 20, 3], 24), ([30], 10)]:
        group = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        batches = [balanced_batch(group, size, rng) for _ in range(40)]
        used = np.unique(np.concatenate(batches))
        if used[0] < 0 or used[-1] >= len(group):
            raise Wrong("Return row numbers, from 0 to `len(group) - 1`.")
        counts = np.array([np.bincount(group[rows], minlength=len(sizes)) for rows in batches])
        if (counts.sum(axis=1) != size).any():
            equal = equal or (
                f"With `size={size}` and {len(sizes)} group(s), your batch has {counts[0].sum()} "
                "rows. `size` is for the whole batch: divide it by the number of groups."
            )
        elif (counts != size // len(sizes)).any():
            equal = equal or (
                "The groups are not equally common in your batch. Draw from the row numbers of "
                "each group, which are `np.flatnonzero(group == g)`."
            )
        if len(used) < 0.8 * len(group):
            drawn = (
                "After many batches, many windows were still never used. Draw from all the rows "
                "of a group, with the `rng` that you are given."
            )
    return [equal, drawn]


def _linear(weight: np.ndarray) -> Any:
    """A one-layer network with these weights."""
    import torch

    with torch.random.fork_rng(devices=[]):  # a check must not change the student's random numbers
        network = torch.nn.Linear(weight.shape[1], weight.shape[0], bias=False)
    network.load_state_dict({"weight": torch.tensor(weight, dtype=torch.float32)})
    return network


def _history(output: Any) -> np.ndarray:
    history = np.array([q.tolist() if hasattr(q, "tolist") else q for q in output], dtype=float)
    if history.ndim != 2:
        raise TypeError
    return history


def _test_loop(train_on_groups: Function, rng: np.random.Generator) -> list[str]:
    import torch

    inputs = torch.tensor(rng.normal(size=(60, 4)), dtype=torch.float32)
    targets, start = torch.tensor(rng.integers(3, size=60)), rng.normal(size=(3, 4))
    group, eta = rng.permutation(np.arange(60) % 3), 0.8
    members = [np.flatnonzero(group == g) for g in range(3)]
    batches = [np.concatenate([rng.choice(rows, 4) for rows in members]) for _ in range(3)]

    def theirs(groups: np.ndarray, steps: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
        network = _linear(start)
        optimiser = torch.optim.SGD(network.parameters(), lr=rate)
        given = [rows.copy() for rows in batches[:steps]]
        history = train_on_groups(network, optimiser, inputs, targets, groups, given, eta)
        if history.shape != (steps, groups.max() + 1):
            raise Wrong(
                f"For {steps} batch(es) and {groups.max() + 1} group(s), your weights have the "
                f"shape {history.shape}. Return one row per batch, with one weight per group."
            )
        return history, network.weight.detach().numpy()

    def losses_of(network: Any, rows: np.ndarray) -> torch.Tensor:
        scores = network(inputs[rows])
        each = torch.nn.functional.cross_entropy(scores, targets[rows], reduction="none")
        return each.view(3, -1).mean(dim=1)

    def trained_with(history: Sequence[Any] | np.ndarray) -> np.ndarray:
        network = _linear(start)
        optimiser = torch.optim.SGD(network.parameters(), lr=0.5)
        for rows, q in zip(batches, history, strict=False):
            optimiser.zero_grad()
            (torch.tensor(q) * losses_of(network, rows)).sum().backward()
            optimiser.step()
        return network.weight.detach().numpy()

    # With a step size of 0 the network stands still, so the group weights are judged alone.
    history, _ = theirs(group, 3, 0)
    losses = np.array([losses_of(_linear(start), rows).tolist() for rows in batches])
    right, equal = softmax(eta * losses.cumsum(axis=0), axis=1), np.full((3, 3), 1 / 3)
    weights = "In each step, give `dro_weights` the mean loss of each group, and keep its result."
    if same(history, right, 1e-4):
        weights = ""
    elif same(history, softmax(eta * losses, axis=1), 1e-4):
        weights = "The group weights start again in each step. Set `q` once, before the loop."
    elif same(history, softmax(4 * eta * losses.cumsum(axis=0), axis=1), 1e-4):
        weights = "A group's loss is the mean over its windows. You took their sum."
    elif same(history, [equal[0], *right[:-1]], 1e-4):
        weights = "You keep the group weights from before each update. Keep the new ones."

    plain_is_right = same(theirs(0 * group, 3, 0.5)[1], trained_with(equal), 1e-4)
    plain = (
        "With one group, the result should be plain training, and it is not. In every step, call "
        "`optimiser.zero_grad()`, then `backward()`, then `optimiser.step()`."
    )

    # One step is enough where the later ones are wrong anyway, so that a mistake counts once.
    history, moved = theirs(group, 3 if plain_is_right else 1, 0.5)
    update = "Call `backward()` on the sum of each group's mean loss times its new weight."
    if same(moved, start, 1e-6):
        update = "The network did not change. Call `backward()`, and then `optimiser.step()`."
    elif same(moved, trained_with(history), 1e-4):
        update = ""
    elif same(moved, trained_with(equal[: len(history)]), 1e-4):
        update = "The group weights have no effect. Multiply each group's loss by its weight."
    elif same(moved, trained_with([equal[0], *history[:-1]]), 1e-4):
        update = "The step uses the old group weights. Update them first, and then use them."
    return [weights, update, "" if plain_is_right else plain]


def _ranking(output: Any) -> pd.Series:
    return pd.Series({name: float(score) for name, score in output.items()}, dtype=float)


def _test_ranking(rank_candidates: Function, rng: np.random.Generator) -> list[str]:
    import torch

    X, best = rng.normal(size=(300, 8)), rng.normal(size=(4, 8))
    inputs, targets = torch.tensor(X, dtype=torch.float32), torch.tensor((X @ best.T).argmax(1))
    candidates = {
        name: [_linear(best + size * error * rng.normal(size=best.shape)) for size in (1, 0.3, 2)]
        for name, error in {"plain": 1, "balanced": 4, "rotated": 0.2}.items()
    }
    accuracies = pd.DataFrame(
        {
            name: [(each(inputs).argmax(dim=1) == targets).numpy().mean() for each in networks]
            for name, networks in candidates.items()
        }
    )
    got = rank_candidates(candidates, inputs, targets)
    if set(got.index) != set(candidates):
        raise Wrong("Return one number per candidate, with the candidates' names as the index.")

    scores = "A network's answers are `network(inputs).argmax(dim=1)`. Average the accuracies."
    if same(got, accuracies.mean().to_dict(), 1e-3):
        scores = ""
    elif same(got, accuracies.max().to_dict(), 1e-3):
        scores = "You report each candidate's best seed, which rewards luck. Take the mean."
    elif any(same(got, one.to_dict(), 1e-3) for _, one in accuracies.iterrows()):
        scores = "You use only one network of each candidate. Take the mean over all of them."
    elif same(got, (100 * accuracies.mean()).to_dict(), 0.1):
        scores = "Return shares from 0 to 1, not percentages."
    in_order = got.is_monotonic_decreasing and got.nunique() > 1
    return [scores, "" if in_order else "Sort the result, with the highest accuracy first."]


LESSON = Lesson(
    id="07",
    edition=2,
    title="Training for shift",
    question="Can another way of training protect you from a shift?",
    headline="phone_watch",
    personal=first_edition.LESSON.personal,
    exercises=(
        Checklist(
            id="balanced_batch",
            behaviours=(
                "returns `size` rows, equally many from each group",
                "draws at random from all the windows",
            ),
            test=_test_batch,
            tidy=_rows,
            returns="one flat array of row numbers",
            hints=(
                "`np.unique(group)` lists the groups. Each gets `size // number_of_groups` rows.",
                "`rng.choice(np.flatnonzero(group == g), n)` draws `n` rows of group `g`. Do that "
                "for each group, and join the results with `np.concatenate`.",
            ),
        ),
        replace(
            first_edition.LESSON.exercise("dro_weights"), tidy=partial(np.asarray, dtype=float)
        ),
        Checklist(
            id="train_on_groups",
            behaviours=(
                "updates the group weights in each step",
                "trains on the weighted sum of the groups' losses",
                "does plain training when there is one group",
            ),
            test=_test_loop,
            tidy=_history,
            returns="a list with one array of group weights per batch",
            hints=(
                "Before the loop, set `n_groups = group.max() + 1`, equal weights `q`, and an "
                "empty list. Then loop with `for rows in batches:`.",
                "Call the losses of the batch's windows `each`. Then the groups' losses are "
                "`torch.stack([each[group[rows] == g].mean() for g in range(n_groups)])`.",
                "Update with `q = dro_weights(q, losses.detach().numpy(), eta)`, and append `q` to "
                "the list. The loss for `backward()` is `(torch.tensor(q) * losses).sum()`.",
            ),
        ),
        Checklist(
            id="rank_candidates",
            behaviours=("gives each candidate its mean accuracy", "puts the best one first"),
            test=_test_ranking,
            tidy=_ranking,
            returns="a Series with one accuracy per candidate",
            hints=(
                "Loop with `for name, networks in candidates.items():`. The accuracy of one "
                "network is `(network(inputs).argmax(dim=1) == targets).numpy().mean()`.",
                "Put the mean of each candidate in a dict. `pd.Series(means)` turns it into a "
                "Series, and `.sort_values(ascending=False)` sorts that.",
            ),
        ),
    ),
    guesses={
        "weight": Guess(
            "The rare group starts with 50% of the weight. What share will it have at the end?"
        ),
        "unseen": Guess("What accuracy will GroupDRO get on the unseen group?"),
        "choice": Guess(
            "On the unseen group, by how many points will the validation group's choice beat the "
            "familiar people's choice?",
            high=70,
            unit=" points",
        ),
    },
    quiz=(
        first_edition.LESSON.quiz[1],
        Question(
            "You have data from three hospitals, and will sell to a fourth. On which windows do "
            "you choose between models?",
            (
                "On one hospital that is kept out of training",
                "It is new to the model, as the fourth will be.",
            ),
            {
                "On new people from the training hospitals": (
                    "That tests new people. It does not test a new hospital."
                ),
                "On the test windows of the fourth hospital": (
                    "Then the test has helped to choose, and its score is too optimistic."
                ),
            },
        ),
        first_edition.LESSON.quiz[2],
    ),
)
