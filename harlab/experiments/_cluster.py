"""Send a sweep to a Dask cluster, through joblib."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from joblib import parallel_config

_TIMEOUT = 20  # seconds


@contextmanager
def on_cluster(address: str, shared: list[np.ndarray]) -> Iterator[None]:
    """Within this, joblib's tasks run on the cluster. Each worker gets `shared` once."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "A scheduler needs Dask. In harlab's folder, run: pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, timeout=_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address} ({error}). Start one with: dask scheduler"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_TIMEOUT)
        except TimeoutError:
            raise ConnectionError(
                f"The scheduler at {address} has no workers. Start one with: dask worker {address}"
            ) from None
        # Otherwise Dask removes the spare copies, and a worker's death takes the only one.
        was_removing = client.amm.running()
        client.amm.stop()
        try:
            with parallel_config(backend="dask", client=client, scatter=shared):
                yield
        finally:
            if was_removing:
                client.amm.start()
