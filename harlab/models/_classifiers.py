"""Torch networks as scikit-learn classifiers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from scipy.special import softmax
from sklearn.utils import check_random_state
from torch import Tensor, nn

from harlab._validate import positive_number, whole_number
from harlab.models._base import WindowClassifier
from harlab.models._network import CNN
from harlab.models._training import (
    Descent,
    Examples,
    batches,
    budget,
    find_device,
    one_thread,
    seeded,
)

CHUNK = 256  # windows worked on at once: few enough to stay in the processor's cache


def _statistics(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and standard deviation, from those of each window."""
    means, variances = np.empty((2, *X.shape[:2]))
    for i in range(0, len(X), CHUNK):
        chunk = X[i : i + CHUNK]
        means[i : i + CHUNK] = mean = np.einsum("wct->wc", chunk, dtype=float) / X.shape[2]
        chunk = chunk - mean[:, :, None].astype(np.float32)
        variances[i : i + CHUNK] = np.einsum("wct,wct->wc", chunk, chunk) / X.shape[2]
    spread = np.sqrt(variances.mean(axis=0) + means.var(axis=0))
    return means.mean(axis=0).astype(np.float32), np.where(spread > 1e-8, spread, 1).astype("f4")


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkClassifier(WindowClassifier):
    """Normalises, trains and predicts. A subclass says which network, and may train its own way."""

    epochs: int | None = None
    batch_size: int = 128
    learning_rate: float = 0.01
    crop: float = 0.5
    device: str = "cpu"
    random_state: int | None = 0

    def _build(self) -> nn.Module:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on windows of shape (windows, channels, time). Plain training ignores `groups`."""
        batch_size = whole_number(self.batch_size, "batch_size", least=2)
        epochs = None if self.epochs is None else whole_number(self.epochs, "epochs")
        positive_number(self.learning_rate, "learning_rate")
        if positive_number(self.crop, "crop") > 1:
            raise ValueError(f"crop is a share of a window, up to 1, not {self.crop!r}.")
        device = find_device(self.device)
        X, codes = self._check_training(X, y, groups)

        # These statistics come from the training windows alone, and are reused in predict.
        self.mean_, self.scale_ = _statistics(X)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        with one_thread(), seeded(int(seed)), torch.enable_grad():
            network = self._build().to(device).train()
            examples = Examples(self._normalised(X), torch.tensor(codes).long(), self.crop, device)
            self._train(network, examples, budget(len(X), batch_size, epochs), groups)
        self.module_ = network.cpu().eval()
        return self

    def _train(self, network: Any, examples: Examples, steps: int, groups: Any) -> None:
        def loss_of(rows: Tensor) -> Tensor:
            X, y = self._batch(examples, rows)
            return nn.functional.cross_entropy(network(X), y)

        order = batches(len(examples), self.batch_size, steps)
        Descent(network.parameters(), self.learning_rate, steps).run(loss_of, order)

    def _batch(self, examples: Examples, rows: Tensor) -> tuple[Tensor, Tensor]:
        return examples.take(rows)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row a window, with a probability for each of ``classes_``."""
        return softmax(self.logits(X), axis=1)

    def features(self, X: Any) -> np.ndarray:
        """What the network makes of each window: the input of its last linear layer."""
        self._check_windows(X)
        linear = [layer for layer in self.module_.modules() if isinstance(layer, nn.Linear)]
        seen: list[Tensor] = []
        if linear:
            with linear[-1].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
                self.logits(X)
        if sum(map(len, seen)) != len(X):
            raise TypeError("To have features, a network must end in one torch.nn.Linear layer.")
        return torch.cat(seen).flatten(1).double().numpy()

    def logits(self, X: Any) -> np.ndarray:
        """A row a window, with the network's raw score for each of ``classes_``."""
        X = self._check_windows(X)
        self.module_.eval()
        with one_thread(), torch.no_grad():
            chunks = (self._inputs(X[i : i + CHUNK]) for i in range(0, len(X), CHUNK))
            return torch.cat([self.module_(chunk) for chunk in chunks]).double().numpy()

    def _inputs(self, X: np.ndarray) -> Tensor:
        """Windows as the network takes them."""
        centred = np.subtract(X, self.mean_[:, None], order="C")
        return torch.from_numpy(np.divide(centred, self.scale_[:, None], out=centred))

    def _normalised(self, X: np.ndarray) -> Tensor:
        """The same for a whole training set, with time before channels in memory."""
        out = torch.from_numpy(np.empty(X.swapaxes(1, 2).shape, np.float32)).transpose(1, 2)
        for i in range(0, len(X), CHUNK):
            out[i : i + CHUNK] = self._inputs(X[i : i + CHUNK])
        return out

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "module_")


