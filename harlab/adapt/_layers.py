"""Layers that learn from test windows. They stand in for a network's own, in a copy of it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot
from torch.nn.modules.batchnorm import _BatchNorm

from harlab.models import entropy


class Adaptive(nn.Module):
    """While `learning` is off, its output for a window depends on that window alone."""

    learning = True


class Norm(Adaptive):
    """Batch norm that mixes the statistics of training with those of the test batch.

    `source` is the weight of training's. With `deviations` it mixes standard deviations, as
    OFTTA does, and otherwise variances. Once it stops learning, it uses the statistics of all
    the test windows that it has seen in place of the batch's.
    """

    def __init__(self, layer: _BatchNorm, source: float, deviations: bool = False) -> None:
        super().__init__()
        if layer.running_mean is None or layer.running_var is None:
            raise TypeError("To adapt, every batch norm needs track_running_stats=True.")
        self.weight, self.bias, self.eps = layer.weight, layer.bias, layer.eps
        self.trained = layer.running_mean, layer.running_var
        self.source, self.deviations = source, deviations
        self.count = 0
        self.sums = torch.zeros(2, layer.num_features, dtype=torch.double)

    def forward(self, input: Tensor) -> Tensor:
        h = input.movedim(1, -1)  # channels last, whatever else there is
        mean, variance = self.observe(h) if self.learning else self.seen()
        (source_mean, source_variance), a = self.trained, self.source
        if self.deviations:
            source_spread = source_variance.sqrt() + self.eps
            spread = a * source_spread + (1 - a) * (variance + self.eps).sqrt()
        else:
            spread = (a * source_variance + (1 - a) * variance + self.eps).sqrt()
        h = (h - (a * source_mean + (1 - a) * mean)) / spread
        h = h if self.weight is None else h * self.weight + self.bias
        return h.movedim(-1, 1)

    def observe(self, h: Tensor) -> tuple[Tensor, Tensor]:
        """Add a batch to what has been seen, and return its own mean and variance."""
        values = h.flatten(end_dim=-2)
        mean = values.mean(dim=0)
        variance = (values - mean).square().mean(dim=0)
        m, v = mean.detach().double(), variance.detach().double()
        self.count += len(values)
        self.sums += len(values) * torch.stack([m, v + m**2])
        return (mean, variance) if len(values) > 1 else self.trained  # one value has no spread

    def seen(self) -> tuple[Tensor, Tensor]:
        if self.count < 2:
            return self.trained
        mean, squares = self.sums / self.count
        return mean.float(), (squares - mean**2).clamp(min=0).float()


class Prototypes(Adaptive):
    """T3A's head: each class is the mean direction of its most confident windows so far."""

    def __init__(self, head: nn.Linear, keep: int | None) -> None:
        super().__init__()
        self.head, self.keep = head, keep
        rows = head.weight.detach()
        self.supports, self.scores = rows, head(rows).detach()

    def forward(self, input: Tensor) -> Tensor:
        if self.learning:
            self._add(input)
        members = one_hot(self.scores.argmax(dim=1), self.head.out_features).to(input.dtype)
        return input @ normalize(members.T @ normalize(self.supports)).T

    def _add(self, z: Tensor) -> None:
        supports, scores = torch.cat([self.supports, z]), torch.cat([self.scores, self.head(z)])
        ranked = entropy(scores).argsort(stable=True)
        labels = scores.argmax(dim=1)[ranked]
        kept = torch.cat([ranked[labels == c][: self.keep] for c in range(scores.shape[1])])
        self.supports, self.scores = supports[kept], scores[kept]


def replace(network: nn.Module, old: nn.Module, new: nn.Module) -> None:
    """Put `new` in the place of `old`, under every name that the network has for it."""
    for name, layer in list(network.named_modules(remove_duplicate=False)):
        if layer is old:
            parent, _, child = name.rpartition(".")
            setattr(network.get_submodule(parent), child, new)
