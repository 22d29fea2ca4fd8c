"""Lab 08: adapting at test time."""

from copy import deepcopy
from dataclasses import replace
from operator import itemgetter
from typing import Any
from unittest.mock import Mock

import numpy as np

from harlab.course._exercise import Checklist, Function, Variant, Wrong
from harlab.course._lesson import Guess, Lesson, Question
from harlab.course._recording import some_people
from harlab.course.lessons.edition_1 import lab08 as first_edition

_NO_GRADIENTS = (
    "The numbers are right, but gradients cannot pass through your function. Stay in torch, on "
    "the tensors and layers that you are given: no NumPy, `detach`, `no_grad` or copied network."
)


def _tensor(output: Any) -> Any:
    if not hasattr(output, "requires_grad"):
        raise TypeError
    return output


def _close(got: Any, right: Any) -> bool:
    """Equal to within 2% of the largest number: room for a variance that divides by n - 1."""
    return got.shape == right.shape and bool((got - right).abs().max() <= 0.02 * right.abs().max())


def _standard(h: Any, dim: tuple[int, ...] = (0, 2), power: float = 0.5) -> Any:
    variance = h.var(dim, correction=0, keepdim=True)
    return (h - h.mean(dim, keepdim=True)) / (variance + 1e-5) ** power


def _batch(rng: np.random.Generator) -> Any:
    """Its channels, its windows and its time steps all have levels of their own."""
    import torch

    h = rng.normal(size=(24, 3, 20)) + rng.normal(size=(24, 3, 1)) + rng.normal(size=(3, 20))
    return torch.tensor(h * [[0.3], [2], [5]] + [[3], [-4], [1]], dtype=torch.float32)


def _network(rng: np.random.Generator) -> Any:
    import torch
    from torch import nn

    with torch.random.fork_rng(devices=[]):  # a check must not change the student's random numbers
        body: list[Any] = [nn.BatchNorm1d(3), nn.Conv1d(3, 5, 3), nn.BatchNorm1d(5), nn.ReLU()]
        network = nn.Sequential(*body, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(5, 4))
    for weights in network.parameters():
        weights.data = torch.tensor(rng.normal(0.3, 0.7, weights.shape), dtype=torch.float32)
    for norm in (body[0], body[2]):
        norm.weight.data = norm.weight.data.abs() + 0.5
    return network.eval()


def _logits(network: Any, batch: Any) -> Any:
    from torch import nn

    for layer in network:
        if isinstance(layer, nn.BatchNorm1d):
            batch = _standard(batch) * layer.weight[:, None] + layer.bias[:, None]
        else:
            batch = layer(batch)
    return batch


