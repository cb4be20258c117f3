from enum import IntEnum

import numpy as np

class Kind(IntEnum):
    LPC = 0
    PARCOR = 1
    LPCC = 2

def coefficients(
    frames: np.ndarray, order: int, kind: Kind, noise: float, out: np.ndarray
) -> None: ...
