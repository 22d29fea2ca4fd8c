"""A classifier that may answer "unknown"."""

from math import ceil
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from harlab._validate import as_labels, as_scores, listing, same_length, whole_number
from harlab.models._base import stages
from harlab.models._familiarity import (
    Mahalanobis,
    Neighbours,
    energy,
    entropy,
    max_logit,
    max_softmax,
)

UNKNOWN = "unknown"
# What each score reads from the model.
_READS = {
    "max_softmax": "predict_proba",
    "entropy": "predict_proba",
    "max_logit": "logits",
    "energy": "logits",
    "mahalanobis": "features",
    "knn": "features",
}


class Abstainer(ClassifierMixin, BaseEstimator):
    """Wraps a classifier, and says "unknown" for windows that look unfamiliar.

    `fit` trains on the training windows. `calibrate` then sets the threshold on validation
    windows: known activities, from other people. Training windows would look too familiar, and
    unknown activities cannot be had in advance.

    Parameters
    ----------
    model : classifier
        It is cloned. To use one that is already fitted, wrap it in scikit-learn's
        ``FrozenEstimator``, and give `fit` the windows that it was trained on.
    method : str
        "max_softmax" and "entropy" work with any model that gives probabilities. "max_logit",
        "energy", "mahalanobis" and "knn" need one of harlab's networks, alone or ending a pipeline.
    keep : float
        The share of validation windows to accept.
    k : int
        Which neighbour "knn" measures the distance to.

    Attributes
    ----------
    model_ : the fitted classifier, which never abstains
    threshold_ : float
        Windows whose confidence is below it are refused.

    Examples
    --------
    >>> import harlab
    >>> data = harlab.load("watch")
    >>> train, val = data.where(subject=[1, 2, 3]), data.where(subject=4)
    >>> guard = Abstainer(harlab.CNNClassifier(epochs=5), method="mahalanobis")
    >>> guard = guard.fit(train.X, train.y).calibrate(val.X)
    >>> guard.predict(50 * val.X[:1]).tolist()
    ['unknown']
    >>> (guard.confidence(50 * val.X[:1]) < guard.threshold_).tolist()
    [True]
    """

    def __init__(
        self, model: Any, method: str = "mahalanobis", keep: float = 0.95, *, k: int = 50
    ) -> None:
        self.model = model
        self.method = method
        self.keep = keep
        self.k = k

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the model, and learn what its training windows look like."""
        if self._method not in _READS:
            raise ValueError(f"No method {self.method!r}. Choose from: {listing(_READS)}.")
        self._check_keep()
        y = as_labels(y, "y")
        same_length(X=X, y=y)
        if UNKNOWN in y.astype(str):
            raise ValueError(f"A class is called {UNKNOWN!r}, as refusals are. Rename or drop it.")
        if not hasattr(stages(self.model)[-1], _READS[self._method]):
            raise TypeError(
                f"{self.method!r} needs a model with a {_READS[self._method]} method, which "
                f"{type(stages(self.model)[-1]).__name__} lacks. Use harlab.CNNClassifier, or "
                "'max_softmax' with a model that gives probabilities."
            )
        if hasattr(self, "threshold_"):
            del self.threshold_  # it belonged to the previous model
        model = clone(self.model)
        extra = {"groups": groups} if has_fit_parameter(model, "groups") else {}
        self.model_ = model.fit(X, y, **extra)
        self.classes_ = self.model_.classes_

        scores: dict[str, Any] = {
            "max_softmax": lambda: max_softmax,
            "entropy": lambda: entropy,
            "max_logit": lambda: max_logit,
            "energy": lambda: energy,
            "mahalanobis": lambda: Mahalanobis(self._read(X), y),
            "knn": lambda: Neighbours(self._read(X), whole_number(self.k, "k")),
        }
        self.scorer_ = scores[self._method]()
        return self

    def calibrate(self, X: Any) -> Self:
        """Set the highest threshold that accepts at least `keep` of these validation windows."""
        self._check_keep()
        scores = np.sort(as_scores(self.confidence(X), "The validation confidence"))
        accepted = max(1, ceil(round(self.keep * len(scores), 9)))
        self.threshold_ = float(scores[-accepted])
        return self

    def confidence(self, X: Any) -> np.ndarray:
        """One score a window. Higher means more familiar."""
        check_is_fitted(self, "scorer_")
        return self.scorer_(self._read(X))

    def predict(self, X: Any) -> np.ndarray:
        """The model's class for each window, or "unknown"."""
        if not hasattr(self, "threshold_"):
            raise NotFittedError(
                "This Abstainer has no threshold yet. Call fit(train.X, train.y), and then "
                "calibrate(val.X) with windows from people who are not in the training set."
            )
        labels = np.asarray(self.model_.predict(X))
        labels = labels if labels.dtype.kind == "U" else labels.astype(object)
        return np.where(self.confidence(X) >= self.threshold_, labels, UNKNOWN)

    @property
    def _method(self) -> str:
        return str(self.method).lower().replace("-", "_")

    def _check_keep(self) -> None:
        if not 0 < self.keep <= 1:
            raise ValueError(f"keep must be a share above 0 and up to 1, not {self.keep!r}.")

    def _read(self, X: Any) -> np.ndarray:
        *transformers, final = stages(self.model_)
        for transformer in transformers:
            X = transformer.transform(X)
        return np.asarray(getattr(final, _READS[self._method])(X), dtype=float)
