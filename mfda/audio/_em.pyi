import numpy as np

def expect(
    frames: np.ndarray,
    centre: np.ndarray,
    factor: np.ndarray,
    coefficients: np.ndarray,
    sums: np.ndarray,
    likelihoods: np.ndarray | None,
) -> None: ...
