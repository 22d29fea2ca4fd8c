"""A user's own torch network as a scikit-learn classifier."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self
from weakref import WeakSet

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from harlab._validate import listing
from harlab.models import _saving
from harlab.models._classifiers import NetworkClassifier
from harlab.models._layers import trial_windows
from harlab.models._training import Examples, crop_length

# Last operations that squeeze the scores into a small range, by torch's name for their gradient.
_NARROW_ENDINGS = {
    "SigmoidBackward0": "a sigmoid",
    "TanhBackward0": "a tanh",
    "SoftmaxBackward0": "a softmax that is not over the classes",
}
_trained_layers: WeakSet[nn.Module] = WeakSet()


@dataclass(kw_only=True, eq=False, repr=False)
class TorchClassifier(NetworkClassifier):
    """Your own network, normalised and trained as `CNNClassifier` is.

    Parameters
    ----------
    make_module : callable
        ``make_module(n_channels, n_classes)`` returns a new module that maps a batch of shape
        (batch, channels, time) to one score per class. A module class with that signature will
        do. The scores may be logits, probabilities or their logarithms. They may be part of a
        tuple or a dict, such as ``(logits, features)``.
    epochs, batch_size, learning_rate, crop, device, random_state
        As in `CNNClassifier`, but `crop` is 1: not every network takes windows of any length.

    Attributes
    ----------
    module_, classes_, mean_, scale_, rate_, channels_
        As in `CNNClassifier`. ``module_`` is the module that `make_module` returned.

    Examples
    --------
    >>> import numpy as np
    >>> def tiny(n_channels, n_classes):
    ...     return nn.Sequential(nn.AdaptiveAvgPool1d(1), nn.Flatten(),
    ...                          nn.Linear(n_channels, n_classes))
    >>> X = np.repeat([-1.0, 1.0], 8).reshape(4, 1, 4)
    >>> model = TorchClassifier(tiny).fit(X, ["down", "down", "up", "up"])
    >>> model.predict(X).tolist()
    ['down', 'down', 'up', 'up']
    """

    make_module: Callable[[int, int], nn.Module] = field(kw_only=False)
    crop: float = 1.0

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], make_module: Callable[[int, int], nn.Module]
    ) -> Self:
        """Read a model that `save` wrote. Reading runs no code from the file.

        Parameters
        ----------
        path : str or Path
            The file, such as "model.npz".
        make_module : callable
            The function or class that built the saved network, since the file holds no code. If
            the network now computes other scores than when it was saved, it is refused.

        Returns
        -------
        TorchClassifier
            The fitted model.

        Examples
        --------
        >>> import numpy as np, tempfile
        >>> def tiny(n_channels, n_classes):
        ...     return nn.Sequential(nn.Flatten(), nn.Linear(4 * n_channels, n_classes))
        >>> X = np.repeat([-1.0, 1.0], 8).reshape(4, 1, 4)
        >>> model = TorchClassifier(tiny, epochs=100).fit(X, ["down", "down", "up", "up"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/tiny.npz")
        ...     TorchClassifier.load(f"{folder}/tiny.npz", tiny).predict(X).tolist()
        ['down', 'down', 'up', 'up']
        """
        return _saving.load(cls, path, make_module=make_module)

    def _scoring(self, network: nn.Module) -> nn.Module:
        return RawScores(network, len(self.classes_))

    def _build(self) -> nn.Module:
        if isinstance(self.make_module, nn.Module):
            raise TypeError(
                "make_module is a network that is already built, so every fit would share its "
                "weights. Pass a function (n_channels, n_classes) that returns a new one."
            )
        channels, time = self.window_shape_
        network = self.make_module(channels, len(self.classes_))
        if not isinstance(network, nn.Module):
            raise TypeError(f"make_module must return a torch.nn.Module, not {network!r}.")
        for length in dict.fromkeys([time, crop_length(time, self.crop)]):
            self._check_network(network, trial_windows((channels, length)))
        return network

    @torch.enable_grad()
    def _check_network(self, network: nn.Module, X: Tensor) -> None:
        """Run the network once, so that a mistake in it is explained before training starts."""
        try:
            scores = self._scoring(network).eval()(X)
        except RuntimeError as error:
            cropped = X.shape[2] < self.window_shape_[1]
            advice = "Use crop=1." if cropped else "Check that it expects this order."
            raise ValueError(
                f"The network failed on a float32 batch of shape {tuple(X.shape)}, which is "
                f"(batch, channels, time). {advice} torch says: {error}"
            ) from error
        if scores.grad_fn is None:
            raise ValueError(
                "The network's scores depend on no trainable weight. Check for detach(), for "
                "requires_grad=False, and for layers in a plain list instead of an nn.ModuleList."
            )
        if ending := _NARROW_ENDINGS.get(scores.grad_fn.name()):
            warnings.warn(
                f"The network ends in {ending}. harlab applies a softmax after that, so the model "
                "can never be confident. Remove that last step, and return raw scores.",
                stacklevel=2,
            )

    def _train(
        self, network: nn.Module, examples: Examples, steps: int, groups: ArrayLike | None
    ) -> None:
        layers = [m for m in network.modules() if any(p.requires_grad for p in m.parameters(False))]
        if any(layer in _trained_layers for layer in layers):
            warnings.warn(
                "make_module returned layers that an earlier fit has trained, perhaps on people "
                "who are now in the test set. Build new layers in it, or use copy.deepcopy.",
                stacklevel=3,
            )
        _trained_layers.update(layers)
        super()._train(network, examples, steps, groups)


class RawScores(nn.Module):
    """Runs a network, and turns whatever it returns into scores that a softmax may follow."""

    def __init__(self, network: nn.Module, n_classes: int) -> None:
        super().__init__()
        self.network, self.n_classes = network, n_classes

    def forward(self, x: Tensor) -> Tensor:
        shape = (len(x), self.n_classes)
        outputs = list(_tensors_in(self.network(x.contiguous())))  # so that it may call .view
        fitting = [t for t in outputs if t.squeeze().shape == tuple(n for n in shape if n > 1)]
        if len(fitting) != 1:
            returned = listing(tuple(t.shape) for t in outputs) or "no tensor"
            raise ValueError(
                f"For {len(x)} windows the network returned {returned}. It must return one score "
                f"per class, in exactly one tensor of shape {shape}."
            )
        scores = fitting[0] if fitting[0].shape == shape else fitting[0].reshape(shape)
        if (scores >= 0).all() and ((scores.sum(dim=1) - 1).abs() < 1e-5).all():
            return scores.clamp(min=1e-30).log()  # a softmax turns these back into probabilities
        return scores


def _tensors_in(output: object) -> Iterator[Tensor]:
    if isinstance(output, Tensor):
        yield output
    elif isinstance(output, tuple | list | Mapping):
        for part in output.values() if isinstance(output, Mapping) else output:
            yield from _tensors_in(part)
