"""Held-out accuracy on the raw features and after each projection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from mfda import KernelFDA, LinearFDA
from mfda.io.names import listed, note_lookalikes
from mfda.studies.methods import CLASSIFIERS, METHODS, Method
from mfda.studies.recipe import Recipe
from mfda.studies.splits import Split
from mfda.studies.svm import fit_svm, refuse_large_svm

MAX_KERNEL_ROWS = 5000
"""Exact kernel fits take time cubic in the training rows, so past this they run only if named."""


@dataclass(frozen=True)
class Settings(Recipe):
    """What to compare, and with which parameters."""

    methods: Sequence[str] | None = None
    """Keys of `METHODS`. None stands for all that are feasible."""
    between: str | None = None
    """Keeps only the projections with this scatter."""
    classifiers: Sequence[str] = tuple(CLASSIFIERS)


@dataclass
class Result:
    """One classifier after one method. The lists have an entry for each split."""

    method: Method
    classifier: str
    predictions: list[np.ndarray] = field(default_factory=list)
    accuracies: list[float] = field(default_factory=list)
    dimensions: int = 0
    seconds: float = 0.0
    """Fitting and predicting over all splits, the projection included."""

    @property
    def title(self) -> str:
        return f"{self.method.title}, {CLASSIFIERS[self.classifier]}"

    def record(self) -> dict[str, Any]:
        """The result as plain values, for JSON."""
        return {
            "method": self.method.name,
            "classifier": self.classifier,
            "dimensions": self.dimensions,
            "accuracy": self.accuracy,
            "spread": self.spread,
            "seconds": round(self.seconds, 4),
            "fold_accuracies": self.accuracies,
        }

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.accuracies))

    @property
    def spread(self) -> float | None:
        """The sample standard deviation of the splits' accuracies."""
        return float(np.std(self.accuracies, ddof=1)) if len(self.accuracies) > 1 else None


@dataclass
class Evaluation:
    """Results, with labels and predictions as positions in `classes`."""

    classes: np.ndarray
    y: np.ndarray
    splits: Sequence[Split]
    results: list[Result] = field(default_factory=list)
    views: dict[Method, np.ndarray] = field(default_factory=dict)
    """The first split's test rows in each method's two leading directions (raw: principal axes)."""
    notes: list[str] = field(default_factory=list)

    @property
    def tested(self) -> np.ndarray:
        """The test rows, in the order of each result's concatenated predictions."""
        return np.concatenate([split.test for split in self.splits])

    @property
    def best(self) -> Result:
        return max(self.results, key=lambda result: result.accuracy)


def evaluate(
    X: np.ndarray,
    labels: np.ndarray,
    splits: Sequence[Split],
    settings: Settings | None = None,
    progress: Callable[[str, float], None] = lambda step, fraction_done: None,
) -> Evaluation:
    """Score every chosen method on the same splits, fitting nothing on a split's test rows."""
    settings = settings or Settings()
    if (largest := float(max(X.max(), -X.min()))) > 1e150:
        raise ValueError(f"a feature reaches {largest:.3g}, which is too large to square")
    classes, y = np.unique(labels, return_inverse=True)
    notes = [*_check_classes(classes, y, splits), *note_lookalikes(classes)]
    evaluation = Evaluation(classes, y, splits, notes=notes)
    n_train = max(len(split.train) for split in splits)
    if "svm" in settings.classifiers:
        refuse_large_svm(n_train, X.shape[1], len(classes))
    plan = _plan(settings)

    def leave_out_kernels(reason: str) -> None:
        kernels = [method for method in plan if method.uses_kernel]
        evaluation.notes.append(f"Left out {listed([m.title for m in kernels])}: {reason}")
        for method in kernels:
            del plan[method]
            evaluation.views.pop(method, None)

    if settings.methods is None and n_train > MAX_KERNEL_ROWS:
        leave_out_kernels(
            f"exact kernel methods are slow past {MAX_KERNEL_ROWS:,} training rows, and there "
            f"are {n_train:,}. Name them in --methods to run them anyway."
        )
    for index, split in enumerate(splits):
        fold = _Fold(X, y, split, settings)
        for step, (method, results) in enumerate(list(plan.items())):
            progress(method.title, (index + step / len(plan)) / len(splits))
            try:
                view = fold.run(method, results)
            except MemoryError as error:
                if settings.methods is not None or not method.uses_kernel:
                    raise
                leave_out_kernels(str(error))
                break  # The kernel methods come last.
            except ValueError as error:
                raise ValueError(f"{method.title}: {error}") from error
            evaluation.views.setdefault(method, view)
    evaluation.results = [result for results in plan.values() for result in results]
    return evaluation


