"""Rows as the readers give them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Rows:
    """Some or all rows of a file."""

    X: np.ndarray
    """The features. A table's are finite, and float32 if it stores them all so, else float64."""
    labels: np.ndarray | None
    groups: np.ndarray | None
    kept: pa.Table
    numbers: np.ndarray
    """Each row's number in its file."""
    path: Path | None = None
    feature_names: Sequence[str] = ()
    """A name for each column of X; a list column `v` gives v[0], v[1] and so on."""

    @classmethod
    def concatenate(cls, parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        labels = [part.labels for part in parts if part.labels is not None]
        groups = [part.groups for part in parts if part.groups is not None]
        return cls(
            np.concatenate([part.X for part in parts]),
            np.concatenate(labels) if labels else None,
            np.concatenate(groups) if groups else None,
            pa.concat_tables([part.kept for part in parts]),
            np.concatenate([part.numbers for part in parts]),
            feature_names=parts[0].feature_names,
        )


@contextmanager
def naming_bad_values(*parts: Rows) -> Iterator[None]:
    """If work on these rows fails, blame their first NaN or infinity, by its place in its file.

    The estimators notice such values as they go, which spares a mapped file a pass to check it.
    """
    try:
        yield
    except ValueError:
        for rows in parts:
            if not (finite := np.isfinite(rows.X)).all():
                row, column = np.unravel_index(finite.argmin(), finite.shape)
                raise ValueError(
                    f"{rows.path}, row {rows.numbers[row]}, column {column + 1} (counting from 1): "
                    f"{rows.X[row, column]} is not a finite number"
                ) from None
        raise
