"""The benchmark card: one page that says what was tested, and how it came out."""

import os
from pathlib import Path

from harlab._files import atomic_write
from harlab.experiments.protocol import CARDS, Benchmark, draw_card


class Card:
    """A benchmark on one page, as `card` returns it. It shows itself in a notebook.

    Parameters
    ----------
    benchmark : Benchmark

    Examples
    --------
    >>> import harlab, tempfile
    >>> protocol = harlab.Protocol.load("cross-subject", data="watch", seeds=[0],
    ...                                 model=harlab.FeatureForest(n_estimators=2),
    ...                                 split={"kind": "fixed", "test": [1], "val": [2]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Card(protocol.run()).save(folder)
    ...     sorted(os.listdir(folder))
    ['card.html', 'card.md', 'manifest.json', 'predictions.json']
    """

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark

    def save(self, folder: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Write card.html and card.md, beside the predictions and the manifest.

        Parameters
        ----------
        folder : path
            It is made if it does not exist.
        replace : bool
            Write over another benchmark in that folder.
        """
        pages = {name: draw_card(self._benchmark._typed, name) for name in CARDS}
        self._benchmark.save(folder, replace=replace)
        for name, page in pages.items():
            with atomic_write(Path(folder, name)) as file:
                file.write(page.encode())

    def _repr_html_(self) -> str:
        return draw_card(self._benchmark._typed, "card-body.html")

    def __repr__(self) -> str:
        return draw_card(self._benchmark._typed, "card.md")


def card(benchmark: Benchmark) -> Card:
    """A benchmark's commitments, average, worst group, audit and sources, on one page.

    The card shows only what the manifest records, so `harlab.verify` can draw it again.

    Parameters
    ----------
    benchmark : Benchmark
        What `Protocol.run` returns.

    Returns
    -------
    Card
        A notebook shows it. Its ``save(folder)`` writes it with the predictions and the manifest.

    Examples
    --------
    >>> import harlab
    >>> split = {"kind": "fixed", "test": [1], "val": [2]}
    >>> protocol = harlab.Protocol(shift="subject", split=split, metrics=["accuracy"],
    ...                            adaptation="none", model=harlab.FeatureForest(n_estimators=2))
    >>> page = card(protocol.run(harlab.load("watch")))
    >>> print(*repr(page).splitlines()[4:10], sep="\\n")
    | Commitment | Declared |
    |:--|:--|
    | Shift axis | subject |
    | Split | Tests on subject 1; validates on subject 2. 1 split, seed 0. |
    | Metrics | accuracy, worst_group. Groups are by subject. |
    | Adaptation | None: no test window is used for anything but its own prediction. |
    """
    if not isinstance(benchmark, Benchmark):
        raise TypeError(f"card takes what Protocol.run returns, not a {type(benchmark).__name__}.")
    return Card(benchmark)
