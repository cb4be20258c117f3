"""From rows to kernel features: each row's kernel values against the landmarks (eq. 9)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfda import _core, linalg
from mfda.engines import threads
from mfda.inputs import float_type, not_finite
from mfda.rows import Rows

KERNELS = ("linear", "rbf", "poly", "precomputed")
Kernel = str | Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class FeatureMap:
    """A kernel and its landmarks. It works in float64, since U_W squares the Gram's condition."""

    kernel: Kernel
    gamma: float
    degree: int
    coef0: float
    landmarks: np.ndarray  # (M, D) rows; for "precomputed", (M,) column numbers

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A centre, the landmarks less it, and their squared lengths. Only distances allow one."""
        if self.kernel != "rbf":
            return np.zeros(self.landmarks.shape[1]), self.landmarks, np.zeros(0)
        centre = self.landmarks.mean(axis=0)
        centred = self.landmarks - centre
        return centre, centred, np.einsum("ij,ij->i", centred, centred)

    def __call__(self, X: np.ndarray) -> np.ndarray | None:
        """(N, M) features of float64 rows, or None if X is not finite."""
        if isinstance(self.kernel, str) and self.kernel != "precomputed":
            centre, landmarks, _ = self._centred
            products = np.empty((len(X), len(landmarks)))
            if not _core.project(X, centre, landmarks, products):
                return None
            return self._finish(products, X)
        if not np.isfinite(X).all():
            return None
        if isinstance(self.kernel, str):
            return X if X.shape[1] == len(self.landmarks) else X[:, self.landmarks]
        features = np.asarray(self.kernel(X, self.landmarks), dtype=np.float64)
        if features.shape != (len(X), len(self.landmarks)):
            raise ValueError(
                f"kernel(A, B) must return a matrix of shape {(len(X), len(self.landmarks))}, "
                f"a value for each pair of rows, but it returned shape {features.shape}."
            )
        if not np.isfinite(features).all():
            raise ValueError("The kernel function returned NaN or infinity.")
        return features

    def of_landmarks(self) -> np.ndarray:
        """The (M, M) Gram matrix of a named kernel, at half the cost of `self(landmarks)`."""
        return self._finish(linalg.gram(self._centred[1]), self.landmarks)

    def _finish(self, products: np.ndarray, X: np.ndarray) -> np.ndarray:
        if self.kernel == "rbf":
            centre, _, norms = self._centred
            centred = X - centre
            _core.gaussian(products, np.einsum("ij,ij->i", centred, centred), norms, self.gamma)
        elif self.kernel == "poly":
            _core.polynomial(products, self.gamma, self.coef0, self.degree)
            if not np.isfinite(products.max()):
                raise ValueError("The polynomial kernel overflows. Lower gamma or degree.")
        return products


class GramRows(Rows):
    """The kernel features of X, made a block at a time."""

    def __init__(self, X: np.ndarray, features: FeatureMap) -> None:
        super().__init__(X, np.float64)
        self.features, self._source = features, Rows(X, np.float64)
        self.output_type = float_type(X)
        self.width, self.copies = len(features.landmarks), True
        self.cost = self.width * (40 + 2 * features.landmarks[0].size)

    def __getitem__(self, block: threads.Block) -> np.ndarray:
        features = self.features(self._source[block])
        if features is None:
            raise not_finite(self.X)
        return features

    def parts(self, n_outputs: int) -> list[threads.Part]:
        if callable(self.features.kernel):  # it may not be thread-safe
            return threads.split(len(self), 1)
        return super().parts(n_outputs)
