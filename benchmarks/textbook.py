"""The baseline for every speed figure: the CNN and the loop that a tutorial would write."""

import time
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import harlab


def network(n_channels: int, n_classes: int) -> nn.Module:
    def layer(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
        conv = nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2)
        return [conv, nn.BatchNorm1d(outputs), nn.ReLU()]

    return nn.Sequential(
        *layer(n_channels, 32, 5),
        nn.MaxPool1d(2),
        *layer(32, 64, 5),
        nn.MaxPool1d(2),
        *layer(64, 128, 3),
        nn.AdaptiveAvgPool1d(1),
        nn.Flatten(),
        nn.Linear(128, n_classes),
    )


class Textbook:
    """Adam at 0.001, batches of 64, ten epochs."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Textbook":
        for _ in self.epochs(X, y):
            pass
        return self

    def epochs(self, X: np.ndarray, y: np.ndarray) -> Iterator[None]:
        """Train, and pause after each epoch."""
        torch.manual_seed(self.random_state)
        self.classes, codes = np.unique(y, return_inverse=True)
        self.mean = X.mean(axis=(0, 2), keepdims=True)
        self.std = X.std(axis=(0, 2), keepdims=True)
        windows = TensorDataset(torch.from_numpy((X - self.mean) / self.std), torch.tensor(codes))
        self.net = network(X.shape[1], len(self.classes))
        optimiser = torch.optim.Adam(self.net.parameters(), lr=0.001)
        for _ in range(10):
            self.net.train()
            for inputs, targets in DataLoader(windows, batch_size=64, shuffle=True):
                optimiser.zero_grad()
                nn.functional.cross_entropy(self.net(inputs), targets).backward()
                optimiser.step()
            yield

    def predict(self, X: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            scores = self.net.eval()(torch.from_numpy((X - self.mean) / self.std))
        return self.classes[scores.argmax(dim=1).numpy()]


def seconds_per_fit(data: harlab.Windows) -> float:
    """The unit of time: one textbook fit on 70% of UCI HAR's people, on one thread."""
    torch.set_num_threads(1)
    train, _ = harlab.splits.hold_out(data, "subject")
    Textbook().fit(data.X[::100], data.y[::100])  # a first fit pays for torch's lazy imports
    began = time.perf_counter()
    Textbook().fit(data.X[train], data.y[train])
    return time.perf_counter() - began
