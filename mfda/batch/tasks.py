"""What `transform` and `predict` do to a batch of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import mfda
from mfda.batch.layout import Layout
from mfda.batch.progress import Progress, read_shards, silent
from mfda.io import Table
from mfda.io.models import fingerprint
from mfda.io.results import Result
from mfda.io.rows import naming_bad_values
from mfda.io.shards import Shard


@dataclass(frozen=True)
class SavedModel:
    """A model file taken apart: earlier steps, the last projection, and what follows it."""

    path: Path
    fingerprint: str
    identity: str
    """The fingerprint, extended to the classifier if that is to be used."""
    frame_features: Any
    """The first step of a model of recordings, which turns paths into frames; else None."""
    width: int
    feature_names: list[str]
    before: list[Any]
    projection: Any
    after: list[Any]

    @classmethod
    def load(cls, path: Path, *, classifier: bool) -> "SavedModel":
        model = mfda.load(path)
        steps = [step for _, step in getattr(model, "steps", [("", model)]) if hasattr(step, "fit")]
        places = [place for place, step in enumerate(steps) if hasattr(step, "predict_details")]
        if not places:
            raise ValueError(f"{path} holds a {type(model).__name__} with no fitted projection")
        if classifier and not hasattr(steps[places[-1]], "classes_"):
            raise ValueError(f"{path} is a projection-only file: it can transform, not predict")
        digests = fingerprint(model), fingerprint(model, classifier=classifier)
        names = list(getattr(steps[0], "feature_names_in_", ()))
        for step in steps:  # The layout matches the names, and the steps then see bare arrays.
            vars(step).pop("feature_names_in_", None)
        takes_audio = type(steps[0]).__module__.startswith("mfda.audio")
        last, width = places[-1], 0 if takes_audio else steps[0].n_features_in_
        first, before = (steps[0], steps[1:last]) if takes_audio else (None, steps[:last])
        return cls(path, *digests, first, width, names, before, steps[last], steps[last + 1 :])

    @property
    def metadata(self) -> dict[str, str]:
        return {"mfda.fingerprint": self.fingerprint}

    def transform(self, X: np.ndarray) -> np.ndarray:
        """The output of the last step that is not a classifier."""
        return _through([*self.before, self.projection, *self.after], X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Records of the class, its score, and the distance to the nearest class mean."""
        X = _through(self.before, X)
        labels, score, distance = self.projection.predict_details(X)
        classes = self.projection.classes_
        if self.after and hasattr(svm := self.after[-1], "decision_function"):
            Z = _through([self.projection, *self.after], X)
            labels, classes, scores = svm.predict(Z), svm.classes_, svm.decision_function(Z)
            chosen = np.arange(len(Z)), np.searchsorted(classes, labels)
            score = np.abs(scores) if scores.ndim == 1 else scores[chosen]
        label_type = classes.astype(str).dtype if classes.dtype == object else classes.dtype
        fields = [("predicted", label_type), ("score", float), ("distance", float)]
        return np.rec.fromarrays([labels, score, distance], dtype=fields).view(np.ndarray)


def _through(steps: list[Any], X: np.ndarray) -> np.ndarray:
    for step in steps:
        if hasattr(step, "transform"):
            X = step.transform(X)
    return X


@dataclass(frozen=True)
class Task:
    """A model's `method`, "transform" or "predict", on shards of one layout."""

    model: SavedModel
    method: str
    layout: Layout

    def results(self, shard: Shard, progress: Progress = silent) -> Iterator[Result]:
        """The shard's results in order. A shard with no rows gives one empty result."""
        compute = getattr(self.model, self.method)
        is_empty = True
        for rows in read_shards([shard], self.layout, progress):
            with naming_bad_values(rows):
                values = compute(rows.X)
            is_empty = False
            yield Result(shard.path, rows.kept, values)
        if is_empty:
            source, keep = shard.open(), self.layout.columns.keep
            kept = source.no_rows(keep) if isinstance(source, Table) else pa.table({})
            yield Result(shard.path, kept, compute(np.zeros((1, self.model.width)))[:0])
