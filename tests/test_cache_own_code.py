"""Code from a notebook is cached by what it does and what it refers to, and is never stale."""

import json
import subprocess
import sys
from textwrap import dedent

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import harlab
from harlab.experiments._fingerprint import fingerprint

IMPORTS = """
import copy, functools, math, os, random, time
from dataclasses import dataclass, field
from pathlib import Path
import numpy as np, pandas as pd, scipy.signal, scipy.special, scipy.stats, torch, harlab
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from torch import nn
"""
NOTEBOOK = """
POWER, WEIGHTS, KEEP, SETTINGS = 2, np.array([1.0, 1.0, 1.0]), [0, 1], {"width": 4}
def level(X, axis=2, *, shift=0.0):
    return (X ** POWER).mean(axis=axis) * WEIGHTS + shift
def scaler(factor):
    return lambda X: X * factor
scale = scaler(1.5)
def features(X):
    return np.column_stack([scale(level(X))[:, k] for k in KEEP])
class Base(ClassifierMixin, BaseEstimator):
    blur = 0.1
    def distance(self, a, b):
        return np.abs(a - b).sum(axis=2)
class Nearest(Base):
    def __init__(self, seed=0):
        self.seed = seed
    def fit(self, X, y):
        self.classes_, rng = np.unique(y), np.random.default_rng(self.seed)
        self.means_ = np.array([features(X[y == c]).mean(axis=0) for c in self.classes_])
        self.means_ += self.blur * rng.normal(size=self.means_.shape)
        return self
    def predict_proba(self, X):
        return scipy.special.softmax(-self.distance(features(X)[:, None], self.means_), axis=1)
    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
class Net(nn.Module):
    def __init__(self, n_channels, n_classes):
        super().__init__()
        self.conv = nn.Conv1d(n_channels, SETTINGS["width"], 3)
        self.rest = nn.Sequential(nn.Dropout(0.1), nn.Linear(SETTINGS["width"], n_classes))
    @torch.no_grad()
    def size(self):
        return sum(weight.numel() for weight in self.parameters())
    def forward(self, x):
        import torch.nn.functional as F
        return self.rest(F.gelu(self.conv(x)).mean(dim=2))
def models():
    neighbours = KNeighborsClassifier(9, weights="distance")
    pipeline = make_pipeline(FunctionTransformer(features), neighbours)
    return [Nearest(), pipeline, harlab.TorchClassifier(Net, epochs=1)]
"""
# Text of the notebook, its replacement, and which of the three models the edit reaches.
EDITS = [
    ("POWER, WEIGHTS, KEEP, SETTINGS = 2,", "POWER, WEIGHTS, KEEP, SETTINGS = 3,", [0, 1]),
    ("[1.0, 1.0, 1.0]", "[1.0, 5.0, 1.0]", [0, 1]),
    ("[0, 1], {", "[0, 2], {", [0, 1]),
    (".mean(axis=axis)", ".max(axis=axis)", [0, 1]),
    ("shift=0.0", "shift=0.5", [0, 1]),
    ("scaler(1.5)", "scaler(0.5)", [0, 1]),
    ("np.abs(a - b)", "np.square(a - b)", [0]),
    ("blur = 0.1", "blur = 0.9", [0]),
    ("seed=0", "seed=1", [0]),
    ('"width": 4', '"width": 5', [2]),
    ("F.gelu", "F.relu", [2]),
    ("def features(X):", "\n# A comment.\ndef features(X):", []),
]


def notebook(cells):
    """The variables of a new kernel that has run these cells."""
    names = {"__name__": "__main__"}
    exec(IMPORTS + dedent(cells), names)
    return names


def run(data, model, **options):
    return harlab.evaluate(model, data, (range(60), range(60, 90)), **options)


