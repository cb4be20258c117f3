"""Simulated microphones: clean speech convolved with impulse responses."""

import numpy as np
from scipy.signal import oaconvolve


def through_microphone(wave: np.ndarray, impulse_response: np.ndarray) -> np.ndarray:
    """`wave` as a microphone with this response, at the same sample rate, would record it.

    The result keeps the wave's length, timing and power, so that only the colouring of the sound
    tells one microphone from another.
    """
    delay = int(np.argmax(np.abs(impulse_response)))
    heard = oaconvolve(wave, impulse_response)[delay : delay + len(wave)]
    before, after = (np.square(x, dtype=np.float64).sum() for x in (wave, heard))
    return (heard * (float(np.sqrt(before / after)) if after else 1.0)).astype(np.float32)
