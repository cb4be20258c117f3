from collections.abc import Callable

import numpy as np

def best_subset(
    gains: np.ndarray,
    losses: np.ndarray,
    whole: float,
    support: np.ndarray,
    score: float,
    report: Callable[[float], None],
) -> np.ndarray: ...
