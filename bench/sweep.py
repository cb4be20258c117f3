"""A sweep over awkward inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from skkda import KernelDiscriminantAnalysis
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from bench.harness import Case, Rival, classes, same_labels
from mfda import KernelFDA, LinearFDA


def inputs() -> Iterator[tuple[str, Any, Any]]:
    yield "20 x 3", *classes(20, 3, 2)
    yield "300 x 20", *classes(300, 20, 5)
    yield "30 x 300", *classes(30, 300, 3)
    yield "200 x 5,000", *classes(200, 5000, 10)
    yield "2,000,000 x 4", *classes(2_000_000, 4, 3)
    yield "10,000 x 128, K=3,000", *classes(10_000, 128, 3000)
    yield "3,000 x 1,000, K=1,000", *classes(3000, 1000, 1000)
    X, y = classes(200_000, 64, 10)
    order = np.argsort(y)
    yield "200,000 x 64, sorted labels", X[order], y[order]
    yield "200,000 x 64, one class of 99%", X, np.where(np.arange(len(y)) % 100, 0, y)
    yield "200,000 x 64, text labels", X, np.char.add("speaker ", y.astype(str))
    yield "200,000 x 64, uint8", (10 * X + 128).astype(np.uint8), y
    yield "200,000 x 64, Fortran order", np.asfortranarray(X), y
    frame = pd.concat([pd.Series(column, name=f"x{j}") for j, column in enumerate(X.T)], axis=1)
    yield "200,000 x 64, a data frame", frame, pd.Series(y).astype(str)


def linear(name: str, X: Any, y: Any) -> Iterator[Case]:
    target = 2 if np.prod(X.shape) > 100_000 else 1
    solvers = ["svd", "eigen"] if len(X) > X.shape[1] + len(np.unique(y)) else ["svd"]
    tall = len(X) > 100 * X.shape[1] and len(np.unique(y)) < 100  # where shrinkage hardly matters

    def agrees(ours: LinearFDA, peer: LDA) -> bool:
        return same_labels(ours.predict(X[:5000]), peer.predict(X[:5000]), 0.95)

    def rival(solver: str) -> Rival:
        return Rival(
            f"scikit-learn {solver}",
            lambda: LDA(solver).fit(X, y),
            agrees if tall else None,
            target,
        )

    yield Case(f"{name}: fit", lambda: LinearFDA().fit(X, y), [rival(solver) for solver in solvers])
    ours, peer = LinearFDA().fit(X, y), LDA(solvers[-1]).fit(X, y)
    for method in ("transform", "predict"):
        theirs = Rival(
            f"scikit-learn {solvers[-1]}", lambda m=method: getattr(peer, m)(X), speedup=target
        )
        W = np.ascontiguousarray(ours.scalings_ if method == "transform" else ours.coef_.T)
        floor = Rival("`X @ W`", lambda W=W: np.asarray(X) @ W, floor=True)
        yield Case(f"{name}: {method}", lambda m=method: getattr(ours, m)(X), [theirs, floor])


def settings() -> Iterator[Case]:
    X, y = classes(200_000, 64, 10)
    eigen = Rival("scikit-learn eigen", lambda: LDA("eigen").fit(X, y), speedup=2)
    weights = np.random.default_rng(0).uniform(size=len(y))
    yield Case("200,000 x 64, weights: fit", lambda: LinearFDA().fit(X, y, weights), [eigen])
    with threadpool_limits(1):
        yield Case("200,000 x 64, one thread: fit", lambda: LinearFDA().fit(X, y), [eigen])

    def search(model: Any) -> Any:
        return GridSearchCV(model, {"shrinkage": [0.01, 0.1]}, n_jobs=2).fit(X, y)

    peer = Rival("scikit-learn lsqr", lambda: search(LDA("lsqr")), speedup=2)
    yield Case("200,000 x 64 in `GridSearchCV(n_jobs=2)`", lambda: search(LinearFDA()), [peer])


def kernel(n_rows: int, width: int, target: float) -> Iterator[Case]:
    X, y = classes(n_rows, width, 4)
    ours, peer = KernelFDA(ridge=0.01).fit(X, y), KernelDiscriminantAnalysis(0.01).fit(X, y)
    for name, run, theirs in [
        ("fit", lambda: ours.fit(X, y), lambda: peer.fit(X, y)),
        ("transform", lambda: ours.transform(X), lambda: peer.transform(X)),
    ]:
        yield Case(
            f"KDA {n_rows:,} x {width}: {name}", run, [Rival("scikit-kda", theirs, speedup=target)]
        )


def cases() -> Iterator[Case]:
    for name, X, y in inputs():
        yield from linear(name, X, y)
    yield from settings()
    yield from kernel(60, 4, 1)
    yield from kernel(2000, 16, 2)
