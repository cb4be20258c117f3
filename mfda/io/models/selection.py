"""The records of the feature selectors."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mfda.io.models.records import Codec, Detail, Fields, Record
from mfda.selection import BestIndividualSelector, ExhaustiveSelector, SequentialSelector


def _store(selector: Any, detail: Detail) -> Record:
    check_is_fitted(selector)
    record: Record = {"support": selector.support_}
    if detail in (Detail.PROJECTION, Detail.ALL):
        for name in ("score", "feature_scores"):
            record[name] = getattr(selector, f"{name}_", None)
        if len(selector.order_):
            record["steps"] = {
                "order": selector.order_.astype(np.int64),
                "scores": selector.scores_,
                "added": getattr(selector, "added_", None),
            }
    return record


def _restore(selector: Any, fields: Fields) -> Any:
    selector._check_parameters()
    fields.agree("features", selector.n_features_in_, "the model")
    selector.support_ = fields.array("support", "features", dtype=np.bool_)
    selector.order_, selector.scores_ = np.zeros(0, np.intp), np.zeros(0)
    if steps := fields.has("steps") and fields.group("steps"):
        selector.order_ = steps.array("order", "steps", dtype=np.int64, low=0)
        selector.scores_ = steps.array("scores", "steps")
        if selector.order_.max() >= selector.n_features_in_:
            raise ValueError("order names a column that is not there")
    if isinstance(selector, BestIndividualSelector):
        selector.feature_scores_ = fields.array("feature_scores", "features")
    else:
        selector.score_ = fields.number("score", low=-np.inf)
    if isinstance(selector, SequentialSelector):
        selector.added_ = (
            steps.array("added", "steps", dtype=np.bool_) if steps else np.zeros(0, bool)
        )
    return selector


CODECS = {
    kind.__name__: Codec(kind, _store, _restore)
    for kind in (BestIndividualSelector, SequentialSelector, ExhaustiveSelector)
}
