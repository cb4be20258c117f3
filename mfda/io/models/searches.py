"""The records of LinearFDACV and KernelFDACV."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from mfda.io.models import parameters, records
from mfda.io.models.records import Codec, Detail, Fields, Record
from mfda.tuning import KernelFDACV, LinearFDACV


def _store(search: Any, detail: Detail) -> Record:
    check_is_fitted(search)
    record: Record = {"best": records.store(search.best_estimator_, detail)}
    if detail >= Detail.RULE and search.classifier_ is not None:
        record["classifier"] = records.store(search.classifier_, detail)
    if detail in (Detail.PROJECTION, Detail.ALL):
        record["results"] = parameters.store(search.cv_results_)
        record |= {"best_index": search.best_index_, "n_splits": search.n_splits_}
    return record


def _restore(search: Any, fields: Fields) -> Any:
    search.best_estimator_ = fields.model("best", search._searched.__name__)
    search.classifier_ = fields.model("classifier") if fields.has("classifier") else None
    search.cv_results_ = results = parameters.restore(fields.record["results"])
    search.best_index_ = best = fields.number("best_index", kind=int)
    search.best_params_ = results["params"][best]
    search.best_score_ = float(results["mean_test_score"][best])
    search.n_splits_ = fields.number("n_splits", kind=int)
    for name in ("n_features_in_", "feature_names_in_"):  # they are the best estimator's
        vars(search).pop(name, None)
    return search


CODECS = {kind.__name__: Codec(kind, _store, _restore) for kind in (LinearFDACV, KernelFDACV)}
