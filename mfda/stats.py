"""Class weights, class means and the within-class scatter: all that a fit needs from the data."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mfda import _core, linalg, memory
from mfda.engines import dask, threads
from mfda.inputs import as_matrix, check_weights, encode_labels, not_finite
from mfda.rows import Rows

BETWEEN = ("classic", "total", "cross")


@dataclass(frozen=True, eq=False)
class ClassStats:
    """Statistics of labelled rows. `a + b` equals the statistics of both sets of rows.

    Attributes
    ----------
    classes : (K,) sorted labels that have positive weight
    weights : (K,) summed row weights
    means : (K, D)
    within : (D, D) the within-class scatter S_W
    n_rows : the number of rows of positive weight
    precision : the machine epsilon of the coarsest input
    """

    classes: np.ndarray
    weights: np.ndarray
    means: np.ndarray = field(repr=False)
    within: np.ndarray = field(repr=False)
    n_rows: int
    precision: float

    @classmethod
    def from_data(
        cls, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "ClassStats":
        """Accumulate rows X with labels y. A weight counts as that many copies of its row."""
        matrix = as_matrix(X)
        if not dask.is_lazy(matrix):
            return accumulate(Rows(matrix), Labels.check(y, sample_weight, len(matrix)))
        if y is None:
            raise ValueError("Fitting requires y to be passed, but the target y is None.")
        stats = dask.sum_blocks(cls.from_data, matrix, y=y, sample_weight=sample_weight)
        if stats is None:
            raise ValueError("X has no rows.")
        return stats

    @cached_property
    def mean(self) -> np.ndarray:
        """(D,) the overall mean."""
        return weighted_mean(self.means, self.weights)

    def between(self, kind: str = "classic") -> np.ndarray:
        """The (D, D) between-class scatter: "classic" (eq. 3), "total" (6) or "cross" (7)."""
        scatter = linalg.gram(self.between_factor(kind).T)
        return scatter if kind == "classic" else scatter + self.within

    def between_factor(self, kind: str) -> np.ndarray:
        """G of at most D + 1 rows with `G.T @ G` = B = Σ c_k d_k d_kᵀ, the means' part."""
        check_between(kind)
        n_classes, width = self.means.shape
        c = self.weights
        if kind == "cross":
            if n_classes < 2:
                raise ValueError(f"between='cross' needs 2 classes, got {n_classes} class.")
            c = (n_classes * c + c.sum()) / (n_classes - 1)
        if n_classes <= width + 1:
            return np.sqrt(c)[:, None] * (self.means - self.mean)
        spread = accumulate(Rows(self.means), Labels.one_class(n_classes, c))
        shift = np.sqrt(c.sum()) * (spread.means - self.mean)
        return np.vstack([linalg.semidefinite_factor(spread.within), shift])

    def __add__(self, other: "ClassStats") -> "ClassStats":
        if not isinstance(other, ClassStats):
            return NotImplemented
        width = len(self.within)
        if len(other.within) != width:
            raise ValueError(
                f"Cannot add statistics of {width} features and of {len(other.within)} features."
            )
        classes = merge_classes(self.classes, other.classes)
        total = _Running.empty(len(classes), np.zeros(width))
        mine = np.searchsorted(classes, self.classes)
        total.weights[mine], total.means[mine] = self.weights, self.means
        total.within += self.within
        total.merge(np.searchsorted(classes, other.classes), other)
        _core.mirror(total.within)
        if not np.isfinite(total.within.diagonal()).all():
            raise ValueError("The values are too large: their scatter overflows. Rescale them.")
        n_rows, precision = self.n_rows + other.n_rows, max(self.precision, other.precision)
        return ClassStats(classes, total.weights, total.means, total.within, n_rows, precision)

    def __radd__(self, other: Any) -> "ClassStats":
        """Lets `sum()` start from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented


@dataclass(frozen=True)
class Labels:
    """Each row's class, as an index into `classes`, and its weight."""

    classes: np.ndarray
    codes: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def check(cls, y: Any, sample_weight: ArrayLike | None, n_rows: int) -> "Labels":
        return cls(*encode_labels(y, n_rows), check_weights(sample_weight, n_rows))

    @classmethod
    def one_class(cls, n_rows: int, weights: np.ndarray | None) -> "Labels":
        return cls(np.zeros(1, int), np.zeros(n_rows, np.int32), weights)

    def __getitem__(self, rows: threads.Block) -> "Labels":
        weights = None if self.weights is None else self.weights[rows]
        return Labels(self.classes, self.codes[rows], weights)

    def counted(self) -> np.ndarray | range:
        """The rows of positive weight."""
        return range(len(self.codes)) if self.weights is None else np.flatnonzero(self.weights)


def check_between(kind: str) -> None:
    if not (isinstance(kind, str) and kind in BETWEEN):
        raise ValueError(f"between must be one of {BETWEEN}, got {kind!r}.")


