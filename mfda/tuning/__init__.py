"""Cross-validated searches that cost about as much as a few fits."""

from mfda.tuning.estimators import KernelFDACV, LinearFDACV

__all__ = ["KernelFDACV", "LinearFDACV"]
