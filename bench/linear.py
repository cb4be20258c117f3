"""Linear fit, transform and predict."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.datasets import load_digits, load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA

from bench.harness import Case, Rival, classes, same_labels, same_span
from mfda import ClassStats, LinearFDA

BOTH = (np.float32, np.float64)


def fit(n_rows: int, width: int, n_classes: int, dtype: type, target: float) -> Case:
    X, y = classes(n_rows, width, n_classes, dtype)
    sample = X[:5000]

    def agrees(_: LinearFDA, peer: LDA) -> bool:  # the peers do not shrink, so compare without
        plain = LinearFDA(shrinkage=None).fit(X, y)
        return same_labels(plain.predict(sample), peer.predict(sample), 0.999)

    solvers = [
        Rival(f"scikit-learn {name}", partial(LDA(name).fit, X, y), agrees, goal)
        for name, goal in (("svd", target), ("eigen", target), ("lsqr", None))
    ]
    return Case(
        f"fit {n_rows:,} x {width}, K={n_classes:,}, {dtype.__name__}",
        lambda: LinearFDA().fit(X, y),
        [*solvers, Rival("`X.T @ X`", lambda: X.T @ X, floor=True)],
    )


def accumulate(n_rows: int, width: int, dtype: type) -> Case:
    X, y = classes(n_rows, width, 10, dtype)

    def agrees(stats: ClassStats, moments: np.ndarray) -> bool:
        raw = stats.within + stats.means.T * stats.weights @ stats.means
        return np.allclose(raw, moments, rtol=0, atol=1e-4 * moments.max())

    return Case(
        f"ClassStats {n_rows:,} x {width}, {dtype.__name__}",
        lambda: ClassStats.from_data(X, y),
        [Rival("`X.T @ X`", lambda: X.T @ X, agrees, within=1.2)],
    )


def apply(dtype: type) -> Iterator[Case]:
    X, y = classes(200_000, 256, 10, dtype)
    ours, peer = LinearFDA(shrinkage=None).fit(X, y), LDA().fit(X, y)
    W = np.ascontiguousarray(ours.scalings_, dtype)
    floor = Rival("`X @ W`", lambda: X @ W, within=1.2)
    for method, agrees, target in [
        ("transform", partial(same_span, angle=1e-3), 2.5),
        ("predict", same_labels, 2),
        ("predict_proba", partial(np.allclose, atol=1e-3), 2),
    ]:
        rival = Rival("scikit-learn svd", partial(getattr(peer, method), X), agrees, target)
        yield Case(
            f"{method} 200,000 x 256, K=10, {dtype.__name__}",
            partial(getattr(ours, method), X),
            [rival] if method == "predict_proba" else [rival, floor],
        )


def small(name: str, X: np.ndarray, y: np.ndarray) -> Iterator[Case]:
    ours, peer = LinearFDA().fit(X, y), LDA().fit(X, y)
    close = partial(same_span, angle=0.2)  # the peer does not shrink
    yield Case(
        f"fit and transform {name}",
        lambda: LinearFDA().fit(X, y).transform(X),
        [Rival("scikit-learn svd", lambda: LDA().fit(X, y).transform(X), close, 1)],
    )
    yield Case(
        f"transform one row of {name}",
        lambda: ours.transform(X[:1]),
        [Rival("scikit-learn svd", lambda: peer.transform(X[:1]), speedup=1)],
    )


def cases() -> Iterator[Case]:
    for shape in [(1_000_000, 32, 10), (200_000, 256, 10), (100_000, 256, 2000)]:
        for dtype in BOTH:
            yield fit(*shape, dtype, target=6)
    yield fit(100_000, 768, 5, np.float64, target=4)
    yield fit(960, 768, 4, np.float64, target=4)
    for dtype in BOTH:
        yield accumulate(200_000, 256, dtype)
        yield accumulate(50_000, 768, dtype)
    for dtype in BOTH:
        yield from apply(dtype)
    yield from small("iris", *load_iris(return_X_y=True))
    yield from small("digits", *load_digits(return_X_y=True))
    X, y = classes(1_000_000, 256, 10, np.float32)
    yield Case("fit 1,000,000 x 256, float32", lambda: LinearFDA().fit(X, y), memory=X.nbytes / 10)
