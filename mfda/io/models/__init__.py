"""Model files: arrays and a JSON header, never pickle. docs/model-files.md gives the format."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mfda.io.models import archive, records
from mfda.io.models.archive import ModelFileError
from mfda.io.models.records import Detail

__all__ = ["ModelFileError", "describe", "fingerprint", "load", "save"]


def save(model: Any, path: str | PathLike[str], *, projection_only: bool = False) -> None:
    """Write a fitted mfda estimator, ClassStats, or Pipeline of them; whole or not at all.

    `projection_only` keeps what `transform` needs, which does not grow with the classes.
    """
    record = records.store(model, Detail.PROJECTION if projection_only else Detail.ALL)
    records.restore(record)  # what would not load must not replace an earlier file
    archive.write(Path(path), record)


def load(path: str | PathLike[str]) -> Any:
    """Read what `save` wrote. Anything else raises ModelFileError; no code in it is run."""
    with archive.blamed(Path(path)):
        return records.restore(archive.read(Path(path)))


def fingerprint(model: Any, *, classifier: bool = False) -> str:
    """A digest of all that fixes the model's coordinates; with `classifier`, its predictions too.

    Saving and loading keep it, also for a projection-only file.
    """
    return archive.digest(records.store(model, Detail.RULE if classifier else Detail.COORDINATES))


def describe(path: str | PathLike[str]) -> dict[str, Any]:
    """A summary of a model file, in values that JSON can hold."""
    model = load(path)
    steps = [step for _, step in model.steps] if hasattr(model, "steps") else [model]
    return {
        "kind": type(model).__name__,
        "bytes": Path(path).stat().st_size,
        "fingerprint": fingerprint(model),
        "steps": [_describe_step(step) for step in steps if hasattr(step, "__dict__")],
    }


def _describe_step(step: Any) -> dict[str, Any]:
    summary: dict[str, Any] = {"kind": type(step).__name__}
    if hasattr(step, "get_params"):
        summary["parameters"] = {k: _plain(v) for k, v in step.get_params(deep=False).items()}
    else:
        summary |= {"n_features_in": len(step.within), "n_rows": step.n_rows}
    for name in (
        "n_features_in_", "feature_names_in_", "classes_", "classes", "shrinkage_", "gamma_",
        "eigenvalues_", "best_params_",
    ):  # fmt: skip
        try:
            summary[name.rstrip("_")] = _plain(getattr(step, name))
        except (AttributeError, ValueError):  # not of this kind, left out, or not yet solvable
            continue
    if "eigenvalues" in summary:
        summary["n_components"] = len(summary["eigenvalues"])
    return summary


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)
