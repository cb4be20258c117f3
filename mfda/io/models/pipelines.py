"""The records of scikit-learn's Pipeline, StandardScaler and linear SVC."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from mfda.io.models import parameters, records
from mfda.io.models.records import Codec, Detail, Fields, Record
from mfda.io.models.svm import StoredSVC


def _store_pipeline(pipeline: Pipeline, detail: Detail) -> Record:
    steps = pipeline.steps
    if detail <= Detail.PROJECTION and isinstance(steps[-1][1], SVC) and len(steps) > 1:
        steps = steps[:-1]
    return {
        "steps": [
            [name, None if step in (None, "passthrough") else records.store(step, detail)]
            for name, step in steps
        ]
    }


def _restore_pipeline(_: None, fields: Fields) -> Pipeline:
    steps = [
        (str(name), "passthrough" if step is None else records.restore(step))
        for name, step in fields.record["steps"]
    ]
    if not steps or not all(step == "passthrough" or hasattr(step, "fit") for _, step in steps):
        raise ValueError("the pipeline's steps are not estimators")
    return Pipeline(steps)


def _store_scaler(scaler: StandardScaler, detail: Detail) -> Record:
    check_is_fitted(scaler)
    record = {"mean": scaler.mean_ if scaler.with_mean else None, "scale": scaler.scale_}
    if detail in (Detail.PROJECTION, Detail.ALL):
        n_rows = np.broadcast_to(scaler.n_samples_seen_, scaler.n_features_in_)
        record |= {"mean": scaler.mean_, "variance": scaler.var_, "n_rows": n_rows}
    return {name: a if a is None else np.asarray(a, np.float64) for name, a in record.items()}


def _restore_scaler(scaler: StandardScaler, fields: Fields) -> StandardScaler:
    def column(name: str, needed: bool) -> np.ndarray | None:
        return fields.array(name, "features") if needed or fields.has(name) else None

    scaler.mean_, scaler.var_ = column("mean", scaler.with_mean), column("variance", False)
    scaler.scale_ = column("scale", scaler.with_std)
    n_rows = fields.array("n_rows", "features", low=0)
    scaler.n_samples_seen_ = n_rows[0] if np.ptp(n_rows) == 0 else n_rows
    return scaler


def _store_svm(svm: SVC, _: Detail) -> Record:
    check_is_fitted(svm)
    if svm.kernel != "linear" or getattr(svm, "probability", False) is True:
        raise ValueError(
            "Cannot save this SVC: only kernel='linear' without probability is stored."
        )
    coef = svm.coef_.toarray() if scipy.sparse.issparse(svm.coef_) else svm.coef_
    classes = parameters.store(svm.classes_)
    return {"kind": "SVC", "classes": classes, "coef": coef, "intercept": svm.intercept_}


def _restore_svm(svm: Any, fields: Fields) -> StoredSVC:
    stored = StoredSVC(**svm.get_params())
    stored.__dict__.update(vars(svm))
    stored.classes_ = classes = fields.labels("classes", "classes")
    fields.agree("pairs", len(classes) * (len(classes) - 1) // 2, "classes")
    stored._planes = fields.array("coef", "pairs", "features")
    stored.intercept_ = fields.array("intercept", "pairs")
    return stored


CODECS = {
    "Pipeline": Codec(Pipeline, _store_pipeline, _restore_pipeline),
    "StandardScaler": Codec(StandardScaler, _store_scaler, _restore_scaler),
    "SVC": Codec(SVC, _store_svm, _restore_svm),
    "StoredSVC": Codec(StoredSVC, _store_svm, _restore_svm),
}
