"""The E-step of a diagonal Gaussian mixture, a cache-sized block of frames at a time."""

from cython cimport floating
from libc.math cimport log, logf
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from mfda._simd cimport exp_negative, gemm, simd

import numpy as np


cdef enum:
    BLOCK = 128  # frames


cdef inline floating exponential(floating x) noexcept nogil:
    """`exp_negative`, with half its work for float32, where it is 0 below -40."""
    cdef float rounded, n, r, series, power_of_two
    cdef uint32_t bits
    if floating is double:
        return exp_negative(x)
    else:
        rounded = x * <float>1.44269504 + <float>12582912
        n = rounded - <float>12582912
        r = x - n * <float>0.693359375 + n * <float>2.12194440e-4
        series = (<float>(1.0 / 720) * r + <float>(1.0 / 120)) * r + <float>(1.0 / 24)
        series = (series * r + <float>(1.0 / 6)) * r + <float>0.5
        series = (series * r + <float>1) * r + <float>1
        memcpy(&bits, &rounded, 4)
        bits = (bits + 127) << 23
        memcpy(&power_of_two, &bits, 4)
        return <float>0 if x < <float>-40 else series * power_of_two


cdef simd expand(
    Py_ssize_t n_frames, Py_ssize_t width, const floating* frames, const floating* centre,
    const floating* factor, floating* terms, floating* columns,
) noexcept nogil:
    """Each row of `terms` is z, z ** 2 and 1, where z = (frame - centre) * factor.

    `columns` is its transpose, BLOCK wide: BLAS is twice as fast on small untransposed matrices.
    """
    cdef Py_ssize_t i, j
    cdef floating z
    for j in range(width):
        for i in range(n_frames):
            z = (frames[i * width + j] - centre[j]) * factor[j]
            columns[j * BLOCK + i], columns[(width + j) * BLOCK + i] = z, z * z
    for i in range(n_frames):
        columns[2 * width * BLOCK + i] = 1
    for i in range(n_frames):
        for j in range(width):
            z = (frames[i * width + j] - centre[j]) * factor[j]
            terms[j], terms[width + j] = z, z * z
        terms[2 * width] = 1
        terms += 2 * width + 1


cdef simd normalise(
    Py_ssize_t n_frames, Py_ssize_t n_components, floating* shares, double* likelihoods
) noexcept nogil:
    """Turn K x BLOCK log densities into responsibilities, and give each column's logsumexp."""
    cdef floating[BLOCK] top, total
    cdef Py_ssize_t i, k
    for i in range(n_frames):
        top[i], total[i] = shares[i], 0
    for k in range(1, n_components):
        for i in range(n_frames):
            top[i] = max(top[i], shares[k * BLOCK + i])
    for k in range(n_components):
        for i in range(n_frames):
            shares[k * BLOCK + i] = exponential(shares[k * BLOCK + i] - top[i])
            total[i] += shares[k * BLOCK + i]
    if likelihoods:
        for i in range(n_frames):
            likelihoods[i] = top[i] + (logf(total[i]) if floating is float else log(total[i]))
    for i in range(n_frames):
        total[i] = <floating>1 / total[i]
    for k in range(n_components):
        for i in range(n_frames):
            shares[k * BLOCK + i] *= total[i]


cdef simd add(Py_ssize_t count, const floating* part, double* total) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        total[i] += part[i]


def expect(
    const floating[:, ::1] frames,  # (n, D)
    const floating[::1] centre,  # (D,)
    const floating[::1] factor,  # (D,)
    const floating[:, ::1] coefficients,  # (K, 2D + 1)
    double[:, ::1] sums,  # (K, 2D + 1) updated
    double[::1] likelihoods,  # (n,) written, or None
):
    """With z = (frames - centre) * factor, T = [z, z ** 2, 1] and L = coefficients @ T.T:

    likelihoods = logsumexp(L, axis=0), and sums += softmax(L, axis=0) @ T.
    """
    cdef Py_ssize_t n_frames = frames.shape[0], width = frames.shape[1], block, start, count
    cdef Py_ssize_t n_components = coefficients.shape[0], n_terms = 2 * width + 1
    cdef floating[::1] scratch = np.empty(
        BLOCK * (n_components + 2 * n_terms) + n_components * n_terms + 16,
        np.float32 if floating is float else np.float64,
    )
    # Starting on a cache line, so that no vector straddles two.
    cdef floating* shares = &scratch[(-<size_t>&scratch[0]) % 64 // sizeof(floating)]
    cdef floating* columns = shares + BLOCK * n_components
    cdef floating* terms = columns + BLOCK * n_terms
    cdef floating* part = terms + BLOCK * n_terms
    with nogil:
        for block in range((n_frames + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            count = min(BLOCK, n_frames - start)
            expand(count, width, &frames[start, 0], &centre[0], &factor[0], terms, columns)
            # shares = coefficients @ terms.T
            gemm(
                "N", "N", count, n_components, n_terms,
                columns, BLOCK, &coefficients[0, 0], n_terms, shares, BLOCK,
            )
            normalise(
                count, n_components, shares,
                &likelihoods[start] if likelihoods is not None else NULL,
            )
            # sums += shares @ terms; float32 products are summed in float64
            gemm(
                "N", "N", n_terms, n_components, count,
                terms, n_terms, shares, BLOCK, part, n_terms,
            )
            add(n_components * n_terms, part, &sums[0, 0])
