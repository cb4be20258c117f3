"""The linear SVM that projections are judged by."""

from multiprocessing.pool import ThreadPool

import numpy as np
from sklearn.svm import SVC

MAX_CLASSES = 1000
MAX_WORK = 1e12


def fit_svm(X: np.ndarray, y: np.ndarray, C: float = 1.0) -> SVC:
    """LIBSVM's linear SVM, as if X were divided by one number to give unit variance on average.

    Whitened class means can be thousands of units apart, where a fixed C would ask for a hard
    margin that LIBSVM takes minutes to find. One common scale keeps the projection's geometry.
    """
    variance = float(X.var(axis=0, dtype=np.float64).mean())
    svm = SVC(kernel="linear", C=C / (variance or 1.0))
    with ThreadPool(1) as pool:  # LIBSVM does not stop for Ctrl-C, but this waiting thread does.
        return pool.apply(svm.fit, (X, y))


def refuse_large_svm(n_rows: int, n_features: int, n_classes: int) -> None:
    """Raise ValueError for an SVM that would take hours."""
    if n_classes > MAX_CLASSES:
        reason = f"it trains {n_classes * (n_classes - 1) // 2:,} pairs for {n_classes:,} classes"
    elif n_rows**2 * max(n_features, 100) > MAX_WORK:
        reason = f"its time grows with the square of the {n_rows:,} training rows"
    else:
        return
    raise ValueError(
        f"the SVM is too large to finish: {reason}; "
        "--classifier gaussian scores the models' own rule, which has no such limit"
    )
