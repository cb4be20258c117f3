import numpy as np

def accumulate(
    X: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None,
    origin: np.ndarray,
    class_weights: np.ndarray,
    means: np.ndarray,
    within: np.ndarray,
) -> None: ...
def mirror(matrix: np.ndarray) -> None: ...
def project(X: np.ndarray, centre: np.ndarray, directions: np.ndarray, out: np.ndarray) -> bool: ...
def gaussian(
    products: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray, gamma: float
) -> None: ...
def polynomial(products: np.ndarray, gamma: float, coef0: float, degree: int) -> None: ...
