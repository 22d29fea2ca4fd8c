"""Time harlab's fit beside the textbook's, on one thread and the same random splits by subject.

python benchmarks/fit_speed.py [--data uci_har] [--path uci_har.zip] [--draws 20]

Times are CPU time, so another busy process changes them little.
"""

import argparse
import timeit
from collections.abc import Callable
from time import process_time

import pandas as pd
import torch
from textbook import Textbook
from torch.utils.flop_counter import FlopCounterMode

import harlab
from harlab.metrics import accuracy


def compare(train: harlab.Windows, test: harlab.Windows) -> dict[str, float]:
    """Our fit is timed between the textbook's epochs, so that both meet the same machine."""
    textbook, elapsed, ours, curve = Textbook(), 0.0, [], []
    began = process_time()
    for epoch, _ in enumerate(textbook.epochs(train.X, train.y)):
        elapsed += process_time() - began
        curve.append((elapsed, accuracy(test.y, textbook.predict(test.X))))
        if epoch in (1, 4, 7):
            began = process_time()
            model = harlab.CNNClassifier().fit(train.X, train.y)
            ours.append(process_time() - began)
        began = process_time()
    score = model.score(test.X, test.y)
    return {
        "textbook s": elapsed,
        "harlab s": sum(ours) / len(ours),
        "textbook %": 100 * curve[-1][1],
        "harlab %": 100 * score,
        "stopped early s": next((t for t, reached in curve if reached >= score), elapsed),
        "reached ours": float(any(reached >= score for _, reached in curve)),
        "textbook predict s": seconds(lambda: textbook.predict(test.X), repeat=2),
        "harlab predict s": seconds(lambda: model.predict(test.X), repeat=2),
    }


def seconds(action: Callable[[], object], repeat: int) -> float:
    """The shortest of several runs."""
    return min(timeit.repeat(action, timer=process_time, number=1, repeat=repeat))


def peak_flops() -> float:
    square = torch.randn(2048, 2048)  # large enough for the coarse CPU clock of Windows
    return 2 * 2048**3 / seconds(lambda: square @ square, repeat=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="uci_har", help="the name of a data set")
    parser.add_argument("--path", help="a copy of it, if it is not in the data folder")
    parser.add_argument("--draws", type=int, default=20, help="the number of random splits")
    options = parser.parse_args()

    torch.set_num_threads(1)
    data = harlab.load(options.data, path=options.path)
    for make in (Textbook, harlab.CNNClassifier):  # a first fit pays for torch's lazy imports
        make().fit(data.X[::100], data.y[::100])

    rows = []
    for seed in range(options.draws):
        train, test = harlab.splits.hold_out(data, "subject", seed=seed)
        rows.append(compare(data[train], data[test]))
        print(f"split {seed}:", {name: round(v, 2) for name, v in rows[-1].items()}, flush=True)

    mean = pd.DataFrame(rows).mean()
    print(mean.round(2).to_string())
    print(f"harlab is {mean['textbook s'] / mean['harlab s']:.1f} times as fast", end="")
    print(f", and its accuracy differs by {mean['harlab %'] - mean['textbook %']:+.2f} points")
    print(f"Against stopping at our accuracy: {mean['stopped early s'] / mean['harlab s']:.1f}")
    print(f"Predicting: {mean['textbook predict s'] / mean['harlab predict s']:.1f}")
    with FlopCounterMode(display=False) as counter:
        harlab.CNNClassifier().fit(data.X[train], data.y[train])
    rate, peak = counter.get_total_flops() / rows[-1]["harlab s"], peak_flops()
    print(f"{rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of this core's {peak / 1e9:.0f}")


if __name__ == "__main__":
    main()
