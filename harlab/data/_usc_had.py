"""USC-HAD: one sensor at the hip, and one MATLAB file per trial."""

import io
import re
import zlib
from collections.abc import Iterator

import numpy as np

from harlab.data._copy import Copy
from harlab.data._errors import reading
from harlab.data._windowing import Recording

_ACTIVITIES = (
    "walking forward",
    "walking left",
    "walking right",
    "upstairs",
    "downstairs",
    "running",
    "jumping",
    "sitting",
    "standing",
    "sleeping",
    "lift up",
    "lift down",
)


def read(copy: Copy) -> Iterator[Recording]:
    # The labels come from the path, because the fields inside are wrong in several files.
    trials = sorted((tuple(map(int, re.findall(r"\d+", name))), name) for name in copy.names)
    for (subject, activity, trial), name in trials:
        meta = {"subject": subject, "recording": f"s{subject:02d}_a{activity}t{trial}"}
        signal = _signal(copy, name)
        yield Recording(signal, _ACTIVITIES[activity - 1], meta, rate=100, gyro_unit="deg/s")


def _signal(copy: Copy, name: str) -> np.ndarray:
    from scipy.io.matlab import MatReadError, loadmat

    content = io.BytesIO(copy.read(name))
    with reading(name, MatReadError, zlib.error, OSError, LookupError, TypeError):
        signal = loadmat(content, variable_names=["sensor_readings"])["sensor_readings"]
        if signal.shape[1:] != (6,):
            raise ValueError(f"its readings have shape {signal.shape}")
        return signal.astype(float)
