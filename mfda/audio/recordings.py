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
SHORT, GROUP = 50_000, 16  # samples in a short recording, and how many are finished together


def map_recordings(
    analyse: Callable[[np.ndarray, float], Any],
    X: Any,
    sample_rate: int,
    finish: Callable[[list[Any]], list[Any]] = list,
) -> list[Any]:
    """`analyse(wave, peak)` of each recording at `sample_rate`, and then `finish` of those results.

    Short recordings are finished a few at a time, so that threads spend less of it waiting for the
    GIL. A thread holds a long one alone.
    """
    recordings, n_threads = as_list(X, "paths, waves or (wave, rate) pairs"), threads.available()
    size = min(GROUP, 1 + len(recordings) // (8 * n_threads))

    def group(index: int) -> list[Any]:
        results: list[Any] = []
        waiting: list[Any] = []
        for number in range(index * size, min(index * size + size, len(recordings))):
            recording, name = recordings[number], f"Recording {number}"
            if isinstance(recording, str | PathLike):
                recording, name = read(recording, sample_rate), str(recording)
            with named(name):
                wave, peak = _at_rate(recording, sample_rate)
                result = analyse(wave, peak)
            if len(wave) > SHORT:
                results += [*(finish(waiting) if waiting else []), *finish([result])]
                waiting = []
            else:
                waiting.append(result)
        return results + (finish(waiting) if waiting else [])

    groups = map_numbers(group, -(-len(recordings) // size), n_threads)
    return [result for results in groups for result in results]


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