class CNNClassifier(NetworkClassifier):
    """A small three-layer 1D convolutional network.

    It normalises each channel with the statistics of its training windows. On one machine, one
    seed always gives the same weights.

    Parameters
    ----------
    epochs : int, optional
        Passes over the data. By default five, but at least 350 updates and at most 3,000 (or
        one pass, if that is more).
    batch_size : int
    learning_rate : float
        The peak of a one-cycle schedule.
    crop : float
        Each update sees a random stretch of each window: this share of it, but at least 64
        samples. Half trains twice as fast, and as well. Prediction uses whole windows.
    device : str
        Where to train: "cpu", "cuda" or "mps". The fitted network is on the CPU.
    random_state : int or None

    Attributes
    ----------
    module_ : torch.nn.Module
        The trained network. It expects ``(X - mean_[:, None]) / scale_[:, None]``.
    classes_, mean_, scale_ : arrays

    Examples
    --------
    >>> import harlab
    >>> data = harlab.load("watch")
    >>> train, test = harlab.splits.hold_out(data, "subject")
    >>> model = CNNClassifier(random_state=0).fit(data.X[train], data.y[train])
    >>> model.score(data.X[test], data.y[test]) > 0.6
    True
    >>> two = data.X[test[:2]]
    >>> model.logits(two).shape, model.predict_proba(two).shape, model.features(two).shape
    ((2, 7), (2, 7), (2, 64))
    """

    _LEARNT: tuple[str, ...] = ("classes_", "mean_", "scale_")

    def _build(self) -> nn.Module:
        return CNN(self.window_shape_[0], len(self.classes_))

    def _to_arrays(self) -> dict[str, np.ndarray]:
        """Everything that `fit` learnt, in a form that can be stored without pickling."""
        weights = {f"module.{k}": v.numpy() for k, v in self.module_.state_dict().items()}
        learnt = {name: getattr(self, name) for name in self._LEARNT}
        return {**weights, **learnt, "shape": np.array(self.window_shape_)}

    def _from_arrays(self, arrays: Mapping[str, np.ndarray]) -> Self:
        for name in self._LEARNT:
            setattr(self, name, arrays[name])
        self.window_shape_ = tuple(arrays["shape"].tolist())
        with seeded(0):
            network = self._build()
        network.load_state_dict(
            {k: torch.tensor(arrays[f"module.{k}"]) for k in network.state_dict()}
        )
        self.module_ = network.eval()
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class TorchClassifier(NetworkClassifier):
    """Your own network, normalised and trained as `CNNClassifier` is.

    Parameters
    ----------
    make_module : callable
        ``make_module(n_channels, n_classes)`` returns a new module that maps a batch of shape
        (batch, channels, time) to one score a class. A module class with that signature will do.
    epochs, batch_size, learning_rate, crop, device, random_state
        As in `CNNClassifier`, but `crop` is 1: not every network takes windows of any length.

    Examples
    --------
    >>> def tiny(n_channels, n_classes):
    ...     return nn.Sequential(nn.AdaptiveAvgPool1d(1), nn.Flatten(),
    ...                          nn.Linear(n_channels, n_classes))
    >>> X = np.repeat([-1.0, 1.0], 8).reshape(4, 1, 4)
    >>> TorchClassifier(tiny).fit(X, ["down", "down", "up", "up"]).predict(X).tolist()
    ['down', 'down', 'up', 'up']
    """

    make_module: Callable[[int, int], nn.Module] = field(kw_only=False)
    crop: float = 1.0

    def _batch(self, examples: Examples, rows: Tensor) -> tuple[Tensor, Tensor]:
        X, y = examples.take(rows)
        return X.contiguous(), y  # so that the network may call .view

    def _build(self) -> nn.Module:
        if isinstance(self.make_module, nn.Module):
            raise TypeError(
                "make_module is a network that is already built, so every fit would share its "
                "weights. Pass a function (n_channels, n_classes) that returns a new one."
            )
        network = self.make_module(self.window_shape_[0], len(self.classes_))
        if not isinstance(network, nn.Module):
            raise TypeError(f"make_module must return a torch.nn.Module, not {network!r}.")
        with torch.no_grad():
            shape = tuple(network.eval()(torch.zeros(2, *self.window_shape_)).shape)
        if shape != (2, len(self.classes_)):
            raise ValueError(
                f"For 2 windows the network returned shape {shape}. It must return one score a "
                f"class: {(2, len(self.classes_))}."
            )
        return network