@pytest.mark.parametrize(("old", "new", "reached"), EDITS)
def test_an_edit_changes_the_fingerprint_of_just_the_models_that_it_reaches(old, new, reached):
    assert old in NOTEBOOK
    texts = NOTEBOOK, NOTEBOOK.replace(old, new)
    before, after = (list(map(fingerprint, notebook(text)["models"]())) for text in texts)
    assert None not in before + after
    assert [i for i in range(3) if before[i] != after[i]] == reached


def test_after_any_edits_the_cache_gives_what_a_new_fit_gives(data):
    rng, known, hits = np.random.default_rng(0), set(), 0
    for _ in range(12):
        edits, text = rng.choice(len(EDITS), rng.integers(3), replace=False), NOTEBOOK
        for i in edits:
            text = text.replace(*EDITS[i][:2])
        for number, model in enumerate(notebook(text)["models"]()):
            version = number, *sorted(i for i in edits if number in EDITS[i][2])
            result = run(data, model)
            assert result.predictions.equals(run(data, model, cache=False).predictions)
            assert result.cached == (version in known)
            known.add(version)
            hits += result.cached
    assert 10 < hits < 30


@pytest.mark.parametrize(
    "cell",
    [
        "WEIGHTS[1] = 5",
        "KEEP.append(2)",
        "POWER = 2.0",
        "def level(X): return X.max(axis=2)",
        "level.__defaults__ = (-1,)",
        "Base.blur = 3",
        "Base.distance = lambda self, a, b: (a - b).sum(axis=2)",
        "abs = np = type('Other', (), {'abs': math.fabs})",
    ],
)
def test_a_later_cell_changes_the_fingerprint_of_a_model_that_exists(cell):
    names = notebook(NOTEBOOK)
    model = names["Nearest"]()
    before = fingerprint(model)
    exec(cell, names)
    assert before and fingerprint(model) != before


@pytest.mark.parametrize(
    "body",
    [
        "open('gain.txt').read()",
        "Path('gain.txt').read_text()",
        "np.load('gain.npy')",
        "np.loadtxt('gain.txt')",
        "np.fromfile('gain.bin')",
        "pd.read_csv('gain.csv')",
        "torch.load('weights.pt')",
        "harlab.load('watch')",
        "harlab.CNNClassifier.load('model.npz')",
        "X.tofile('seen.bin')",
        "pd.DataFrame(X).to_csv('seen.csv')",
        "time.time()",
        "np.datetime64('now')",
        "np.array('today', 'datetime64[D]')",
        "pd.Timestamp.now()",
        "os.environ['GAIN']",
        "os.getenv('GAIN')",
        "torch.cuda.is_available()",
        "torch.get_num_threads()",
        "random.random()",
        "np.random.rand()",
        "np.random.default_rng().normal()",
        "np.random.default_rng(None).normal()",
        "np.random.default_rng(NOTHING).normal()",
        "np.random.default_rng(seed=X).normal()",
        "RNG.normal()",
        "return np.random.default_rng",
        "CONFIG.gain",
        "pd.Series(X).sample(3)",
        "scipy.stats.norm.rvs()",
        "scipy.stats.bootstrap(X, np.mean)",
        "DecisionTreeClassifier()",
        "DecisionTreeClassifier(random_state=None, max_depth=2)",
        "harlab.shifts.random_rotations(X, [], seed=None)",
        "eval('GAIN')",
        "globals()['GAIN']",
        "getattr(np, 'lo' + 'ad')",
        "(lambda module: module.sum)(np)",
        "remembered.__globals__",
        "__import__('os')",
        "import os; os.getcwd()",
        "from numpy import load; load('gain.npy')",
        "import not_imported_yet",
        "[time.time() for _ in X]",
        "remembered(1)",
        "pytest.approx(X)",
        "hash('sit'), id(X)",
        "print(X.shape)",
        "global GAIN; GAIN = 2",
        "SEEN.append(X)",
    ],
)
def test_what_cannot_be_known_has_no_fingerprint(body):
    names = notebook(f"""
        import pytest
        GAIN, NOTHING, SEEN, RNG = 1, None, [], np.random.default_rng(0)
        remembered = functools.cache(lambda x: x * GAIN)
        CONFIG = type("Config", (dict,), dict(__getattr__=dict.__getitem__))(gain=2)
        def helper(X): {body}
        def outer(X): return helper(X)
    """)
    assert fingerprint(names["outer"]) is None
    assert fingerprint(harlab.TorchClassifier(names["outer"])) is None


