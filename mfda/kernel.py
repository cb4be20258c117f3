"""KDA and its two modified forms: the linear methods on rows of the Gram matrix."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mfda import memory
from mfda.base import BaseFDA, check_number
from mfda.engines import threads
from mfda.gram import KERNELS, FeatureMap, GramRows, Kernel
from mfda.inputs import as_matrix, not_finite
from mfda.pilot import pilot_shrinkage
from mfda.problem import Problem, check_classes
from mfda.rows import Rows
from mfda.stats import Labels, accumulate


class KernelFDA(BaseFDA):
    """Kernel Fisher discriminant projection, and the Gaussian classifier that goes with it.

    The features are a row's kernel values against the landmarks: the training rows of positive
    weight. The first parameters are those of `LinearFDA`, with D the number of landmarks, except
    that `shrinkage="auto"` is chosen by cross-validation on a subsample.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable
        As in scikit-learn's SVC: a callable takes two matrices of rows and returns their Gram.
    gamma : "scale", "auto" or float
        As in SVC: "scale" is 1 / (D · X.var()) and "auto" is 1 / D. The paper's h is 1 / gamma.
    degree, coef0
        The "poly" kernel is (gamma a·b + coef0) ** degree.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(noise=0.02, random_state=0)
    >>> KernelFDA().fit(X, y).score(X, y)
    1.0
    """

    _columns_are = "landmarks"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        between: str = "classic",
        shrinkage: float | str | None = "auto",
        ridge: float | None = None,
        whiten: bool = True,
        priors: ArrayLike | None = None,
        n_threads: int | None = None,
        kernel: Kernel = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1,
        n_landmarks: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.between = between
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.whiten = whiten
        self.priors = priors
        self.n_threads = n_threads
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit on rows X with labels y. A weight counts as that many copies of its row."""
        self._check_parameters()
        matrix = as_matrix(X)
        labels = Labels.check(y, sample_weight, len(matrix))
        if self.kernel == "precomputed" and len(matrix) != matrix.shape[1]:
            raise ValueError(f"A precomputed kernel must be square, but X is {matrix.shape}.")
        chosen = np.asarray(labels.counted())
        labels = labels[chosen]
        check_classes(present := np.unique(labels.codes))
        n_samples = len(chosen) if labels.weights is None else labels.weights.sum()
        width = self._width(len(present), len(chosen), max(n_samples, len(chosen)))
        self._require_memory(len(chosen), width)
        if not np.isfinite(matrix).all():
            raise not_finite(matrix)
        with threads.limit(self.n_threads):
            features = self._feature_map(matrix, chosen, labels)
            if self.kernel in ("linear", "rbf", "poly"):
                gram = features.of_landmarks()
            else:
                gram = GramRows(matrix, features)[chosen]
            stats = accumulate(Rows(gram), labels)
            alpha = pilot_shrinkage(gram, labels) if self._automatic else None
            del gram
            problem = Problem(stats, self.ridge is None, labels.weights, consume=True)
            model = self._solve(problem, alpha)
        self._remember_columns(X, matrix)
        self._map, self._model = features, model
        return self

    @property
    def gamma_(self) -> float:
        """The kernel's gamma as a number."""
        self._fitted()
        return self._map.gamma

    @property
    def landmarks_(self) -> np.ndarray:
        """The rows that `components_` weighs; for "precomputed", their column numbers."""
        self._fitted()
        return self._map.landmarks

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _features(self) -> Callable[[np.ndarray], Rows]:
        return partial(GramRows, features=self._map)

    def _feature_map(self, X: np.ndarray, chosen: np.ndarray, labels: Labels) -> FeatureMap:
        if self.kernel == "precomputed":
            return FeatureMap(self.kernel, 1.0, 1, 0.0, chosen)
        landmarks = np.ascontiguousarray(X[chosen], dtype=np.float64)
        if self.gamma == "scale":
            mean = np.average(landmarks.mean(axis=1), weights=labels.weights)
            centred = landmarks - mean
            spread = np.average(np.einsum("ij,ij->i", centred, centred), weights=labels.weights)
            gamma = 1 / spread if spread else 1.0
        else:
            gamma = 1 / X.shape[1] if self.gamma == "auto" else self.gamma
        return FeatureMap(self.kernel, float(gamma), int(self.degree), float(self.coef0), landmarks)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not (callable(self.kernel) or (isinstance(self.kernel, str) and self.kernel in KERNELS)):
            raise ValueError(f"kernel must be one of {KERNELS} or a callable, got {self.kernel!r}.")
        if not (isinstance(self.gamma, str) and self.gamma in ("scale", "auto")):
            check_number("gamma", self.gamma, 0, or_else="'scale', 'auto' or ")
        check_number("degree", self.degree, 1, kind=Integral)
        check_number("coef0", self.coef0, -np.inf)

    def _require_memory(self, n_landmarks: int, width: int) -> None:
        copies = 2.3 if self.between == "classic" else 4 + 5 * min(1, 4 * width / n_landmarks)
        memory.require(
            copies * n_landmarks**2,
            f"An exact kernel fit on {n_landmarks:,} rows",
            "Use fewer rows.",
        )
