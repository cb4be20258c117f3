"""Kernels on each side of the FFT. Python validates and owns the outputs."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from mfda._simd cimport simd

import numpy as np


cdef enum:
    LANES = 32  # partial sums, or frames, that are worked on side by side


cdef simd largest_magnitude(Py_ssize_t count, const float* values, float* out) noexcept nogil:
    """Without their signs, floats order as their bits do, with NaN above infinity."""
    cdef int32_t bits, top = 0
    cdef Py_ssize_t i
    for i in range(count):
        memcpy(&bits, values + i, 4)
        top = max(top, bits & <int32_t>0x7FFFFFFF)
    memcpy(out, &top, 4)


def peak(const float[::1] wave):
    """abs(wave).max()"""
    cdef float top
    with nogil:
        largest_magnitude(wave.shape[0], &wave[0], &top)
    return top


cdef inline float total(Py_ssize_t count, const float* values, bint squared) noexcept nogil:
    cdef float[LANES] sums
    cdef float value, result = 0
    cdef Py_ssize_t tile, i
    for i in range(LANES):
        sums[i] = 0
    for tile in range(count // LANES):
        for i in range(LANES):
            value = values[tile * LANES + i]
            sums[i] += value * value if squared else value
    for i in range(count - count % LANES, count):
        result += values[i] * values[i] if squared else values[i]
    for i in range(LANES // 4):
        result += (sums[i] + sums[i + 8]) + (sums[i + 16] + sums[i + 24])
    return result


cdef simd cut_frame(
    Py_ssize_t size, Py_ssize_t width, const float* samples, float gain, float preemphasis,
    const float* window, float* out, float* energy,
) noexcept nogil:
    cdef float mean = total(size, samples, False) / size
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = (samples[i] - mean) * gain
    energy[0] = total(size, out, True)
    out[0] = (out[0] - preemphasis * out[0]) * window[0]
    for i in range(1, size):
        out[i] = (out[i] - preemphasis * ((samples[i - 1] - mean) * gain)) * window[i]
    for i in range(size, width):
        out[i] = 0


def cut(
    const float[::1] wave,  # at least (n - 1) * step + size samples
    Py_ssize_t step,
    const float[::1] gains,  # (n,)
    float preemphasis,
    const float[::1] window,  # (size,)
    float[:, ::1] frames,  # (n, width >= size) written
    float[::1] energies,  # (n,) written
):
    """Centre each frame, note its energy, then pre-emphasise, window and pad it."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(frames.shape[0]):
            cut_frame(
                window.shape[0], frames.shape[1], &wave[i * step], gains[i], preemphasis,
                &window[0], &frames[i, 0], &energies[i],
            )


cdef inline float log_positive(float x) noexcept nogil:
    """log(x) for a normal positive x, without branches or calls."""
    # x = 2^n m with m within a factor of sqrt(2) of 1, and log m = 2 atanh((m - 1) / (m + 1)).
    cdef int32_t bits, n
    cdef float s, square, series
    memcpy(&bits, &x, 4)
    n = (bits - <int32_t>0x3F3504F3) >> 23
    bits -= n * <int32_t>0x800000
    memcpy(&x, &bits, 4)
    s = (x - <float>1) / (x + <float>1)
    square = s * s
    series = (<float>(2.0 / 7) * square + <float>0.4) * square + <float>(2.0 / 3)
    return (series * square + <float>2) * s + n * <float>0.6931471805599453


cdef inline void combine(
    Py_ssize_t start, Py_ssize_t stop, const float* weights, const float* rows, float* out
) noexcept nogil:
    """out = weights[start:stop] @ rows[start:stop], for rows of LANES values."""
    cdef Py_ssize_t j, lane
    for lane in range(LANES):
        out[lane] = 0
    for j in range(start, stop):
        for lane in range(LANES):
            out[lane] += weights[j] * rows[j * LANES + lane]


cdef simd tile_cepstra(
    Py_ssize_t n_frames, Py_ssize_t n_bins, Py_ssize_t n_mels, Py_ssize_t n_coeffs,
    const float* spectra, const float* filters, const Py_ssize_t* spans, float floor,
    const float* dct, float* power, float* bands, float* out,
) noexcept nogil:
    """Up to LANES frames. `power` and `bands` hold them by column, so that sums run across them."""
    cdef float[LANES] sums
    cdef const float* spectrum
    cdef Py_ssize_t lane, j
    for lane in range(n_frames):
        spectrum = spectra + lane * 2 * (n_bins + 1)
        for j in range(n_bins):
            power[j * LANES + lane] = (
                spectrum[2 * j] * spectrum[2 * j] + spectrum[2 * j + 1] * spectrum[2 * j + 1]
            )
    for j in range(n_mels):
        combine(spans[2 * j], spans[2 * j + 1], filters + j * n_bins, power, sums)
        for lane in range(LANES):
            bands[j * LANES + lane] = log_positive(max(sums[lane], floor))
    for j in range(n_coeffs):
        combine(0, n_mels, dct + j * n_mels, bands, sums)
        for lane in range(n_frames):
            out[lane * n_coeffs + j] = sums[lane]


def cepstra(
    const float[:, ::1] spectra,  # (n, B + 1) complex, viewed as real
    const float[:, ::1] filters,  # (M, B)
    const Py_ssize_t[:, ::1] spans,  # (M, 2) where each filter is not zero
    float floor,
    const float[:, ::1] dct,  # (C, M)
    float[:, ::1] out,  # (n, C) written
):
    """out = log(maximum(abs(spectra[:, :-1]) ** 2 @ filters.T, floor)) @ dct.T"""
    cdef Py_ssize_t n_frames = out.shape[0], n_mels = filters.shape[0], n_bins = filters.shape[1]
    cdef Py_ssize_t tile, start
    cdef float[:, ::1] scratch = np.zeros((n_bins + n_mels, LANES), np.float32)
    with nogil:
        for tile in range((n_frames + LANES - 1) // LANES):
            start = tile * LANES
            tile_cepstra(
                min(LANES, n_frames - start), n_bins, n_mels, out.shape[1], &spectra[start, 0],
                &filters[0, 0], &spans[0, 0], floor, &dct[0, 0], &scratch[0, 0],
                &scratch[n_bins, 0], &out[start, 0],
            )