@pytest.mark.parametrize(
    "body",
    [
        "np.r_[np.fft.rfft(X).real, np.linalg.norm(X), np.pi, math.sqrt(2), X.astype(np.float32)]",
        "scipy.signal.welch(X), scipy.stats.skew(X), scipy.special.expit(X)",
        "np.lib.stride_tricks.sliding_window_view(X, 3)",
        "pd.DataFrame(X).rolling(3).mean().to_numpy()",
        "np.random.default_rng(0).normal(), np.random.RandomState(seed=SEED)",
        "DecisionTreeClassifier(random_state=SEED, max_depth=2)",
        "harlab.metrics.accuracy(X, X), harlab.shifts.random_rotations(X, [], seed=1)",
        "from scipy import signal; import numpy; signal.detrend(numpy.abs(X))",
        "helper(X[1:]) if len(X) else sorted({f'{x:.1f}' for x in X})",
        "Settings(), SETTINGS.gain, Scale().transform(X), functools.partial(max, 1)",
    ],
)
def test_usual_code_has_a_fingerprint(body):
    cells = f"""
        SEED = 3
        @dataclass(frozen=True)
        class Settings:
            gain: float = 1.0
            axes: list = field(default_factory=list)
        SETTINGS = Settings(2.0)
        class Scale(TransformerMixin, BaseEstimator):
            @property
            def gain(self): return 2
            @staticmethod
            def one(): return 1
            def fit(self, X, y=None, sample_weight=None): return self
            def transform(self, X): return X * self.gain
        def helper(X): {body}
    """
    first, again = (fingerprint(notebook(cells)["helper"]) for _ in range(2))
    assert first and first == again


def test_data_that_cannot_be_read_has_no_fingerprint():
    names = notebook("""
        circle = []
        circle.append(circle)
        values = [circle, 10**5000, torch.zeros(1, device="meta"), torch.eye(2).to_sparse()]
    """)
    assert list(map(fingerprint, names["values"])) == [None] * 4


def test_a_seed_must_be_given_and_torch_must_be_seeded_by_harlab():
    names = notebook(NOTEBOOK)
    assert fingerprint(names["Nearest"](seed=None)) is fingerprint(names["Net"]) is None
    assert fingerprint(harlab.TorchClassifier(names["Net"], random_state=None)) is None


@pytest.mark.parametrize(
    "cells",
    [
        # These are only found by running them: a count, and the two shared generators.
        """
        CALLS = np.zeros(1)
        def count(X):
            CALLS[0] += 1
            return X.mean(axis=2)
        model = make_pipeline(FunctionTransformer(count), KNeighborsClassifier())
        """,
        """
        def shuffled(X):
            return pd.DataFrame(X.mean(axis=2)).apply("sample", frac=1).to_numpy()
        model = make_pipeline(FunctionTransformer(shuffled), KNeighborsClassifier())
        """,
        """
        class Noisy(nn.Linear):
            def forward(self, x):
                return super().forward(x.mean(dim=2) + torch.randn(1))
        model = harlab.TorchClassifier(Noisy, epochs=1)
        """,
    ],
)
def test_a_fit_that_changes_something_outside_itself_is_not_stored(data, cells):
    models = [notebook(cells)["model"] for _ in range(2)]
    assert fingerprint(models[0])
    assert [run(data, model).cached for model in models] == [0, 0]


