"""The pitch tracker's loops: peaks of the autocorrelation, and the best path through them."""

from libc.math cimport INFINITY, fabsf, log2f
from libc.stdint cimport uint8_t

from mfda._simd cimport simd

import numpy as np


cpdef enum:
    CHOICES = 8  # in each frame: the first is "unvoiced", the rest are periods
    REACH = 8  # lags on each side of a peak that its interpolation reads
    STEPS = 8  # interpolated points from one lag to the next

cdef enum:
    POINTS = 2 * STEPS


cdef struct Choices:
    float[CHOICES] strengths  # -inf where there is none
    float[CHOICES] octaves  # log2 of the period in samples


cdef simd square(Py_ssize_t count, const float* weights, float* values) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        values[2 * i] = weights[i] * (
            values[2 * i] * values[2 * i] + values[2 * i + 1] * values[2 * i + 1]
        )
        values[2 * i + 1] = 0


def to_power(
    float[:, ::1] spectra,  # (n, B) complex, viewed as real
    const float[::1] weights,  # (B,)
):
    """spectra[:] = weights * abs(spectra) ** 2"""
    cdef Py_ssize_t i
    with nogil:
        for i in range(spectra.shape[0]):
            square(weights.shape[0], &weights[0], &spectra[i, 0])


cdef inline (float, float) summit(const float* r, const float* sinc) noexcept nogil:
    """The offset and the height of the top of the peak at r[0]."""
    cdef float[POINTS] fine
    cdef float slope, bend, shift
    cdef Py_ssize_t tap, i, top = STEPS
    for i in range(POINTS):
        fine[i] = 0
    for tap in range(2 * REACH + 1):
        for i in range(POINTS):
            fine[i] += r[tap - <Py_ssize_t>REACH] * sinc[tap * POINTS + i]
    for i in range(1, POINTS - 1):
        if fine[i] > fine[top]:
            top = i
    slope = (fine[top + 1] - fine[top - 1]) / 2
    bend = 2 * fine[top] - fine[top + 1] - fine[top - 1]
    shift = slope / bend if fabsf(slope) < bend else 0
    return (top + shift) / <float>STEPS - 1, fine[top] + slope * shift / 2


cdef simd frame_choices(
    Py_ssize_t n_lags, float* r, const float* taper, const float* sinc, float shortest,
    float longest, float least, float octave_cost, Choices* out,
) noexcept nogil:
    cdef float scale = 1 / r[0] if r[0] > <float>1e-30 else 0
    cdef float offset, height, strength
    cdef Py_ssize_t lag, i, weakest = 1
    for lag in range(n_lags):
        r[lag] = r[lag] * scale / taper[lag]
    for i in range(1, CHOICES):
        out.strengths[i], out.octaves[i] = -INFINITY, 0
    for lag in range(<Py_ssize_t>shortest, <Py_ssize_t>longest + 2):
        if not (r[lag] > least and r[lag] > r[lag - 1] and r[lag] >= r[lag + 1]):
            continue
        offset, height = summit(r + lag, sinc)
        if not shortest <= lag + offset <= longest:
            continue
        # Dividing by the taper lifts a peak above 1 when the amplitude changes fast.
        strength = min(height, 1 / height) - octave_cost * log2f((lag + offset) / shortest)
        if strength > out.strengths[weakest]:
            out.strengths[weakest], out.octaves[weakest] = strength, log2f(lag + offset)
            for i in range(1, CHOICES):
                if out.strengths[i] < out.strengths[weakest]:
                    weakest = i


def find_choices(
    float[:, ::1] correlations,  # (n, at least L) overwritten
    const float[::1] taper,  # (L > longest + 1 + REACH,) the window's autocorrelation, from 1
    const float[:, ::1] sinc,  # (2 * REACH + 1, 2 * STEPS) weights for the offsets from -1 on
    float shortest,  # period in samples, at least REACH
    float longest,
    float least,  # height of a peak
    float octave_cost,
    float[:, ::1] out,  # (n, 2 * CHOICES) written as Choices, except for the unvoiced one
):
    """The strongest peaks of each frame's autocorrelation over the window's."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            frame_choices(
                taper.shape[0], &correlations[i, 0], &taper[0], &sinc[0, 0], shortest, longest,
                least, octave_cost, <Choices*>&out[i, 0],
            )


cdef simd advance(
    const Choices* before, const Choices* now, float jump_cost, float switch_cost, float* scores,
    uint8_t* origins,
) noexcept nogil:
    """The best score of a path to each of a frame's choices, and the choice that it comes from."""
    cdef float[CHOICES] best
    cdef float cost, score, top = -INFINITY
    cdef Py_ssize_t i, j
    for j in range(CHOICES):
        best[j], origins[j] = scores[0] - (switch_cost if j else 0), 0
    for i in range(1, CHOICES):
        if scores[i] == -INFINITY:
            continue
        for j in range(CHOICES):
            cost = jump_cost * fabsf(now.octaves[j] - before.octaves[i]) if j else switch_cost
            score = scores[i] - cost
            origins[j] = i if score > best[j] else origins[j]
            best[j] = max(score, best[j])
    for j in range(CHOICES):
        best[j] += now.strengths[j]
        top = max(top, best[j])
    for j in range(CHOICES):
        scores[j] = best[j] - top  # small, so that float32 serves for any length


def best_path(const float[:, ::1] choices, float jump_cost, float switch_cost):
    """The choice in each frame that gives the most strength less costs: Viterbi's algorithm."""
    cdef const Choices* frames = <const Choices*>&choices[0, 0]
    cdef Py_ssize_t n_frames = choices.shape[0], i, last = 0
    cdef float[CHOICES] scores
    cdef uint8_t[:, ::1] origins = np.zeros((n_frames, CHOICES), np.uint8)
    cdef uint8_t[::1] path = np.empty(n_frames, np.uint8)
    with nogil:
        for i in range(CHOICES):
            scores[i] = frames.strengths[i]
        for i in range(1, n_frames):
            advance(frames + i - 1, frames + i, jump_cost, switch_cost, scores, &origins[i, 0])
        for i in range(CHOICES):
            if scores[i] > scores[last]:
                last = i
        for i in range(n_frames - 1, -1, -1):
            path[i] = last
            last = origins[i, last]
    return np.asarray(path)