def _plan(settings: Settings) -> dict[Method, list[Result]]:
    """Empty results for each method to run.

    The Gaussian rule does not depend on the scatter, so it is scored once for the linear methods
    and once for the kernel methods.
    """
    plan = {}
    kinds_with_gaussian = set()
    for method in METHODS.values():
        if settings.methods is not None and method.name not in settings.methods:
            continue
        if settings.between and method.between not in (None, settings.between):
            continue
        results = [Result(method, "svm")] if "svm" in settings.classifiers else []
        has_rule = "gaussian" in settings.classifiers and method.between is not None
        if has_rule and method.uses_kernel not in kinds_with_gaussian:
            kinds_with_gaussian.add(method.uses_kernel)
            results.append(Result(method, "gaussian"))
        if results:
            plan[method] = results
    if not plan:
        raise ValueError("nothing to evaluate with these --methods, --between and --classifier")
    return plan


def _check_classes(classes: np.ndarray, y: np.ndarray, splits: Sequence[Split]) -> list[str]:
    """Refuse splits that cannot be learnt from, and note test rows that cannot be got right."""
    if len(classes) < 2:
        raise ValueError(f"every row has the label {classes.item()!r}; two classes are needed")
    unseen = np.concatenate([y[test][~np.isin(y[test], y[train])] for train, test in splits])
    names = listed([str(name) for name in classes[np.unique(unseen)]], 8)
    if len(unseen) == sum(len(split.test) for split in splits):
        raise ValueError(
            f"no tested class ({names}) occurs in its training rows; "
            "check that the labels are spelt alike and that groups do not coincide with classes"
        )
    if any(np.ptp(y[split.train]) == 0 for split in splits):
        raise ValueError(f"some training rows hold one class only: they lack {names or 'others'}")
    if not len(unseen):
        return []
    return [
        f"Test rows whose class is missing from their training rows count as errors: "
        f"{len(unseen):,} (of {names})."
    ]


class _Fold:
    """One split's rows, scaled by its training rows alone."""

    def __init__(self, X: np.ndarray, y: np.ndarray, split: Split, settings: Settings) -> None:
        self.settings = settings
        self.train, self.test = X[split.train], X[split.test]
        self.y_train, self.y_test = y[split.train], y[split.test]
        if settings.standardize:
            scaler = StandardScaler(copy=False).fit(self.train)
            self.train, self.test = scaler.transform(self.train), scaler.transform(self.test)

    def run(self, method: Method, results: list[Result]) -> np.ndarray:
        """Add this split's scores to `results`, and return the test rows' 2-D view."""
        start = perf_counter()
        model = None if method.between is None else self._fit(method)
        fit_seconds = perf_counter() - start
        test = self.test if model is None else model.transform(self.test)
        for result in results:
            start = perf_counter()
            if model is not None and result.classifier == "gaussian":
                predicted = model.predict(self.test)
            else:
                train = self.train if model is None else model.transform(self.train)
                predicted = fit_svm(train, self.y_train, self.settings.C).predict(test)
            result.seconds += fit_seconds + perf_counter() - start
            result.predictions.append(predicted)
            result.accuracies.append(float(np.mean(predicted == self.y_test)))
            result.dimensions = max(result.dimensions, test.shape[1])
        return self._principal_view() if model is None else test[:, :2].copy()

    def _principal_view(self) -> np.ndarray:
        pca = PCA(min(2, *self.train.shape), random_state=0)
        with np.errstate(invalid="ignore"):  # Constant features have no share of variance.
            return pca.fit(self.train).transform(self.test)

    def _fit(self, method: Method) -> LinearFDA | KernelFDA:
        n_rows, n_features = self.train.shape
        model = self.settings.projection(method, n_rows, n_features, len(np.unique(self.y_train)))
        return model.fit(self.train, self.y_train)
