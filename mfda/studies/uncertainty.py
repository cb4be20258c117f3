"""How much accuracies owe to who was tested: a bootstrap over groups, such as speakers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

N_RESAMPLES = 2000
MIN_GROUPS = 5
"""Fewer groups have too few distinct resamples to give an interval."""


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN with fewer than `MIN_GROUPS` groups."""

    value: float
    low: float
    high: float

    def in_points(self, sign: str = "") -> str:
        """Such as '95.1 (93.0 to 96.8)'. A `sign` of '+' marks a difference."""
        value, low, high = (f"{100 * x:{sign}z.1f}" for x in self)
        return value if np.isnan(self.low) else f"{value} ({low} to {high})"


def describe_intervals(n_groups: int, units: str) -> str:
    """For a report: how the intervals were made, or why there are none."""
    if n_groups < MIN_GROUPS:
        return (
            f"There are no intervals, so every verdict is “not shown”: resampling needs at least "
            f"{MIN_GROUPS} {units}, and this study has {n_groups}."
        )
    return (
        f"Brackets and bands are 95% intervals, from resampling the {n_groups:,} {units}, widened "
        "by Student's t to allow for their number."
    )


class Bootstrap:
    """`correct` is trials x test rows. Trials share the resamples, so differences are paired."""

    def __init__(self, correct: np.ndarray, groups: np.ndarray, seed: int = 0) -> None:
        _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        self.n_groups = n = len(sizes)
        hits = np.array([np.bincount(codes, trial) for trial in correct])
        draws = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), N_RESAMPLES)
        self._observed = correct.mean(axis=1)
        self._resampled = hits @ draws.T / (draws @ sizes)

    def estimate(self, statistic: Callable[[np.ndarray], np.ndarray]) -> Estimate:
        """`statistic` reduces accuracies over their first axis, which runs over the trials."""
        value, n = float(statistic(self._observed)), self.n_groups
        if n < MIN_GROUPS:
            return Estimate(value, np.nan, np.nan)
        # Percentiles alone are too narrow for few groups: they stand for a normal quantile, not
        # Student's, and for a variance with divisor n, not n - 1.
        widening = stdtrit(n - 1, 0.975) / ndtri(0.975) * np.sqrt(n / (n - 1))
        percentiles = np.quantile(statistic(self._resampled), [0.025, 0.975])
        low, high = value + widening * (percentiles - value)
        return Estimate(value, float(low), float(high))

    def accuracy(self, trial: int) -> Estimate:
        estimate = self.estimate(lambda accuracies: accuracies[trial])
        return Estimate(*np.clip(estimate, 0, 1).tolist())
