import numpy as np

CHOICES: int
REACH: int
STEPS: int

def to_power(spectra: np.ndarray, weights: np.ndarray) -> None: ...
def find_choices(
    correlations: np.ndarray,
    taper: np.ndarray,
    sinc: np.ndarray,
    shortest: float,
    longest: float,
    least: float,
    octave_cost: float,
    out: np.ndarray,
) -> None: ...
def best_path(choices: np.ndarray, jump_cost: float, switch_cost: float) -> np.ndarray: ...
