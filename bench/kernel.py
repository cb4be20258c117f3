"""Exact kernel methods."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
from skkda import KernelDiscriminantAnalysis
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestCentroid

from bench.harness import Case, Rival, classes, same_labels, same_span
from mfda import KernelFDA

RIDGE = 1e-2


def recipe(X: np.ndarray, y: np.ndarray, gamma: float, between: str, count: int) -> np.ndarray:
    """The paper's method as one would write it with NumPy and SciPy."""
    Q = rbf_kernel(X, gamma=gamma)
    sizes = np.bincount(y)
    means = np.stack([Q[y == k].mean(axis=0) for k in range(len(sizes))])
    residuals, offsets = Q - means[y], means - Q.mean(axis=0)
    within = residuals.T @ residuals
    scatter = offsets.T * sizes @ offsets + (within if between == "total" else 0)
    within.flat[:: len(X) + 1] += RIDGE
    return scipy.linalg.eigh(scatter, within, subset_by_index=(len(X) - count, len(X) - 1))[1]


def exact(n_rows: int, width: int, n_classes: int) -> Iterator[Case]:
    X, y = classes(n_rows, width, n_classes)
    gamma, shape = 1 / (width * X.var()), f"{n_rows:,} x {width}"

    def given() -> KernelFDA:
        return KernelFDA(gamma=gamma, ridge=RIDGE).fit(X, y)

    def same_directions(ours: KernelFDA, vectors: np.ndarray) -> bool:
        return same_span(ours.components_.T, vectors)

    def same_classes(ours: KernelFDA, peer: KernelDiscriminantAnalysis) -> bool:
        Z = peer.transform(X)  # its ridge has another meaning, so only the classes can agree
        return same_labels(ours.predict(X), NearestCentroid().fit(Z, y).predict(Z))

    peer = KernelDiscriminantAnalysis(lmb=RIDGE, gamma=gamma)
    yield Case(
        f"KDA {shape}, given ridge",
        given,
        [
            Rival("scikit-kda", lambda: peer.fit(X, y), same_classes, 2.5),
            Rival(
                "NumPy and `eigh`",
                lambda: recipe(X, y, gamma, "classic", n_classes - 1),
                same_directions,
                4,
            ),
        ],
        memory=2.5 * 8 * n_rows**2 if n_rows > 4 * width else None,
    )
    yield Case(
        f"KDA {shape}, automatic shrinkage",
        lambda: KernelFDA().fit(X, y),
        [Rival("mfda with a given ridge", given, within=2)],
    )
    yield Case(
        f"MKDA v1 {shape}, 76 components",
        lambda: KernelFDA(76, between="total", gamma=gamma, ridge=RIDGE).fit(X, y),
        [Rival("NumPy and `eigh`", lambda: recipe(X, y, gamma, "total", 76), same_directions, 2)],
    )


def cases() -> Iterator[Case]:
    yield from exact(1200, 768, 5)
    yield from exact(4000, 256, 10)
