"""Models as records: trees of JSON values and arrays, each with a `kind`.

A record's fields are the format. They are spelt out by a codec for each kind, and so stay the same
when the classes' insides change.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from importlib import import_module
from typing import Any

import numpy as np

from mfda.io.models import parameters
from mfda.io.models.archive import ModelFileError

Record = dict[str, Any]

# Which module's CODECS holds each kind; imported on demand.
HOMES = {
    "discriminants": ("ClassStats", "LinearFDA", "KernelFDA"),
    "searches": ("LinearFDACV", "KernelFDACV"),
    "selection": ("BestIndividualSelector", "SequentialSelector", "ExhaustiveSelector"),
    "pipelines": ("Pipeline", "StandardScaler", "SVC", "StoredSVC"),
    "audio": ("FrameFeatures", "SegmentFeatures", "UBM", "Supervector"),
}


class Detail(IntEnum):
    """How much of a model goes into its record. Fingerprints leave the parameters out."""

    COORDINATES = 0  # the fingerprint of PROJECTION
    PROJECTION = 1
    RULE = 2  # the fingerprint of ALL
    ALL = 3


class Fields:
    """Checked access to a record. Axes with the same name must have the same length."""

    def __init__(self, record: Record, sizes: dict[str, int] | None = None) -> None:
        self.record, self.sizes = record, {} if sizes is None else sizes

    def has(self, name: str) -> bool:
        return self.record.get(name) is not None

    def group(self, name: str) -> "Fields":
        return Fields(self.record[name], self.sizes)

    def array(
        self, name: str, *axes: str, dtype: type | None = np.float64, low: float = -np.inf
    ) -> np.ndarray:
        """An array of finite values from `low` up; with `dtype=None`, of any values."""
        array = parameters.restore(self.record[name])
        if not isinstance(array, np.ndarray) or array.ndim != len(axes) or array.size == 0:
            raise ValueError(f"{name} is not an array with {len(axes)} axes")
        for axis, length in zip(axes, array.shape, strict=True):
            self.agree(axis, length, name)
        if dtype and not (array.dtype == dtype and low <= array.min() and _bounded(array)):
            raise ValueError(f"{name} has values of the wrong type or range")
        return array

    def number(self, name: str, low: float = 0, kind: type = float) -> Any:
        value = self.record[name]
        if type(value) not in (kind, int) or not low <= value < np.inf:
            raise ValueError(f"{name} is {value!r}")
        return kind(value)

    def labels(self, name: str, axis: str) -> np.ndarray:
        labels = self.array(name, axis, dtype=None)
        if not (labels[:-1] < labels[1:]).all():
            raise ValueError(f"{name} are not sorted and distinct")
        return labels

    def model(self, name: str, *kinds: str) -> Any:
        if kinds and self.record[name]["kind"] not in kinds:
            raise ValueError(f"{name} is of the wrong kind")
        return restore(self.record[name])

    def agree(self, axis: str, length: int, name: str) -> None:
        if self.sizes.setdefault(axis, length) != length:
            raise ValueError(f"{name} has {length} {axis}, not {self.sizes[axis]}")


def _bounded(array: np.ndarray) -> bool:
    return bool(-np.inf < array.min() <= array.max() < np.inf)


@dataclass(frozen=True)
class Codec:
    """`restore` is given an unfitted `cls` with the stored parameters, if that is an estimator."""

    cls: type
    store: Callable[[Any, Detail], Record]
    restore: Callable[[Any, Fields], Any]


def store(model: Any, detail: Detail) -> Record:
    kind = type(model).__name__
    codec = _codec(kind)
    if codec is None or type(model) is not codec.cls:
        raise ValueError(
            f"Cannot save a {kind}. A model file holds mfda's estimators, ClassStats, and "
            "Pipelines of them with StandardScaler and a linear SVC."
        )
    record = {"kind": kind, **codec.store(model, detail)}
    if hasattr(model, "get_params") and kind != "Pipeline":
        if detail in (Detail.PROJECTION, Detail.ALL):
            record["parameters"] = parameters.store_all(model)
            record["output"] = getattr(model, "_sklearn_output_config", {}).get("transform")
        record["n_features"] = getattr(model, "n_features_in_", None)
        record["feature_names"] = parameters.store(getattr(model, "feature_names_in_", None))
    return record


def restore(record: Record) -> Any:
    codec, fields = _codec(record["kind"]), Fields(record)
    if codec is None:
        raise ModelFileError(
            f"this mfda does not know models of kind {record['kind']!r}; upgrade it"
        )
    if "parameters" not in record:
        return codec.restore(None, fields)
    model = codec.cls(**parameters.restore_all(record["parameters"]))
    if fields.has("n_features"):
        model.n_features_in_ = fields.sizes["features"] = fields.number("n_features", 1, int)
    if fields.has("feature_names"):
        model.feature_names_in_ = fields.array("feature_names", "features", dtype=None)
    if fields.has("output"):
        model.set_output(transform=record["output"])
    return codec.restore(model, fields)


def _codec(kind: str) -> Codec | None:
    for home, kinds in HOMES.items():
        if kind in kinds:
            return import_module(f"mfda.io.models.{home}").CODECS[kind]
    return None