def merge_classes(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The sorted union. NumPy alone would turn the number 1 into the text '1'."""
    if not (len(a) and len(b)):
        return a if len(a) else b
    if isinstance(a[0], str) != isinstance(b[0], str):
        raise ValueError(f"Labels mix text and numbers: {a.tolist()[0]!r} and {b.tolist()[0]!r}.")
    if {a.dtype.kind, b.dtype.kind} == {"i", "u"}:  # and these into floats
        return np.array(sorted({*a.tolist(), *b.tolist()}))
    return a if np.array_equal(a, b) else np.union1d(a, b)


def weighted_mean(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Corrected once, so that a large offset costs no accuracy."""
    shares = weights / weights.sum()
    mean = linalg.dot(shares[None], rows)[0]
    blocks = threads.blocks(range(len(rows)), max(1, 2**16 // rows.shape[1]))
    return mean + sum(np.einsum("i,ij", shares[b], rows[b] - mean) for b in blocks)


@dataclass
class _Running:
    """Statistics under way: means are less `origin`, and `within` is its upper triangle."""

    origin: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    within: np.ndarray

    @classmethod
    def empty(cls, n_classes: int, origin: np.ndarray) -> "_Running":
        width = len(origin)
        means, within = np.zeros((n_classes, width)), np.zeros((width, width))
        return cls(origin, np.zeros(n_classes), means, within)

    def add(self, X: np.ndarray, labels: Labels) -> None:
        _core.accumulate(
            X, labels.codes, labels.weights, self.origin, self.weights, self.means, self.within
        )

    def merge(self, codes: np.ndarray, other: "_Running | ClassStats") -> None:
        """Each class mean of `other` joins as one heavy row. Both must have the same origin."""
        self.within += other.within
        _core.accumulate(
            other.means, codes.astype(np.int32), other.weights, np.zeros_like(self.origin),
            self.weights, self.means, self.within,
        )  # fmt: skip


def accumulate(rows: Rows, labels: Labels) -> ClassStats:
    """One threaded pass over the rows."""
    n_classes, width = len(labels.classes), rows.width
    memory.require(
        width * (1.5 * width + n_classes),
        f"The scatter of {width:,} features and {n_classes:,} classes",
        "Use fewer features.",
    )
    counted = labels.counted()
    unit = 1.0 if labels.weights is None else 2.0 ** np.frexp(labels.weights.max())[1]
    scaled = labels if labels.weights is None else replace(labels, weights=labels.weights / unit)
    total = _run(rows, scaled, _origin(rows, counted))
    means, within = total.means, total.within
    means += total.origin

    if fault := _range_fault(means, within.diagonal(), rows):
        if rows.dtype == np.float64:
            raise fault
        wider = accumulate(Rows(rows.X, np.float64), labels)
        return replace(wider, precision=float(np.finfo(rows.dtype).eps))

    _core.mirror(within)
    if unit != 1:
        within *= unit
    kept = slice(None) if total.weights.all() else total.weights > 0
    return ClassStats(
        labels.classes[kept], unit * total.weights[kept], means[kept], within,
        len(counted), float(np.finfo(rows.dtype).eps),
    )  # fmt: skip


def _origin(rows: Rows, counted: np.ndarray | range) -> np.ndarray:
    """A point amid the data, the median of three rows: running means stay small around it."""
    if len(counted) == 0:
        return np.zeros(rows.width)
    a, b, c = rows[np.array([counted[0], counted[len(counted) // 2], counted[-1]])]
    median = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return np.where(np.isfinite(median), median, 0).astype(np.float64)


def _run(rows: Rows, labels: Labels, origin: np.ndarray) -> _Running:
    n_classes, width = len(labels.classes), rows.width
    parts = rows.parts(width // 2)
    if len(rows) < 2 * width * len(parts):  # a scatter for each thread would outweigh the data
        parts = threads.split(len(rows), 1)
    total = _Running.empty(n_classes, origin)
    # With many classes each thread takes whole classes, and all share one table of means.
    shared = len(parts) > 1 and n_classes > max(width, 2**20 // width)
    if shared:
        parts = _split_by_class(labels.codes, len(parts))
        others = [replace(total, within=np.zeros((width, width))) for _ in parts[1:]]
    else:
        others = [_Running.empty(n_classes, origin) for _ in parts[1:]]
    running = [total, *others]
    threads.run(
        lambda part, block: running[part].add(rows[block], labels[block]),
        parts,
        rows.block_size(width // 2, copies=shared),
    )
    for other in others:
        if shared:
            total.within += other.within
        else:
            with threads.limit(1):  # too small to be worth waking BLAS's threads
                total.merge(np.arange(n_classes), other)
    return total


def _split_by_class(codes: np.ndarray, n_parts: int) -> list[threads.Part]:
    counts = np.bincount(codes)
    owners = ((np.cumsum(counts) - counts / 2) * (n_parts / len(codes))).astype(np.uint8)[codes]
    return [np.flatnonzero(owners == part) for part in range(n_parts)]


def _range_fault(means: np.ndarray, scatter: np.ndarray, rows: Rows) -> ValueError | None:
    """The error to raise if X is not finite, or its squares overflowed or underflowed."""
    size = np.maximum(means.max(axis=0), -means.min(axis=0))
    if not (np.isfinite(scatter).all() and size.max() < 1e150):
        return not_finite(rows.X)
    smallest = float(np.finfo(rows.dtype).tiny) ** 0.75
    vanished = (scatter < smallest) & (size > 0) & (size < smallest**0.4)
    if vanished.any():
        return ValueError(
            f"The values in column {vanished.argmax()} of X are too small: "
            "their squares underflow. Rescale them."
        )
    return None
