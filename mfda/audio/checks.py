"""Checks on parameters, and on lists of frames."""

from collections.abc import Iterable
from math import inf
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np
from scipy.sparse import issparse


def require_integer(name: str, value: Any, low: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < low:
        raise ValueError(f"{name} must be an integer of at least {low}, got {value!r}.")


def require_number(name: str, value: Any, low: float = 0, high: float = inf) -> None:
    if not isinstance(value, Real) or isinstance(value, bool) or not low <= float(value) <= high:
        span = f"of at least {low:g}" if high == inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be a number {span}, got {value!r}.")
    if value == inf:
        raise ValueError(f"{name} must be finite.")


def as_list(X: Any, items: str) -> list[Any]:
    """The items of a list, an array, a Series or a table of one column."""
    if isinstance(X, str | bytes | PathLike) or not isinstance(X, Iterable):
        raise ValueError(f"X must be a list of {items}. For one recording, pass [X].")
    if hasattr(X, "columns"):
        X = np.asarray(X)
    if isinstance(X, np.ndarray) and X.shape[1:] == (1,) and X.dtype.kind in "OUT":
        X = X[:, 0]
    if not (found := list(X)):
        raise ValueError(f"X is empty: it must be a list of {items}.")
    return found


def as_frames(frames: Any, name: str, width: int | None = None) -> np.ndarray:
    """A C-ordered float32 or float64 matrix. Its values are not looked at."""
    if issparse(frames):
        raise ValueError(f"{name} is sparse, and frames must be dense.")
    array = np.asarray(frames)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "fiub":
        raise ValueError(
            f"{name} must be frames x coefficients, as FrameFeatures gives for each recording, "
            f"but has shape {array.shape} and type {array.dtype}."
        )
    if width not in (None, array.shape[1]):
        raise ValueError(f"{name} has {array.shape[1]} coefficients, but {width} are expected.")
    return np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)


def as_recordings(X: Any, width: int | None = None) -> list[np.ndarray]:
    """Each recording's frames, all of one width."""
    recordings = as_list(X, "frame arrays")
    for number, frames in enumerate(recordings):
        recordings[number] = as_frames(frames, f"Recording {number}", width)
        width = recordings[number].shape[1]
    return recordings


def bad_frames(recordings: list[np.ndarray]) -> ValueError:
    """The error for a computation on these frames that gave NaN or infinity."""
    for number, frames in enumerate(recordings):
        if not (finite := np.isfinite(frames).all(axis=1)).all():
            name = f"Recording {number}" if len(recordings) > 1 else "X"
            return ValueError(
                f"{name} holds NaN or infinity at frame {finite.argmin()} (counting from 0)."
            )
    return ValueError("The frames' values are too large: the result overflows. Rescale them.")
