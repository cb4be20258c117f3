import numpy as np

LEAF: int

def count_hits(
    rows: np.ndarray,
    base: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    candidates: np.ndarray,
    removing: bool,
    codes: np.ndarray,
    n_classes: int,
    copies: np.ndarray,
    k: int,
    queries: np.ndarray,
    splits: np.ndarray,
    hits: np.ndarray,
) -> None: ...
