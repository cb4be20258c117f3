"""The exact kernel method's automatic shrinkage, from a pilot fit on a subsample.

The subsample depends on the rows' content alone, so neither their order nor writing a weight as
repeated rows changes it.
"""

import numpy as np

from mfda import linalg
from mfda.engines import threads
from mfda.shrinkage import RIDGES, Columns, from_errors
from mfda.stats import Labels

SMALLEST = 256  # rows; above four times this, the pilot takes a quarter of them
TARGETS = 16  # more classes than this are scored through random mixtures of them


def pilot_shrinkage(gram: np.ndarray, labels: Labels) -> float:
    weights = np.ones(len(gram)) if labels.weights is None else labels.weights
    rows, weights = _distinct_rows(gram, labels.codes, weights)
    codes = labels.codes[rows]
    # Three rows from each class come first, then the classes fill up in proportion.
    place = np.arange(len(rows)) - np.searchsorted(codes, codes)
    share = np.maximum(place - 2, 0) / np.bincount(codes)[codes]
    kept = np.argsort(share, kind="stable")[: max(SMALLEST, len(rows) // 4)]
    with threads.limit(1 if len(kept) <= 400 else None):
        features, targets = _regression(
            gram[np.ix_(rows[kept], rows[kept])], codes[kept], weights[kept]
        )
        errors = _leave_one_out(features, targets, weights[kept] / weights[kept].sum())
    # The best ridge falls about as 1 / N.
    return from_errors(errors, len(kept), weights.mean() * len(kept) / len(rows))


def _regression(
    gram: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Discriminant analysis as ridge regression: centred, scaled features and class indicators."""
    indicators = (codes[:, None] == np.unique(codes)).astype(np.float64)
    sizes = np.einsum("i,ik", weights, indicators)
    means = linalg.dot((indicators * weights[:, None] / sizes).T, gram)
    within = np.einsum("i,ij", weights, (gram - linalg.dot(indicators, means)) ** 2)
    columns = Columns(sizes, means, within, float(np.finfo(np.float64).eps))
    scale = np.sqrt(weights / weights.mean() / np.where(columns.varies, columns.target, np.inf))
    root = np.sqrt(weights)[:, None]
    targets = root * (indicators - sizes / sizes.sum()) / np.sqrt(sizes)
    if len(sizes) > TARGETS:
        targets = linalg.dot(targets, np.random.default_rng(0).normal(size=(len(sizes), TARGETS)))
    return root * (gram - columns.mean) * scale, targets


def _leave_one_out(Q: np.ndarray, Y: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each of RIDGES, the squared error on rows left out both as rows and as landmarks.

    With H = (Q Qᵀ + ρI)⁻¹ less its constant direction, row i's error is (H Y)_i / H_ii. Dropping
    its column q as well adds H q qᵀ H / (1 - qᵀ H q) to H.
    """
    t, U = linalg.eigh(linalg.gram(Q))
    P, UY = linalg.dot(U, Q), linalg.dot(U, Y)
    inverse = 1 / (np.maximum(t, 0) + RIDGES[:, None])  # (ridges, n): H's eigenvalues
    diagonal = linalg.dot(inverse, U * U) - shares / RIDGES[:, None]
    Hq = linalg.dot(inverse, U * P)
    gain = Hq / np.maximum(1 - linalg.dot(inverse, P * P), 1e-14)
    scaled = (inverse[:, None] * UY.T).reshape(-1, len(Q))
    HY, qHY = (linalg.dot(scaled, basis).reshape(len(RIDGES), -1, len(Q)) for basis in (U, P))
    errors = (HY + gain[:, None] * qHY) / np.maximum(diagonal + gain * Hq, 1e-300)[:, None]
    return np.einsum("rki,rki->r", errors, errors)


def _distinct_rows(
    gram: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One of each repeated row with its summed weight, by class and then as if shuffled.

    Cross-validation must not count a row's copies as independent evidence for it.
    """
    energy = np.einsum("ij,ij,j->i", gram, gram, weights)
    order = np.lexsort((1000 * energy / (energy.max() or 1) % 1, codes))
    a, b = order[:-1], order[1:]
    own = gram.diagonal()
    distance = np.abs(own[a] + own[b] - 2 * gram[a, b])
    is_new = (codes[a] != codes[b]) | (distance > 1e-13 * np.abs(own).max())
    starts = np.flatnonzero(np.concatenate([[True], is_new]))
    return order[starts], np.add.reduceat(weights[order], starts)