def _gradient_is_right(got: Any, right: Any, weights: Any) -> bool:
    import torch

    if not got.requires_grad:
        return False
    losses = [(output[: len(output) // 2] + 1).square().sum() for output in (got, right)]
    theirs, ours = (torch.autograd.grad(loss, weights, allow_unused=True)[0] for loss in losses)
    return theirs is not None and _close(theirs, ours)


def _test_normalise(normalise_channels: Function, rng: np.random.Generator) -> list[str]:
    import torch

    h, ones, zeros = _batch(rng), torch.ones(3), torch.zeros(3)
    plain = normalise_channels(given := h.clone(), ones, zeros)
    if not torch.equal(given, h):
        raise Wrong("Your function changed `h` itself. Write `h - mean`, and not `h -= mean`.")
    if not _close(plain, _standard(h)):
        mistakes = {
            "You normalise each window by itself. Average over windows too.": _standard(h, (2,)),
            "You normalise each time step by itself. Average over time too.": _standard(h, (0,)),
            "You use one mean for all channels. Each needs its own.": _standard(h, (0, 1, 2)),
            "You divide by the variance. Divide by its square root.": _standard(h, power=1),
        }
        general = (
            "With a scale of 1 and a shift of 0, the result should have the shape of `h`, and "
            "each channel should have the mean 0 and the variance 1."
        )
        raise Wrong(next((text for text, out in mistakes.items() if _close(plain, out)), general))

    scale, shift = torch.tensor([[0.5, 2.0, 3.0], [4.0, -2.0, 1.0]])
    scaled = _close(
        normalise_channels(h.clone(), scale.clone(), shift.clone()),
        _standard(h) * scale[:, None] + shift[:, None],
    )
    constant = normalise_channels(torch.ones(4, 3, 5), ones, zeros)
    not_finite = "A channel that never changes gives a division by zero. Add the tiny number."
    with torch.enable_grad():
        h.requires_grad_()
        got = normalise_channels(h.clone(), ones, zeros)
        trainable = "" if _gradient_is_right(got, _standard(h), h) else _NO_GRADIENTS
    return [
        "" if constant.isfinite().all() else not_finite,
        "" if scaled else "After normalising, first multiply by the scale, and then add the shift.",
        trainable,
    ]


def _test_logits(adapted_logits: Function, rng: np.random.Generator) -> list[str]:
    import torch

    network, batch = _network(rng), _batch(rng)
    original = deepcopy(network)
    with torch.enable_grad():
        got, right = adapted_logits(network, batch.clone()), _logits(original, batch)
        if _close(got, original(batch)):
            raise Wrong(
                "Those are the logits without adaptation. For each `nn.BatchNorm1d`, call your "
                "`normalise_channels` in place of the layer."
            )
        if not _close(got, right):
            raise Wrong(
                "Those are not the adapted logits. Give each layer the output of the one before. "
                "In every batch norm, the scale is `layer.weight` and the shift is `layer.bias`."
            )
        trainable = _gradient_is_right(got, _logits(network, batch), network[0].weight)
    state = network.state_dict()
    unchanged = not any(layer.training for layer in network) and all(
        torch.equal(state.get(name, value + 1), value)
        for name, value in original.state_dict().items()
    )
    changed = (
        "Your function changed the network. After `network.train()`, for example, a batch norm "
        "overwrites the statistics that it remembers. Use your `normalise_channels`."
    )
    return ["" if unchanged else changed, "" if trainable else _NO_GRADIENTS]


def _entropy(logits: Any, dim: int = 1) -> Any:
    return -(logits.softmax(dim) * logits.log_softmax(dim)).sum(dim=1).mean()


def _test_step(entropy_step: Function, rng: np.random.Generator) -> list[str]:
    import torch
    from torch.nn.utils import parameters_to_vector

    network, batch = _network(rng), _batch(rng)

    def two_steps(step: Function, start: Any = network) -> tuple[Any, list[Any]]:
        """The first logits, and how far each step moved the weights."""
        own, logits, moves = deepcopy(start), [], []
        optimiser = torch.optim.SGD(own.parameters(), lr=0.2)
        for _ in range(2):
            before = parameters_to_vector(own.parameters()).detach()
            with torch.enable_grad():
                logits.append(step(own, optimiser, batch.clone()))
            moves.append(parameters_to_vector(own.parameters()).detach() - before)
        return logits[0], moves

    def step_on(loss: Function, forward: Function = _logits) -> Function:
        def step(own: Any, optimiser: Any, batch: Any) -> Any:
            optimiser.zero_grad()
            loss(logits := forward(own, batch)).backward()
            optimiser.step()
            return logits.detach()

        return step

    logits, moves = two_steps(entropy_step)
    right_logits, right_moves = two_steps(step_on(_entropy))
    if not moves[0].any():
        raise Wrong(
            "The weights did not change. Call `backward()` on the loss and then "
            "`optimiser.step()`, with no `zero_grad()` between the two."
        )
    if not _close(moves[0], right_moves[0]):
        mistakes = {
            "Your step makes the entropy larger. Check the minus sign.": (
                step_on(lambda z: -_entropy(z))
            ),
            "You add up the entropies of the windows. Take their mean.": (
                step_on(lambda z: _entropy(z) * len(z))
            ),
            "You average over the activities. Sum over them, with `.sum(dim=1)`.": (
                step_on(lambda z: _entropy(z) / z.shape[1])
            ),
            "Your softmax runs over the windows. Run it over the activities: `dim=1`.": (
                step_on(lambda z: _entropy(z, dim=0))
            ),
            "You use the remembered statistics. Get the logits from `adapted_logits`.": (
                step_on(_entropy, lambda own, batch: own(batch))
            ),
        }
        known = (text for text, step in mistakes.items() if _close(moves[0], two_steps(step)[1][0]))
        raise Wrong(next(known, "The weights moved wrongly. Compare your loss with the formula."))

    very_sure = deepcopy(network)
    very_sure[-1].bias.data[0] += 500
    finite = two_steps(entropy_step, very_sure)[1][0].isfinite().all()
    not_finite = (
        "When the network is very sure, a probability is rounded to 0 and its logarithm ruins the "
        "weights. Use `log_softmax`."
    )
    clearing = (
        "The first step is right and the second is not, because torch adds new gradients to the "
        "old ones. Call `optimiser.zero_grad()` in every step."
    )
    returned = "Return the logits that you computed before the step: `logits.detach()`."
    return [
        "" if finite else not_finite,
        "" if _close(moves[1], right_moves[1]) else clearing,
        "" if _close(logits, right_logits) else returned,
    ]


def _activity_numbers(output: Any) -> np.ndarray:
    numbers = np.asarray(output, dtype=float)
    if numbers.ndim != 1:
        raise ValueError
    return np.nan_to_num(numbers, nan=-1).astype(int)


def _test_replay(replay: Function, rng: np.random.Generator) -> list[str]:
    person = some_people(rng, 3)
    windows = rng.normal(size=(len(person), 6, 8))
    windows[:, 0, 0] = np.arange(len(person))
    size = int(rng.choice([4, 5, 7]))

    # A device answers with each window's position. It is a mock, because an answer that calls a
    # function of harlab is refused.
    positions = itemgetter((slice(None), 0, 0))
    devices = [Mock(side_effect=positions) for _ in range(len(person) + 1)]
    predicted = replay(Mock(side_effect=devices), windows, person, size)
    streams = [
        [
            positions(np.asarray(each)).astype(int).tolist()
            for call in device.mock_calls
            for each in call.args
        ]
        for device in devices
    ]
    batches = [batch for stream in streams for batch in stream]
    if sorted(row for batch in batches for row in batch) != list(range(len(person))):
        raise Wrong(
            "Each window should go to a device exactly once, as in `device(batch)`. That includes "
            "a person's last batch, which may be shorter."
        )

    owners = [{person[row] for batch in stream for row in batch} for stream in streams if stream]
    reset = ""
    if any(len(each) > 1 for each in owners):
        reset = "One device got the windows of several people. Call `new_device()` for each person."
    elif len(owners) > len(set(person)):
        reset = "A person got several devices, so what was learnt is lost. Keep one per person."

    order = ""
    for name in np.unique(person):
        theirs = [own for batch in batches if (own := [r for r in batch if person[r] == name])]
        rows = np.flatnonzero(person == name).tolist()
        if [row for batch in theirs for row in batch] != rows:
            order = "A device got a person's windows in another order. Keep their time order."
        elif theirs != [rows[start : start + size] for start in range(0, len(rows), size)]:
            order = "A batch should hold `batch_size` windows of one person, except for their last."

    misplaced = (
        "The predictions do not line up with the windows. Make one array for all the windows, and "
        "write each batch's answers into that batch's own rows."
    )
    return [reset, order, "" if np.array_equal(predicted, np.arange(len(person))) else misplaced]


def _own_numbers(rng: np.random.RandomState) -> Variant:
    return replace(
        first_edition.LESSON.personal.draw(rng),
        question="The `readings` of one channel arrive in batches of four. Normalise the last "
        "reading in three ways: subtract a mean, and divide by the square root of a variance "
        "(`np.var`). First take both statistics from the last batch. Second, take them from all "
        "the readings. Third, average the last batch's mean with `training_mean`, and its variance "
        "with `training_variance`. Give `[first, second, third]`.",
    )


LESSON = Lesson(
    id="08",
    edition=2,
    title="Adapting at test time",
    question="Can a model repair itself in use, without labels?",
    headline="uci_har",
    personal=replace(first_edition.LESSON.personal, draw=_own_numbers),
    exercises=(
        Checklist(
            id="normalise_channels",
            behaviours=(
                "normalises each channel, even a constant one",
                "applies the scale and the shift",
                "lets gradients pass",
            ),
            test=_test_normalise,
            tidy=_tensor,
            returns="a torch tensor with the shape of `h`",
            hints=(
                "You need one mean per channel, so average over the other two axes: "
                "`h.mean(dim=(0, 2), keepdim=True)`.",
                "The variance is the mean of `(h - mean) ** 2`, over the same two axes.",
                "Divide `h - mean` by `torch.sqrt(variance + 0.00001)`. Then multiply by "
                "`scale[:, None]`, and add `shift[:, None]`.",
            ),
        ),
        Checklist(
            id="adapted_logits",
            behaviours=(
                "gives the adapted logits without changing the network",
                "lets gradients pass",
            ),
            test=_test_logits,
            tidy=_tensor,
            returns="a torch tensor of shape (windows, activities)",
            hints=(
                "Start with `h = batch`. In the loop, replace `h` by each layer's output.",
                "For a batch norm, that output is `normalise_channels(h, layer.weight, "
                "layer.bias)`. Return `h` after the loop.",
            ),
        ),
        Checklist(
            id="entropy_step",
            behaviours=(
                "lowers the mean entropy, even for a very sure network",
                "clears the old gradients in every step",
                "returns the logits from before the step",
            ),
            test=_test_step,
            tidy=lambda logits: _tensor(logits).detach(),
            returns="the logits, as a torch tensor",
            hints=(
                "Multiply `logits.softmax(dim=1)` by `logits.log_softmax(dim=1)`. Sum over the "
                "activities with `.sum(dim=1)`, and change the sign.",
                "The loss is the `.mean()` of that. Then come `optimiser.zero_grad()`, "
                "`loss.backward()` and `optimiser.step()`.",
            ),
        ),
        Checklist(
            id="replay",
            behaviours=(
                "starts one new device per person",
                "gives the windows in time order, in batches",
                "returns each prediction in its window's row",
            ),
            test=_test_replay,
            tidy=_activity_numbers,
            returns="an array with one activity number per window",
            hints=(
                "Start with `predicted = np.zeros(len(windows), dtype=int)`. You need two loops: "
                "over the people, and over one person's batches. Call `new_device()` between them.",
                "If `rows` are one person's rows, the batches start at "
                "`range(0, len(rows), batch_size)`.",
                "With `now = rows[start : start + batch_size]`, the batch is `windows[now]`, and "
                "its answers belong in `predicted[now]`.",
            ),
        ),
    ),
    guesses={
        "shuffled": Guess(
            "Each shuffled batch is normalised with its own statistics. What accuracy will that "
            "give with the rotated sensor?"
        ),
        "sorted": Guess("What accuracy will the sorted stream give with the rotated sensor?"),
        "surest": Guess(
            "The largest learning rate makes the network very sure. Will its accuracy be higher "
            "or lower than that of plain batch norm?",
            options=("higher", "lower"),
        ),
        "harmed": Guess(
            "In the replay with the normal sensor, what share of the test people will batch norm "
            "make worse?"
        ),
    },
    quiz=(
        Question(
            "Why does normalising each batch fail on a sorted stream?",
            (
                "It removes the pattern of the activity",
                "If a batch shows one activity, its mean and variance describe that activity.",
            ),
            {
                "It is given the labels": "We use them to sort. The network sees none.",
                "It forgets the earlier activities": (
                    "It remembers nothing from batch to batch, in the shuffled stream too."
                ),
            },
        ),
        Question(
            "On a customer's device, the entropy has fallen. What does that show?",
            ("The network is surer", "It may be surer of wrong answers, as at your largest rate."),
            {
                "The network is more accurate": (
                    "Giving one sure answer to every window has an entropy of 0 too."
                ),
                "The sensor is no longer rotated": "The step changes weights, and not the sensor.",
            },
        ),
        Question(
            "A watch adapts to its owner. What may it use in a test, when it answers a batch?",
            (
                "This person's windows up to now, without labels",
                "That is the information that it will have in use.",
            ),
            {
                "All of this person's windows, without labels": (
                    "The later windows have not happened yet when the watch must answer."
                ),
                "The earlier windows of all the test people": "A watch meets only its own owner.",
            },
        ),
    ),
)
