"""How a method and its settings become a model, for evaluation and for `mfda fit` alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import mfda
from mfda.studies.methods import DEFAULT_WIDTH, Method


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The parameters of scaling, projection and SVM."""

    n_components: int | None = None
    """An upper limit: a method that has fewer directions keeps those it has."""
    standardize: bool = True
    C: float = 1.0
    model_params: Mapping[str, Any] = field(default_factory=dict)
    """For both `LinearFDA` and `KernelFDA`."""
    kernel_params: Mapping[str, Any] = field(default_factory=dict)

    def projection(
        self, method: Method, n_rows: int, n_features: int, n_classes: int
    ) -> "mfda.LinearFDA | mfda.KernelFDA":
        """An unfitted model for training data of this size."""
        available = n_classes - 1 if method.between == "classic" else n_rows - 1
        if not method.uses_kernel:
            available = min(available, n_features)
        width = min(available, self.n_components or max(DEFAULT_WIDTH, n_classes))
        params = {"between": method.between, **self.model_params}
        if method.uses_kernel:
            return mfda.KernelFDA(width, **params, **self.kernel_params)
        return mfda.LinearFDA(width, **params)
