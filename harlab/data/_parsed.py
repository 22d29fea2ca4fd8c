"""Keep a data set's windows in the cache, so that its text files are parsed once."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from harlab import _cache, _walk
from harlab.data._catalogue import DataSet
from harlab.data._release import FIRST_RELEASE
from harlab.data._windows import Windows


def key_of(entry: DataSet, source: Path, *windowing: float) -> str | None:
    """Only a zip gets a key: its index holds a checksum of every member, and is quick to read."""
    try:
        with zipfile.ZipFile(source) as archive:
            index = [(m.filename, m.file_size, m.CRC) for m in archive.infolist()]
    except (OSError, zipfile.BadZipFile):
        return None
    from importlib.metadata import version  # slow to import, and `watch` needs no key

    code = (_CODE, np.__version__, pd.__version__, version("scipy"), FIRST_RELEASE.get())
    return _cache.digest(entry.name, entry.manifest, index, windowing, *code)


def recall(key: str) -> Windows | None:
    if (arrays := _cache.read(key)) is None:
        return None
    about = json.loads(str(arrays["about"]))
    meta = pd.DataFrame({name: arrays[f"meta.{name}"] for name in about["columns"]})
    # These were checked before they were stored, and checking again would take a fifth of the time.
    data = Windows(arrays["X"][:1], arrays["y"][:1], meta[:1], about["channels"], about["rate"])
    data.X, data.y, data.meta = arrays["X"], arrays["y"], meta
    data.name, data.dropped = about["name"], about["dropped"]
    return data


def remember(key: str, data: Windows) -> None:
    meta = {f"meta.{name}": np.array(values.tolist()) for name, values in data.meta.items()}
    about = {name: getattr(data, name) for name in ("name", "channels", "rate", "dropped")}
    text = json.dumps(about | {"columns": list(data.meta)}, default=int)
    _cache.write(key, {"X": data.X, "y": data.y, "about": text, **meta})
    _cache.prune()


# Read as the readers are imported, so that it describes the code that is running.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(_walk.__file__)]
_CODE = _cache.digest(*(path.read_bytes() for path in _SOURCES))
