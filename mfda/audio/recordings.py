"""Lists of recordings: paths, waves and (wave, rate) pairs, worked through on threads."""

from collections.abc import Callable
from numbers import Real
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from mfda.audio.checks import as_list
from mfda.audio.files import read
from mfda.audio.waves import AudioError, as_wave, named, resample
from mfda.engines import threads

Result = TypeVar("Result")


def map_recordings(
    analyse: Callable[[np.ndarray, float], Result], X: Any, sample_rate: int
) -> list[Result]:
    """`analyse(wave, peak)` of each recording at `sample_rate`. A thread holds one at a time."""
    recordings = as_list(X, "paths, waves or (wave, rate) pairs")

    def one(number: int) -> Result:
        recording, name = recordings[number], f"Recording {number}"
        if isinstance(recording, str | PathLike):
            recording, name = read(recording, sample_rate), str(recording)
        with named(name):
            return analyse(*_at_rate(recording, sample_rate))

    return map_numbers(one, len(recordings), threads.available())


def map_numbers(function: Callable[[int], Result], count: int, n_threads: int) -> list[Result]:
    """`[function(i) for i in range(count)]`. A thread that is free takes the next number."""
    results: list[Any] = [None] * count
    numbers = iter(range(count))

    def work(_: int, __: slice) -> None:
        if (number := next(numbers, None)) is not None:
            results[number] = function(number)

    threads.run(work, [range(count)] * min(count, n_threads), 1)
    return results


def _at_rate(recording: Any, sample_rate: int) -> tuple[np.ndarray, float]:
    if not isinstance(recording, tuple | list) or len(recording) != 2:
        return as_wave(recording)
    samples, rate = recording
    if not (isinstance(rate, Real) and 1 <= float(rate) < np.inf):
        raise AudioError("the second of a (wave, rate) pair must be a sample rate in hertz.")
    wave, peak = as_wave(samples)
    return (
        (wave, peak) if rate == sample_rate else as_wave(resample(wave, float(rate), sample_rate))
    )
