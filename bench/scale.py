"""Many classes, many rows and Dask."""

from collections.abc import Iterator

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

from bench.harness import Case, Rival, classes
from mfda import LinearFDA


def many_classes() -> Iterator[Case]:
    X, y = classes(2_000_000, 256, 200_000, np.float32, separation=16)
    model = LinearFDA()
    yield Case("fit 2,000,000 x 256, K=200,000", lambda: model.fit(X, y), memory=2e9, seconds=10)
    model.fit(X, y)
    yield Case(
        "predict 2,000 rows, K=200,000",
        lambda: model.predict(X[:2000]),
        memory=2000 * 200_000,  # a byte for each row and class
    )


def many_rows() -> Iterator[Case]:
    X, y = classes(2_000_000, 256, 10, np.float32)

    def threaded(n_rows: int = len(X)) -> LinearFDA:
        return LinearFDA().fit(X[:n_rows], y[:n_rows])

    tenth = Rival("mfda on a tenth of the rows", lambda: threaded(200_000), within=11)
    yield Case("fit 2,000,000 x 256, K=10", threaded, [tenth])

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(**options, dashboard_address=None) as cluster, Client(cluster) as client:

        def placed(array: np.ndarray) -> da.Array:
            blocks = np.split(array, 16)
            workers = sorted(client.nthreads())
            futures = [client.scatter(b, workers[i % 2], direct=True) for i, b in enumerate(blocks)]
            wait(futures)
            return da.concatenate(
                [da.from_delayed(f, blocks[0].shape, array.dtype) for f in futures]
            )

        rows, labels = placed(X), placed(y)

        def agrees(ours: LinearFDA, other: LinearFDA) -> bool:
            return np.allclose(ours.components_, other.components_, atol=1e-5)

        yield Case(
            "Dask fit 2,000,000 x 256, two worker processes",
            lambda: LinearFDA().fit(rows, labels),
            [Rival("mfda on two threads", threaded, agrees, within=1.5)],
            memory=X.nbytes / 100,  # in the client: no rows travel to it
        )


def cases() -> Iterator[Case]:
    yield from many_classes()
    yield from many_rows()
