"""Dask arrays, on a real cluster of worker processes."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_close, assert_same_stats, blobs
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from mfda import ClassStats, KernelFDA, LinearFDA, load, save

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

X, Y = blobs((300, 120, 70, 210))
X, Y = X[np.argsort(Y)], np.sort(Y)  # so that blocks lack classes
CHUNKS = (0, 100, 1, 0, *[50] * 11, 49, 0)


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    cluster = distributed.LocalCluster(**options, dashboard_address=None)
    with cluster, distributed.Client(cluster) as client:
        yield client


def lazy(array):
    return da.from_array(array, chunks=(CHUNKS, 4)[: array.ndim])


@pytest.mark.parametrize("labels", [lazy(Y), Y, Y.astype(str).tolist(), da.from_array(Y, 333)])
def test_fit_equals_the_fit_in_memory(labels):
    weights = np.arange(len(Y)) % 3
    model = LinearFDA(between="cross").fit(lazy(X), labels, lazy(weights))
    expected = LinearFDA(between="cross").fit(X, np.asarray(labels), weights)
    assert_close(model.components_, expected.components_)
    assert_array_equal(model.classes_, expected.classes_)


@pytest.mark.parametrize("n_landmarks", [40, None])
def test_kernel_fit_equals_the_fit_in_memory(n_landmarks):
    keep = X[:, 0] > np.median(X[:, 0])
    model = KernelFDA(n_landmarks=n_landmarks).fit(lazy(X)[lazy(keep)], lazy(Y)[lazy(keep)])
    expected = KernelFDA(n_landmarks=n_landmarks).fit(X[keep], Y[keep])
    assert_close(model.transform(X), expected.transform(X), 1e-8)


def test_unknown_chunk_sizes():
    keep = X[:, 0] > np.median(X[:, 0])
    rows, expected = lazy(X)[lazy(keep)], ClassStats.from_data(X[keep], Y[keep])
    for labels in (lazy(Y)[lazy(keep)], Y[keep]):
        assert_same_stats(ClassStats.from_data(rows, labels), expected)
    assert np.isnan(rows.shape[0])
    model = LinearFDA().fit_from_stats(expected)
    assert_close(model.transform(rows).compute(), model.transform(X[keep]))


@pytest.mark.parametrize("kind", [LinearFDA, KernelFDA])
def test_outputs_are_lazy(kind):
    model, rows = kind().fit(X, Y.astype(str)), X.astype(np.float32)
    for method in (model.transform, model.predict_proba, model.decision_function):
        output = method(lazy(rows))
        assert isinstance(output, da.Array)
        assert (output.shape, output.dtype) == (method(rows).shape, np.float32)
        assert_close(output.compute(), method(rows), 1e-5)
    assert_array_equal(model.predict(lazy(rows)).compute(), model.predict(rows))
    assert_close(model.predict_details(lazy(X))[2].compute(), model.predict_details(X)[2])


def test_a_loaded_svm_pipeline_is_lazy_too(tmp_path):
    pipeline = make_pipeline(LinearFDA(), SVC(kernel="linear")).fit(X, Y)
    save(pipeline, tmp_path / "model.mfda")
    assert_array_equal(
        load(tmp_path / "model.mfda").predict(lazy(X)).compute(), pipeline.predict(X)
    )


@pytest.mark.filterwarnings("ignore:Dask currently has limited support")
def test_data_frames():
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    table = pd.DataFrame(X, columns=list("abcdef")).assign(y=Y.astype(str))
    frame = dd.from_pandas(table, npartitions=3)
    model = LinearFDA().fit(frame.drop(columns="y"), frame.y)
    assert model.feature_names_in_.tolist() == list("abcdef")
    projected = model.transform(frame.drop(columns="y")).compute()
    assert_close(projected, LinearFDA().fit_transform(X, Y))
    assert model.score(frame.drop(columns="y"), frame.y) == model.score(table.iloc[:, :6], table.y)
    assert_close(
        model.inverse_transform(lazy(projected)).compute(), model.inverse_transform(projected)
    )


def test_bad_input_is_named():
    bad = X.copy()
    bad[103, 5] = np.nan
    with pytest.raises(ValueError, match="block 4: X contains NaN at row 2, column 5"):
        LinearFDA().fit(lazy(bad), Y)
    with pytest.raises(ValueError, match="block 4: X contains NaN"):
        LinearFDA().fit(X, Y).transform(lazy(bad)).compute()
    with pytest.raises(ValueError, match="700 rows"):
        LinearFDA().fit(lazy(X), Y[1:])
    with pytest.raises(ValueError, match="no rows"):
        LinearFDA().fit(lazy(X)[:0], Y[:0])


def test_a_worker_killed_part_way(tmp_path):
    marker = str(tmp_path / "killed")

    def kill_once(block, block_id=None):
        if block_id == (9, 0) and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return block

    stats = ClassStats.from_data(lazy(X).map_blocks(kill_once, dtype=X.dtype), Y)
    assert Path(marker).exists()
    assert_same_stats(stats, ClassStats.from_data(X, Y))