@pytest.mark.parametrize(
    ("line", "cached"),
    [("self.register_buffer('mix', torch.randn(3, 3))", 1), ("self.mix = torch.randn(3, 3)", 0)],
)
def test_a_kept_network_comes_from_the_cache_only_if_it_comes_whole(data, line, cached):
    cells = f"""
        class Mixed(nn.Linear):
            def __init__(self, n_channels, n_classes):
                super().__init__(n_channels, n_classes)
                {line}
            def forward(self, x):
                return super().forward(x.mean(dim=2) @ self.mix)
        model = harlab.TorchClassifier(Mixed, epochs=1)
    """
    first, again = (run(data, notebook(cells)["model"], keep_models=True) for _ in range(2))
    assert again.cached == cached and run(data, notebook(cells)["model"]).cached == 1
    assert np.array_equal(first.models[0].logits(data.X), again.models[0].logits(data.X))


def test_values_that_differ_have_different_fingerprints(data):
    def values():
        table = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})
        return [
            *(1, 1.0, True, "1", b"1", [1], (1,), {1}, {1: 1}, [[1]], np.int64(1), np.array(1)),
            *(np.array([1]), np.array([1], dtype=object), np.array([[1]]), ("list", 1), None),
            *(table, table[::-1], table.set_index("b"), table.set_index(["a", "b"]), table.T),
            *(table.astype({"a": kind}) for kind in ("float", "Int64", "category", "str")),
            *(table.rename(columns={"a": "c"}), table.rename_axis("row"), table.a, table.b),
            *(table.a.rename("c"), pd.to_datetime(table.a), pd.Series([None, pd.NA, np.nan])),
            *(
                data,
                data[::-1],
                harlab.splits.hold_out(data),
                (np.mean, [table]),
                (np.std, [table]),
            ),
        ]

    codes = list(map(fingerprint, values()))
    assert None not in codes and len(set(codes)) == len(codes)
    assert codes == list(map(fingerprint, values()))


@pytest.mark.full
def test_a_new_kernel_reuses_what_is_unchanged(tmp_path):
    def kernel(*cells):
        report = """
            watch = harlab.load("watch")[::10]
            data = harlab.Windows(watch.X[:, :3], watch.y, watch.meta, watch.channels[:3], 50)
            split = harlab.splits.hold_out(data)
            each = zip(models(), [False, False, True])
            results = [harlab.evaluate(m, data, split, keep_models=keep) for m, keep in each]
            print([result.cached for result in results])
        """
        sources = [IMPORTS, NOTEBOOK]
        for cell in cells:
            sources += [cell, dedent(report)]
        ran = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        nbclient.execute(ran, cwd=tmp_path)
        printed = [o.text for c in ran.cells for o in c.outputs if o.get("name") == "stdout"]
        return list(map(json.loads, printed))

    from_file = "def scale(X): return X * np.loadtxt('gain.txt')"
    (tmp_path / "gain.txt").write_text("2")
    assert kernel("", from_file) == [[0, 0, 0], [0, 0, 1]]
    edits = "", "SETTINGS['width'] = 6", "Base.blur = 1", "WEIGHTS[0] = 3", from_file
    assert kernel(*edits) == [[1, 1, 1], [1, 1, 0], [0, 1, 1], [0, 0, 1], [0, 0, 1]]


@pytest.mark.full
def test_workers_fill_the_cache_too(data):
    folds = harlab.splits.leave_one_out(data)[:2]
    for cached in (0, 2):
        model = notebook(NOTEBOOK)["Nearest"]()
        assert harlab.evaluate(model, data, folds, n_jobs=2).cached == cached


@pytest.mark.full
def test_a_plain_call_loads_neither_torch_nor_scikit_learn():
    code = """
import sys, types, numpy as np, pandas as pd, harlab
folder = sys.modules["harlab.experiments"] = types.ModuleType("harlab.experiments")
folder.__path__ = [harlab.__path__[0] + "/experiments"]
from harlab.experiments._fingerprint import fingerprint
assert fingerprint((lambda table: np.mean(table), [pd.DataFrame({"a": [1]})]))
assert not {"torch", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
