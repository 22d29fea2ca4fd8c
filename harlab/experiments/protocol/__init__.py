"""Declared benchmarks.

`_terms` says what a protocol may declare. `_source`, `_recordings`, `_partition` and `_parts` turn
that into windows, splits and a model. `_protocol` audits the splits with `_leaks`, and runs them.
The outcome is a `_benchmark`. Its `_manifest` holds `_numbers` and `_checksums`,
and the `_card` is drawn from that.

`_handed_in` finds such records in folders and zips. `_verify` checks one with `_checks` and
`_retrain`, and writes a `_report`. `_class` does that for a whole class.
"""

from harlab.experiments.protocol._benchmark import Benchmark
from harlab.experiments.protocol._card import CARDS, draw_card
from harlab.experiments.protocol._class import verify_all
from harlab.experiments.protocol._protocol import Protocol
from harlab.experiments.protocol._verify import verify

__all__ = ["CARDS", "Benchmark", "Protocol", "draw_card", "verify", "verify_all"]
