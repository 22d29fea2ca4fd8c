"""The benchmark card: one page that says what was tested, and how it came out."""

import os
import re
from pathlib import Path
from typing import Any

from harlab._files import atomic_write
from harlab._validate import listing
from harlab.experiments.protocol import Benchmark
from harlab.experiments.protocol._benchmark import CARDS, headline, percent
from harlab.experiments.protocol._terms import Terms, parse
from harlab.views._pages import render

_METRICS = {
    "accuracy": "Accuracy, pooled over windows",
    "macro_f1": "Macro-F1, mean over runs",
    "group_mean": "Mean of the groups",
    "group_p10": "10th percentile of the groups",
    "worst_group": "Worst group",
    "auroc": "AUROC, known against unknown",
    "fpr95_ood_positive": "FPR at 95% TPR, unknown is positive",
    "fpr95_id_positive": "FPR at 95% TPR, known is positive",
    "oscr": "OSCR",
    "known_kept": "Known windows kept",
    "unknown_refused": "Unknown windows refused",
}


class Card:
    """Shows itself in a notebook. `save` writes the folder that `harlab.verify` checks."""

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self._content = _content(benchmark.manifest)

    def save(self, folder: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Write card.html and card.md, beside the predictions and the manifest."""
        pages = [render(name, text=_markdown, **self._content) for name in CARDS]
        self._benchmark.save(folder, replace=replace)
        for name, page in zip(CARDS, pages, strict=True):
            with atomic_write(Path(folder, name)) as file:
                file.write(page.encode())

    def _repr_html_(self) -> str:
        return render("card-body.html", **self._content)

    def __repr__(self) -> str:
        return render("card.md", text=_markdown, **self._content)


def card(benchmark: Benchmark) -> Card:
    """A benchmark's commitments, average, worst group, audit and sources, on one page.

    Examples
    --------
    >>> import harlab
    >>> split = {"kind": "fixed", "test": [1], "val": [2]}
    >>> protocol = harlab.Protocol(shift="subject", split=split, metrics=["accuracy"],
    ...                            adaptation="none", model="FeatureForest")
    >>> (page := card(protocol.run(harlab.load("watch"))))
    # Benchmark card: benchmark ...
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page.save(folder)
    ...     harlab.verify(folder).ok
    True
    """
    if not isinstance(benchmark, Benchmark):
        raise TypeError(f"card takes what Protocol.run returns, not a {type(benchmark).__name__}.")
    return Card(benchmark)


def _markdown(value: Any) -> str:
    """Text that stays text, in a table cell too."""
    return re.sub(r"([\\`*\[\]<>|&~])", r"\\\1", " ".join(str(value).split()))


def _settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items() if value is not None)


def _content(manifest: dict[str, Any]) -> dict[str, Any]:
    terms, numbers, data = parse(manifest["protocol"]), manifest["numbers"], manifest["data"]
    cut = f"{data['windows']:,} windows of {data['window']} samples at {data['rate']:g} Hz"
    step = f", step {data['step']}" if data["step"] else ""
    only = f" (only {_settings(terms.data.where)})" if terms.data and terms.data.where else ""
    own = dict(terms.model.model_extra or {}, random_state=None, **dict.fromkeys(terms.tune))
    model = own.get("description") or f"{terms.model.name}({_settings(own)})"
    abstain = f" Abstains by {_settings(terms.abstain.model_dump())}." if terms.abstain else ""
    ranked = sorted(numbers["groups"].items(), key=lambda group: group[1]["accuracy"])
    return {
        "title": f"Benchmark card: {terms.name}",
        "headline": headline(manifest),
        "commitments": {
            "Shift axis": terms.shift,
            "Split": _split(terms, len(manifest["splits"])),
            "Metrics": f"{', '.join(numbers['metrics'])}. Groups are by {terms.worst_by}.",
            "Adaptation": _adaptation(terms),
        },
        "setup": {
            "Data": f"{data['name']}{only}: {cut}{step}, {len(data['channels'])} channels. "
            f"Digest {data['digest'][:12]}.",
            "Model": f"{model}.{abstain} Seeds: {listing(terms.seeds)}.",
            "Selection": _selection(terms, manifest["splits"]),
            "Audit": _audit(terms, manifest["splits"]),
        },
        "leaky": any(split["audit"] for split in manifest["splits"]),
        "metrics": {_METRICS[name]: percent(value) for name, value in numbers["metrics"].items()},
        "by": terms.worst_by,
        "groups": [(name, g["n"], g["accuracy"], percent(g["accuracy"])) for name, g in ranked],
        "citations": manifest["citations"],
        "versions": ", ".join(f"{name} {number}" for name, number in manifest["versions"].items()),
    }


def _split(terms: Terms, n_splits: int) -> str:
    split, shift = terms.split, terms.shift
    parts = [
        {
            "leave_one_out": f"Each {shift} is left out once",
            "fixed": f"Tests on {shift} {listing(split.test, 30)}",
            "subpopulation": f"Unseen {split.also or 'subject'}, with the same {shift} groups",
            "random_windows": "Random windows",
        }[split.kind]
    ]
    if split.also and split.kind != "subpopulation":
        parts.append(f"the {split.also} is unseen too")
    for side, mixture in [("training", split.train_mixture), ("test", split.test_mixture)]:
        parts += [f"{side} mixture {_settings(mixture)}"] if mixture else []
    if split.val or split.val_size:
        drawn = (
            f"a drawn {split.also or ('subject' if split.kind == 'subpopulation' else shift)} group"
        )
        parts.append(f"validates on {f'{shift} {listing(split.val, 30)}' if split.val else drawn}")
    parts += [f"unknown: {listing(split.unknown)}"] if split.unknown else []
    return f"{'; '.join(parts)}. {n_splits} split{'s' * (n_splits > 1)}, seed {split.seed}."


def _adaptation(terms: Terms) -> str:
    if (a := terms.adaptation) is None:
        return "None: no test window is used for anything but its own prediction."
    carry = "reset" if a.reset else "not reset"
    domain = f"of each {a.by}, {carry} between them" if a.by else "of the test set"
    return (
        f"{a.method}({_settings(a.model_extra or {})}), {'online' if a.online else 'offline'}, on "
        f"{a.budget} unlabelled windows {domain}. Order: {a.order}. Batch size: {a.batch_size}."
    )


def _selection(terms: Terms, splits: list[dict[str, Any]]) -> str:
    if not terms.tune:
        return "None was declared."
    chosen = dict.fromkeys(_settings(split["selected"]) for split in splits)
    return f"From {_settings(terms.tune)}, by {terms.select_by} on validation: {'; '.join(chosen)}."


def _audit(terms: Terms, splits: list[dict[str, Any]]) -> str:
    leaky = [split for split in splits if split["audit"]]
    if not leaky:
        return "Clean: no split shares a subject, a sample or a movement between its sides."
    return (
        f"{len(leaky)} of {len(splits)} splits leak, as declared ({listing(terms.leaks)}). "
        f"The first: {' '.join(leaky[0]['audit'])}"
    )
