"""How much accuracies owe to who was tested: a bootstrap over groups, such as speakers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

N_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN if one group is all there is."""

    value: float
    low: float
    high: float

    def in_points(self, sign: str = "") -> str:
        """Such as '95.1 (93.0 to 96.8)'. A `sign` of '+' marks a difference."""
        value, low, high = (f"{100 * x:{sign}z.1f}" for x in self)
        return value if np.isnan(self.low) else f"{value} ({low} to {high})"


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
        low, high = np.quantile(statistic(self._resampled), [0.025, 0.975])
        if self.n_groups < 2:
            low = high = np.nan
        return Estimate(float(statistic(self._observed)), float(low), float(high))

    def accuracy(self, trial: int) -> Estimate:
        return self.estimate(lambda accuracies: accuracies[trial])
