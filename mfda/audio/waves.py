"""Samples in memory: checking them and changing their rate."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from mfda.audio import _frames

FULL_SCALE = 32768  # of 16-bit samples, the unit that Kaldi works in
LOUDEST = 1e10  # the power spectrum of larger samples overflows float32


class AudioError(ValueError):
    """A recording cannot be used. The message names it and says why."""


@contextmanager
def named(name: object) -> Iterator[None]:
    """Put the recording's name before the cause of an AudioError."""
    try:
        yield
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from None


def as_wave(samples: ArrayLike) -> tuple[np.ndarray, float]:
    """Finite mono float32 samples, and their largest magnitude. Integers count as 16-bit."""
    wave = np.asarray(samples)
    if wave.ndim != 1 or wave.dtype.kind not in "fiu":
        raise AudioError(
            f"a wave must be one axis of real samples, but this has shape {wave.shape} and type "
            f"{wave.dtype}. Average any channels, and put a single recording in a list."
        )
    if wave.size == 0:
        raise AudioError("the recording is empty.")
    if wave.dtype.kind != "f":
        wave = np.divide(wave, FULL_SCALE, dtype=np.float32)
    with np.errstate(over="ignore"):
        wave = np.require(wave, np.float32, ["C", "ALIGNED"])
    peak = _frames.peak(wave)
    if not peak <= LOUDEST:
        first = np.argmin(np.abs(wave) <= LOUDEST)
        what = "NaN" if np.isnan(wave[first]) else f"{wave[first]:g}, far outside -1 to 1"
        raise AudioError(f"sample {first} is {what}.")
    return wave, peak


def resample(wave: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    if rate == new_rate:
        return wave
    import soxr

    return soxr.resample(wave, rate, new_rate)
