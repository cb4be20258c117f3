"""Cross-validated accuracy of the defaults on real data: `python -m bench.accuracy`.

With MFDA_TEST_DATA set, the VOiCES table joins scikit-learn's bundled sets.
"""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mfda import KernelFDA, LinearFDA

MODELS = {
    "LinearFDA()": LinearFDA(),
    'LDA("lsqr", "auto")': LDA("lsqr", "auto"),
    "LDA()": LDA(),
    "KernelFDA()": make_pipeline(StandardScaler(), KernelFDA()),
    "SVC()": make_pipeline(StandardScaler(), SVC()),
}


def tasks() -> Iterator[tuple[str, np.ndarray, np.ndarray, int]]:
    """Each set with a large training size, and with one near its width."""
    for name, sizes in [
        ("iris", (100, 12)),
        ("wine", (120, 15)),
        ("breast_cancer", (400, 32)),
        ("digits", (1200, 70)),
    ]:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        for size in sizes:
            yield name, X, y, size
    if folder := os.environ.get("MFDA_TEST_DATA"):
        table = pd.read_csv(Path(folder) / "voices-positions.csv")
        X = table.loc[:, "Centroid":].to_numpy()
        for label in ("mic_id", "Gender", "noise"):
            for size in (2000, 24):
                yield f"VOiCES {label}", X, table[label].to_numpy(), size


def accuracies(n_splits: int = 10) -> pd.DataFrame:
    table = {}
    with warnings.catch_warnings(action="ignore"):  # scikit-learn's LDA on few rows
        for name, X, y, size in tasks():
            splits = StratifiedShuffleSplit(n_splits, train_size=size, random_state=0)
            table[f"{name}, {size} x {X.shape[1]}"] = {
                title: 100 * cross_val_score(model, X, y, cv=splits, error_score="raise").mean()
                for title, model in MODELS.items()
            }
    return pd.DataFrame(table).T


if __name__ == "__main__":
    results = accuracies()
    results.loc["mean"] = results.mean()
    print(results.round(1).to_string())
