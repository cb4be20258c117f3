"""Linear prediction by the autocorrelation method, in float64."""

from mfda._simd cimport simd

import numpy as np


cdef enum:
    LANES = 16  # frames that are worked on side by side, one in each column
    LAGS = 4  # sums that share one pass over the samples


cdef inline void autocorrelate(
    Py_ssize_t size, Py_ssize_t order, const double* samples, double* r
) noexcept nogil:
    """r[k] = samples[:size] @ samples[k : k + size], where zeros follow the frame."""
    cdef double[LAGS * LANES] sums
    cdef const double* lagged
    cdef Py_ssize_t group, i, lag, lane
    for group in range(order // LAGS + 1):
        for i in range(LAGS * LANES):
            sums[i] = 0
        for i in range(size):
            lagged = samples + (i + group * LAGS) * LANES
            for lane in range(LANES):
                for lag in range(LAGS):
                    sums[lag * LANES + lane] += (
                        samples[i * LANES + lane] * lagged[lag * LANES + lane]
                    )
        for i in range(LAGS * LANES):
            r[group * LAGS * LANES + i] = sums[i]


cdef inline void recurse(
    Py_ssize_t order, double noise, const double* r, double* a, double* k
) noexcept nogil:
    """Levinson-Durbin. Rows 0 to m of `a` hold the predictor of order m + 1, and k[m] = a[m]."""
    cdef double[LANES] error, step, front, back
    cdef Py_ssize_t m, j, lane
    for lane in range(LANES):
        error[lane] = r[lane] * (1 + noise) + 1e-300  # silence gives 0 / 1e-300
    for m in range(order):
        for lane in range(LANES):
            step[lane] = r[(m + 1) * LANES + lane]
        for j in range(m):
            for lane in range(LANES):
                step[lane] -= a[j * LANES + lane] * r[(m - j) * LANES + lane]
        for lane in range(LANES):
            step[lane] /= error[lane]
            error[lane] *= 1 - step[lane] * step[lane]
            a[m * LANES + lane] = k[m * LANES + lane] = step[lane]
        for j in range((m + 1) // 2):
            for lane in range(LANES):
                front[lane], back[lane] = a[j * LANES + lane], a[(m - 1 - j) * LANES + lane]
            for lane in range(LANES):
                a[j * LANES + lane] = front[lane] - step[lane] * back[lane]
            for lane in range(LANES):
                a[(m - 1 - j) * LANES + lane] = back[lane] - step[lane] * front[lane]


cdef inline void cepstrum(
    Py_ssize_t order, Py_ssize_t n_coeffs, const double* a, double* c
) noexcept nogil:
    """Counting from 1, c[n] = a[n] + sum((n - j) / n * a[j] * c[n - j] for 0 < j < n)."""
    cdef double[LANES] sums
    cdef Py_ssize_t n, j, lane
    for n in range(n_coeffs):
        for lane in range(LANES):
            sums[lane] = (n + 1) * a[n * LANES + lane] if n < order else 0
        for j in range(min(n, order)):
            for lane in range(LANES):
                sums[lane] += (n - j) * a[j * LANES + lane] * c[(n - 1 - j) * LANES + lane]
        for lane in range(LANES):
            c[n * LANES + lane] = sums[lane] / (n + 1)


cpdef enum Kind:
    LPC
    PARCOR
    LPCC


cdef simd tile_coefficients(
    Py_ssize_t n_frames, Py_ssize_t size, Py_ssize_t order, Py_ssize_t n_coeffs, Kind kind,
    double noise, const float* frames, double* samples, double* r, double* a, double* k,
    double* out,
) noexcept nogil:
    cdef const double* wanted = a if kind == LPC else k
    cdef Py_ssize_t i, lane
    for i in range(size):
        for lane in range(n_frames):
            samples[i * LANES + lane] = frames[lane * size + i]
    autocorrelate(size, order, samples, r)
    recurse(order, noise, r, a, k)
    if kind == LPCC:
        cepstrum(order, n_coeffs, a, k)
    for lane in range(n_frames):
        for i in range(n_coeffs):
            out[lane * n_coeffs + i] = wanted[i * LANES + lane]


def coefficients(
    const float[:, ::1] frames,  # (n, size)
    Py_ssize_t order,
    Kind kind,
    double noise,  # the share that is added to the autocorrelation at lag 0
    double[:, ::1] out,  # (n, order) written; any width for LPCC
):
    """Each frame's predictor, its reflection coefficients or its cepstrum."""
    cdef Py_ssize_t n_frames = frames.shape[0], size = frames.shape[1], n_coeffs = out.shape[1]
    cdef Py_ssize_t tile, start
    cdef double[:, ::1] samples = np.zeros((size + order + LAGS, LANES))
    cdef double[:, :, ::1] rows = np.zeros((3, max(order + LAGS, n_coeffs), LANES))
    with nogil:
        for tile in range((n_frames + LANES - 1) // LANES):
            start = tile * LANES
            tile_coefficients(
                min(LANES, n_frames - start), size, order, n_coeffs, kind, noise,
                &frames[start, 0], &samples[0, 0], &rows[0, 0, 0], &rows[1, 0, 0], &rows[2, 0, 0],
                &out[start, 0],
            )
