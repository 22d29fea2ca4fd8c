"""Run the protocols of labs 06 and 09 twice on `watch`: with an empty cache, and then again.

python benchmarks/protocol_again.py

The times are CPU seconds in one process, and leave out the imports.
"""

import os
import time
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import harlab


def means_and_deviations(X: np.ndarray) -> np.ndarray:
    return np.hstack([X.mean(axis=2), X.std(axis=2)])


def protocols() -> dict[str, harlab.Protocol]:
    forest = harlab.FeatureForest(n_estimators=20)
    neighbours = make_pipeline(
        FunctionTransformer(means_and_deviations), StandardScaler(), KNeighborsClassifier(5)
    )

    def new_people(model: object, folds: int) -> harlab.Protocol:
        split = {"kind": "leave_one_out", "folds": folds}
        return harlab.Protocol.load(
            "cross-subject", data="watch", model=model, split=split, seeds=[0]
        )

    return {
        "Lab 06, the CNN on the other wrist": harlab.Protocol.load("cross-position", seeds=[0]),
        "Lab 06, a report's forest": new_people(forest, 3),
        "Lab 09, nearest neighbours": new_people(neighbours, 5),
    }


def seconds(protocol: harlab.Protocol) -> float:
    began = time.process_time()
    protocol.run(n_jobs=1)
    return time.process_time() - began


def main() -> None:
    few = harlab.load("watch")[::20]
    for name, protocol in protocols().items():
        protocol.run(few, cache=False, n_jobs=1)  # this pays for the imports
        with TemporaryDirectory() as home:
            os.environ["HARLAB_HOME"] = home
            cold, warm = seconds(protocol), min(seconds(protocol) for _ in range(3))
        print(f"{name}: {cold:.2f} s, then {warm:.2f} s, a share of {warm / cold:.2f}")


if __name__ == "__main__":
    main()
