import numpy as np
import scipy.linalg
from numpy.testing import assert_allclose

BETWEEN = ["classic", "total", "cross"]


def blobs(sizes=(30, 12, 7, 21), width=6, seed=0, separation=1.5):
    """Synthetic shuffled classes of unequal size, with correlated columns."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.standard_normal((len(y), width))
    X += separation * rng.standard_normal((len(sizes), width))[y]
    X += 0.5 * np.roll(X, 1, axis=1)
    return X * rng.uniform(0.5, 2, width) + rng.standard_normal(width), y


def assert_close(actual, desired, tolerance=1e-10):
    """Equal to `tolerance` times the largest entry."""
    assert np.shape(actual) == np.shape(desired)
    assert_allclose(actual, desired, rtol=0, atol=tolerance * np.abs(desired).max())


def assert_same_directions(actual, desired, values, tolerance=1e-7, tie=1e-8):
    """Equal up to sign, and by subspace where eigenvalues tie."""
    starts = np.flatnonzero(np.abs(np.diff(values, prepend=np.inf)) > tie * values[0])
    for start, stop in zip(starts, [*starts[1:], len(values)], strict=True):
        if start < len(actual):
            angles = scipy.linalg.subspace_angles(actual[start:stop].T, desired[start:stop].T)
            assert angles.max() < tolerance, (start, stop, angles.max())


def assert_same_stats(actual, desired, tolerance=1e-10):
    assert actual.classes.tolist() == desired.classes.tolist()
    for name in ("weights", "means", "within"):
        assert_close(getattr(actual, name), getattr(desired, name), tolerance)


def layouts(X, folder):
    """The same values, laid out in every way that users pass them."""
    read_only = X.copy()
    read_only.flags.writeable = False
    np.save(folder / "X.npy", X)
    unaligned = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    unaligned[:] = X
    return {
        "fortran": np.asfortranarray(X),
        "strided": np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
        "column slice": np.hstack([X, X])[:, : X.shape[1]],
        "reversed": X[::-1, ::-1].copy()[::-1, ::-1],
        "rows reversed": X[::-1].copy()[::-1],
        "read-only": read_only,
        "memory-mapped": np.load(folder / "X.npy", mmap_mode="r"),
        "big-endian": X.astype(X.dtype.newbyteorder(">")),
        "unaligned": unaligned,
    }
