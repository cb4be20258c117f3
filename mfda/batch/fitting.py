"""From shards to a fitted model."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mfda import ClassStats, LinearFDA, memory
from mfda.batch.cluster import Cluster
from mfda.batch.layout import Layout
from mfda.batch.progress import Progress, read_shards, silent
from mfda.engines import threads
from mfda.io import Rows
from mfda.io.rows import naming_bad_values
from mfda.io.shards import Shard
from mfda.studies.methods import Method
from mfda.studies.recipe import Recipe
from mfda.studies.svm import fit_svm, refuse_large_svm


class Fitted(NamedTuple):
    model: Any
    """An estimator, or a Pipeline if there is a scaler or an SVM."""
    n_rows: int
    classes: np.ndarray
    n_components: int


def fit(
    shards: Sequence[Shard],
    layout: Layout,
    method: Method,
    recipe: Recipe,
    *,
    svm: bool = False,
    cluster: Cluster | None = None,
    progress: Progress = silent,
) -> Fitted:
    """The model that `evaluate` would train on these rows.

    A linear model with the Gaussian rule streams. A kernel or an SVM needs all rows at once.
    """
    if svm or method.uses_kernel:
        if cluster:
            raise ValueError("--kernel and --classifier svm fit on one machine, with no cluster")
        parts = _held(read_shards(shards, layout, progress), method, svm)
        progress("Fitting", None)
        with naming_bad_values(*parts):
            steps = _fit_rows(parts, method, recipe, svm)
        n_rows = sum(len(rows.X) for rows in parts)
    else:
        memory.require(3 * layout.width**2, f"A fit on {layout.width:,} features", "Use fewer.")
        if cluster:
            whole_shards = [[shard.absolute()] for shard in shards]
            stats = cluster.reduce(partial(_statistics, layout), whole_shards, _merged, progress)
        else:
            stats = _statistics(layout, shards, progress)
        _check_classes(() if stats is None else stats.classes)
        assert stats is not None
        progress("Solving", None)
        steps, n_rows = _fit_statistics(stats, method, recipe), stats.n_rows

    projection = steps[-2 if svm else -1]
    if (recipe.n_components or 0) > projection.n_components:
        most = projection.n_components
        warnings.warn(f"--n-components: {method.title} has only {most} here", stacklevel=1)
    if layout.feature_names:
        steps[0].feature_names_in_ = np.array(layout.feature_names, dtype=object)
    model = make_pipeline(*steps) if len(steps) > 1 else projection
    return Fitted(model, n_rows, projection.classes_, projection.n_components)


def _statistics(
    layout: Layout, shards: Sequence[Shard], progress: Progress = silent
) -> ClassStats | None:
    """None if there are no rows. A merge costs (K + D) x D, so batches grow with K and D."""
    total, parts, n_waiting = None, [], 0
    for rows in read_shards(shards, layout, progress):
        parts.append(rows)
        n_waiting += len(rows.X)
        if n_waiting >= layout.width + (2 * len(total.classes) if total else 0):
            total, parts, n_waiting = _merged(total, _statistics_of(parts)), [], 0
    return _merged(total, _statistics_of(parts)) if parts else total


def _statistics_of(parts: Sequence[Rows]) -> ClassStats:
    rows = Rows.concatenate(parts)
    assert rows.labels is not None
    with naming_bad_values(*parts):
        return ClassStats.from_data(rows.X, rows.labels)


def _merged(a: ClassStats | None, b: ClassStats | None) -> ClassStats | None:
    with threads.limit(1):  # BLAS's threads would go on spinning beside the next batch's
        return a + b if a and b else a or b


def _fit_statistics(stats: ClassStats, method: Method, recipe: Recipe) -> list[Any]:
    model = recipe.projection(method, stats.n_rows, len(stats.within), len(stats.classes))
    assert isinstance(model, LinearFDA)
    free_of_units = model.whiten and model.ridge is None
    if free_of_units or not recipe.standardize:
        return [model.fit_from_stats(stats)]
    # Two heavy rows, one deviation either side of the mean, have the data's mean and variance.
    deviation = np.sqrt(stats.between("total").diagonal() / stats.n_rows)
    scaler = StandardScaler().fit(
        [stats.mean - deviation, stats.mean + deviation], sample_weight=[stats.n_rows / 2] * 2
    )
    within = stats.within / np.outer(scaler.scale_, scaler.scale_)
    scaled = replace(stats, means=scaler.transform(stats.means), within=within)
    return [scaler, model.fit_from_stats(scaled)]


def _held(batches: Iterable[Rows], method: Method, svm: bool) -> list[Rows]:
    """All batches, unless their number alone rules the fit out."""
    parts, n_rows = [], 0
    for rows in batches:
        parts.append(rows)
        n_rows += len(rows.X)
        if svm:
            refuse_large_svm(n_rows, rows.X.shape[1], n_classes=2)
        if method.uses_kernel:
            job = f"An exact kernel fit on the first {n_rows:,} rows"
            memory.require(2 * n_rows**2, job, "Use fewer rows, or no --kernel.")
    if not parts:
        _check_classes(())
    return parts


def _fit_rows(parts: Sequence[Rows], method: Method, recipe: Recipe, svm: bool) -> list[Any]:
    rows = Rows.concatenate(parts)
    X, labels, steps = np.ascontiguousarray(rows.X), rows.labels, []
    assert labels is not None
    _check_classes(classes := np.unique(labels))
    if svm:
        refuse_large_svm(len(X), X.shape[1], len(classes))
    if recipe.standardize:
        steps.append(StandardScaler().fit(X))
        X = steps[0].transform(X)
    model = recipe.projection(method, len(X), X.shape[1], len(classes)).fit(X, labels)
    return [*steps, model, *([fit_svm(model.transform(X), labels, recipe.C)] if svm else [])]


def _check_classes(classes: np.ndarray | Sequence[object]) -> None:
    if len(classes) == 0:
        raise ValueError("the data has no rows")
    if len(classes) == 1:
        raise ValueError(f"every row has the label {str(classes[0])!r}; two classes are needed")
