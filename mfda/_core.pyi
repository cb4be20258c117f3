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
def top_class(
    Z: np.ndarray,
    centroids: np.ndarray,
    offsets: np.ndarray,
    other_offsets: np.ndarray | None,
    index: np.ndarray,
    probability: np.ndarray,
    other_index: np.ndarray,
) -> None: ...
def softmax(scores: np.ndarray, logarithm: bool, out: np.ndarray) -> None: ...
def gaussian(
    products: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray, gamma: float
) -> None: ...
def polynomial(products: np.ndarray, gamma: float, coef0: float, degree: int) -> None: ...
def factorize(keys: np.ndarray, codes: np.ndarray) -> np.ndarray: ...
