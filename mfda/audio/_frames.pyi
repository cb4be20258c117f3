import numpy as np

def peak(wave: np.ndarray) -> float: ...
def cut(
    wave: np.ndarray,
    step: int,
    gains: np.ndarray,
    preemphasis: float,
    window: np.ndarray,
    frames: np.ndarray,
    energies: np.ndarray,
) -> None: ...
def cepstra(
    spectra: np.ndarray,
    filters: np.ndarray,
    spans: np.ndarray,
    floor: float,
    dct: np.ndarray,
    out: np.ndarray,
) -> None: ...
