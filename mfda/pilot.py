"""The exact kernel method's automatic shrinkage, from a pilot fit on a subsample.

The subsample depends on the rows' content alone, so neither their order nor writing a weight as
repeated rows changes it.
"""

import numpy as np

from mfda import shrinkage
from mfda.engines import threads
from mfda.problem import Problem
from mfda.rows import Rows
from mfda.stats import Labels, accumulate

SMALLEST = 300  # rows; above three times this, the pilot takes a third of them


def pilot_shrinkage(gram: np.ndarray, labels: Labels) -> float:
    weights = np.ones(len(gram)) if labels.weights is None else labels.weights
    rows, weights = _distinct_rows(gram, labels.codes, weights)
    codes = labels.codes[rows]
    # Three rows from each class come first, then the classes fill up in proportion.
    place = np.arange(len(rows)) - np.searchsorted(codes, codes)
    share = np.maximum(place - 2, 0) / np.bincount(codes)[codes]
    kept = np.argsort(share, kind="stable")[: max(SMALLEST, len(rows) // 3)]
    rows, sample = rows[kept], Labels(labels.classes, codes[kept], weights[kept])
    with threads.limit(1 if len(rows) <= 400 else None):
        stats = accumulate(Rows(gram[np.ix_(rows, rows)]), sample)
        problem = Problem(stats, standardise=True, counts=sample.weights, consume=True)
        return shrinkage.gcv(
            problem.within, problem.between("classic"), len(stats.classes), len(rows)
        )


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
