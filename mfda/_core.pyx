"""Row-block kernels. Python validates and owns the outputs; the loops run without the GIL."""

from cython cimport floating
from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport isfinite, log, sqrt
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from mfda._simd cimport exp_negative, gemm, simd, syrk

import numpy as np


cdef enum:
    TILE = 16  # columns moved together when transposing


cdef void gather(const floating[:, :] X, Py_ssize_t start, Py_ssize_t stop,
                 floating* out) noexcept nogil:
    """out = X[start:stop] in C order."""
    cdef Py_ssize_t width = X.shape[1], tile, i, j
    for tile in range((width + TILE - 1) // TILE):
        for i in range(start, stop):
            for j in range(tile * TILE, min(tile * TILE + TILE, width)):
                out[(i - start) * width + j] = X[i, j]


# Class means and within-class scatter


cdef simd update_means(
    Py_ssize_t n_rows, Py_ssize_t width, const floating* rows, Py_ssize_t stride,
    const int32_t* codes, const double* weights, const double* origin,
    double* class_weights, double* means, floating* residuals,
) noexcept nogil:
    """Welford's update for each row; `residuals` may be `rows`.

    A row of weight w joining a class of weight W, with d = x - mean, moves the mean by
    d w / (W + w) and adds r r' to the scatter, where r = d sqrt(W w / (W + w)).
    """
    cdef Py_ssize_t i, j
    cdef double weight, before, share, root, d
    cdef double* mean
    for i in range(n_rows):
        weight = weights[i] if weights else 1.0
        before = class_weights[codes[i]]
        class_weights[codes[i]] = before + weight
        share = weight / (before + weight) if weight > 0 else 0.0
        root = sqrt(before * share)
        mean = means + codes[i] * width
        for j in range(width):
            d = rows[i * stride + j] - origin[j] - mean[j]
            mean[j] += share * d
            residuals[i * width + j] = <floating>(root * d)


cdef simd add_upper(Py_ssize_t width, const float* part, double* total) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(width):
        for j in range(i, width):
            total[i * width + j] += part[i * width + j]


cdef simd add_squares(
    Py_ssize_t n_rows, Py_ssize_t width, const floating* rows, double* total
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(n_rows):
        for j in range(width):
            total[j] += rows[i * width + j] * rows[i * width + j]


def accumulate(
    const floating[:, :] X,  # (n, D)
    const int32_t[::1] codes,  # (n,) in range(K)
    const double[::1] weights,  # (n,) or None
    const double[::1] origin,  # (D,)
    double[::1] class_weights,  # (K,) updated
    double[:, ::1] means,  # (K, D) less the origin; updated
    double[:, ::1] within,  # (D, D) upper triangle updated; or (1, D), the diagonal alone
):
    """Add rows to running class statistics, in one pass and with no raw moments."""
    cdef Py_ssize_t n_rows = X.shape[0], width = X.shape[1], start = 0, stop, stride
    cdef bint diagonal = within.shape[0] < width
    cdef Py_ssize_t step = min(n_rows, max(8, 8192 // width) if diagonal else 512)
    cdef const floating* rows
    if n_rows == 0:
        return
    dtype = np.float32 if floating is float else np.float64
    cdef floating[::1] block = np.empty(step * width, dtype)
    cdef float[::1] part = np.empty(within.size if floating is float else 1, np.float32)
    with nogil:
        while start < n_rows:
            stop = min(start + step, n_rows)
            if X.strides[1] == sizeof(floating):
                rows, stride = &X[start, 0], X.strides[0] // <Py_ssize_t>sizeof(floating)
            else:
                gather(X, start, stop, &block[0])
                rows, stride = &block[0], width
            update_means(
                stop - start, width, rows, stride, &codes[start],
                &weights[start] if weights is not None else NULL,
                &origin[0], &class_weights[0], &means[0, 0], &block[0],
            )
            # within += block.T @ block; float32 products are summed in float64
            if diagonal:
                add_squares(stop - start, width, &block[0], &within[0, 0])
            elif floating is float:
                syrk(stop - start, width, &block[0], <float>0, &part[0])
                add_upper(width, &part[0], &within[0, 0])
            else:
                syrk(stop - start, width, &block[0], <double>1, &within[0, 0])
            start = stop


def mirror(double[:, ::1] matrix):
    """Copy the upper triangle of a square matrix to the lower."""
    cdef Py_ssize_t size = matrix.shape[0], tile, i, j
    with nogil:
        for tile in range((size + TILE - 1) // TILE):
            for i in range(tile * TILE, size):
                for j in range(tile * TILE, min(tile * TILE + TILE, i)):
                    matrix[i, j] = matrix[j, i]


# Projection


cdef simd centre_rows(
    Py_ssize_t n_rows, Py_ssize_t width, const floating* rows, Py_ssize_t stride,
    const double* centre, floating* out,
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(n_rows):
        for j in range(width):
            out[i * width + j] = <floating>(rows[i * stride + j] - centre[j])


cdef simd centre_columns(
    Py_ssize_t n_rows, Py_ssize_t width, const floating* columns, Py_ssize_t stride,
    const double* centre, floating* out,
) noexcept nogil:
    cdef Py_ssize_t i, j
    for j in range(width):
        for i in range(n_rows):
            out[j * n_rows + i] = <floating>(columns[j * stride + i] - centre[j])


def project(
    const floating[:, :] X,  # (n, D)
    const double[::1] centre,  # (D,)
    const floating[:, ::1] directions,  # (C, D)
    floating[:, ::1] out,  # (n, C) written
):
    """out = (X - centre) @ directions.T. Returns False if X is not finite."""
    cdef Py_ssize_t n_rows = X.shape[0], width = X.shape[1], n_out = out.shape[1]
    cdef Py_ssize_t size = sizeof(floating), start = 0, stop, step, i
    cdef bint by_column = X.strides[0] == size and X.strides[1] != size, finite = True
    if n_rows == 0:
        return True
    # With few directions the work is reading X, so a block stays in the nearest cache.
    step = 256 if n_out > 32 or by_column else max(16, 32768 // (width * size))
    step = min(step, n_rows)
    cdef floating[::1] block = np.empty(
        step * width, np.float32 if floating is float else np.float64
    )
    with nogil:
        while start < n_rows:
            stop = min(start + step, n_rows)
            if by_column:
                centre_columns(
                    stop - start, width, &X[start, 0], X.strides[1] // size, &centre[0], &block[0]
                )
            elif X.strides[1] == size:
                centre_rows(
                    stop - start, width, &X[start, 0], X.strides[0] // size, &centre[0], &block[0]
                )
            else:
                gather(X, start, stop, &block[0])
                centre_rows(stop - start, width, &block[0], width, &centre[0], &block[0])
            # out.T = directions @ block.T
            gemm(
                "T", <char*>"T" if by_column else <char*>"N", n_out, stop - start, width,
                &directions[0, 0], width, &block[0], stop - start if by_column else width,
                &out[start, 0], n_out,
            )
            for i in range(start, stop):  # a NaN or infinity in a row reaches all its outputs
                finite &= isfinite(out[i, 0]) != 0
            start = stop
    return finite


# Class scores


cdef simd keep_best(
    Py_ssize_t n_rows, Py_ssize_t n_classes, const floating* products, const floating* offsets,
    Py_ssize_t first_class, Py_ssize_t* index, floating* top,
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef floating score
    cdef bint better
    for k in range(n_classes):
        for i in range(n_rows):
            score = products[k * n_rows + i] + offsets[k]
            better = score > top[i]
            index[i] = first_class + k if better else index[i]
            top[i] = score if better else top[i]


cdef simd add_shares(
    Py_ssize_t n_rows, Py_ssize_t n_classes, const floating* products, const floating* offsets,
    const floating* top, floating* old_top, double* total,
) noexcept nogil:
    """Keep total = the sum of exp(score - top) over the classes so far, as `top` rises."""
    cdef Py_ssize_t i, k
    for i in range(n_rows):
        total[i] *= exp_negative(<double>old_top[i] - top[i])
        old_top[i] = top[i]
    for k in range(n_classes):
        for i in range(n_rows):
            total[i] += exp_negative(<floating>(products[k * n_rows + i] + offsets[k]) - top[i])


def top_class(
    const floating[:, ::1] Z,  # (n, R)
    const floating[:, ::1] centroids,  # (K, R)
    const floating[::1] offsets,  # (K,)
    const floating[::1] other_offsets,  # (K,) or None
    Py_ssize_t[::1] index,  # (n,) written
    double[::1] probability,  # (n,) written, given other_offsets
    Py_ssize_t[::1] other_index,  # (n,) likewise
):
    """The argmax of Z @ centroids.T + offsets, a tile at a time.

    Given `other_offsets`, also the softmax of that score, and the argmax under those offsets.
    """
    cdef Py_ssize_t n_rows = Z.shape[0], n_classes = centroids.shape[0], rank = Z.shape[1]
    cdef Py_ssize_t row_step = min(n_rows, 256), class_step = min(n_classes, 256), row = 0
    cdef Py_ssize_t rows, classes, first, i
    cdef floating[:, ::1] scratch = np.empty(
        (3 + class_step, row_step), np.float32 if floating is float else np.float64
    )
    cdef floating* top = &scratch[0, 0]
    cdef floating* old_top = &scratch[1, 0]
    cdef floating* other_top = &scratch[2, 0]
    cdef floating* tile = &scratch[3, 0]
    with nogil:
        while row < n_rows:
            rows, first = min(row_step, n_rows - row), 0
            for i in range(rows):
                top[i] = old_top[i] = other_top[i] = -FLT_MAX if floating is float else -DBL_MAX
                probability[row + i] = 0
            while first < n_classes:
                classes = min(class_step, n_classes - first)
                # tile = centroids @ Z.T, so that the maximum runs along whole vectors of rows
                gemm(
                    "T", "N", rows, classes, rank,
                    &Z[row, 0], rank, &centroids[first, 0], rank, tile, rows,
                )
                keep_best(rows, classes, tile, &offsets[first], first, &index[row], top)
                if other_offsets is not None:
                    add_shares(
                        rows, classes, tile, &offsets[first], top, old_top, &probability[row]
                    )
                    keep_best(
                        rows, classes, tile, &other_offsets[first], first, &other_index[row],
                        other_top,
                    )
                first += classes
            for i in range(row, row + rows):
                probability[i] = 1 / probability[i]
            row += rows


cdef simd exponentials(Py_ssize_t count, const double* values, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = exp_negative(values[i])


def softmax(double[:, ::1] scores, bint logarithm, floating[:, ::1] out):
    """out = each row's probabilities, or their logarithms. Overwrites `scores`."""
    cdef Py_ssize_t n_rows = scores.shape[0], n_classes = scores.shape[1], i, k
    cdef double[:, ::1] shares = np.empty((n_rows, n_classes))
    cdef double value
    with nogil:
        for i in range(n_rows):
            value = scores[i, 0]
            for k in range(n_classes):
                value = max(value, scores[i, k])
            for k in range(n_classes):
                scores[i, k] -= value
        exponentials(n_rows * n_classes, &scores[0, 0], &shares[0, 0])
        for i in range(n_rows):
            value = 0
            for k in range(n_classes):
                value += shares[i, k]
            value = log(<floating>(1 / value)) if logarithm else 1 / value
            for k in range(n_classes):
                out[i, k] = <floating>(scores[i, k] + value if logarithm else shares[i, k] * value)


# Gram blocks


cdef simd gaussian_row(
    Py_ssize_t width, double* row, double norm, const double* norms, double gamma
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double exponent
    for j in range(width):
        exponent = gamma * (2 * row[j] - norm - norms[j])
        row[j] = exp_negative(0.0 if exponent > 0 else exponent)


def gaussian(
    double[:, ::1] products,  # (n, M) overwritten
    const double[::1] row_norms,  # (n,) squared
    const double[::1] column_norms,  # (M,) squared
    double gamma,
):
    """Turn inner products a.b into exp(-gamma |a - b|^2)."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(products.shape[0]):
            gaussian_row(products.shape[1], &products[i, 0], row_norms[i], &column_norms[0], gamma)


cdef simd polynomial_row(
    Py_ssize_t width, double* row, double* base, double gamma, double coef0, int degree
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(width):
        base[j] = gamma * row[j] + coef0
        row[j] = 1.0
    for _ in range(degree):
        for j in range(width):
            row[j] *= base[j]


def polynomial(double[:, ::1] products, double gamma, double coef0, int degree):
    """Turn inner products a.b into (gamma a.b + coef0) ** degree."""
    cdef Py_ssize_t i
    cdef double[::1] base = np.empty(products.shape[1])
    with nogil:
        for i in range(products.shape[0]):
            polynomial_row(products.shape[1], &products[i, 0], &base[0], gamma, coef0, degree)


# Labels


cdef inline uint64_t hash_bytes(const uint8_t* key, Py_ssize_t size) noexcept nogil:
    cdef uint64_t value = 0, word
    cdef Py_ssize_t i
    for i in range(size // 8):
        memcpy(&word, key + 8 * i, 8)
        value = ((value >> 32) ^ value ^ word) * 0x9E3779B97F4A7C15ULL
    for i in range(size - size % 8, size):
        value = ((value >> 32) ^ value ^ key[i]) * 0x9E3779B97F4A7C15ULL
    return value


def factorize(const uint8_t[:, ::1] keys, int32_t[::1] codes):
    """Number the distinct rows of `keys` as they appear; returns the first row of each."""
    cdef Py_ssize_t n_rows = keys.shape[0], size = keys.shape[1], i = 0, slot
    cdef int32_t found, code
    cdef int bits = 6
    cdef int32_t[::1] table
    cdef Py_ssize_t[::1] first
    while True:  # an open-addressed table, started again 32 times larger when half full
        bits += 5
        table = np.zeros(<Py_ssize_t>1 << bits, np.int32)  # code + 1, or 0 when free
        first = np.empty(table.shape[0] // 2, np.intp)
        i = found = 0
        with nogil:
            while i < n_rows and found < first.shape[0]:
                slot = hash_bytes(&keys[i, 0], size) >> (64 - bits)
                while True:
                    code = table[slot] - 1
                    if code < 0:
                        code, found = found, found + 1
                        table[slot], first[code] = found, i
                        break
                    if same_bytes(&keys[i, 0], &keys[first[code], 0], size):
                        break
                    slot = (slot + 1) & (table.shape[0] - 1)
                codes[i] = code
                i += 1
        if i == n_rows:
            return np.array(first[:found])


cdef inline bint same_bytes(const uint8_t* a, const uint8_t* b, Py_ssize_t size) noexcept nogil:
    return (memcmp(a, b, 8) if size == 8 else memcmp(a, b, size)) == 0  # 8 compiles inline
