"""Branch and bound for the Fisher criterion J, which never falls when a feature is added.

A node has features that are in, out and free. Two tables describe the free ones:

    gains  = [A | G'], less its regression on the features that are in;
    losses = [P | P G'], with P the inverse of A over all features that are not out.

In either, row c gives |right part|² / diagonal: the change in J on taking c in, or leaving it out.
Taking c in is a step of Gaussian elimination on `gains`, and leaving it out is one on `losses`.
"""

from libc.string cimport memcpy

from mfda._simd cimport simd

import numpy as np


cdef enum:
    GAINS = 0
    LOSSES = 1
    REPORT_EVERY = 1 << 24  # table entries


cdef simd eliminate(double* table, Py_ssize_t n, Py_ssize_t rank, Py_ssize_t stride) noexcept nogil:
    """Eliminate feature n from the n before it. Rows hold the right part first."""
    cdef const double* pivot = table + n * stride
    cdef double factor
    cdef Py_ssize_t i, j
    for i in range(n):
        factor = pivot[rank + i] / pivot[rank + n]
        for j in range(rank + n):
            table[i * stride + j] -= factor * pivot[j]


cdef class Search:
    cdef double[:, :, :, ::1] tables  # (depth, 2, D, rank + D)
    cdef Py_ssize_t[:, ::1] free  # (depth, D)
    cdef unsigned char[::1] taken, best
    cdef Py_ssize_t rank, work
    cdef double best_score, done
    cdef object report

    cdef inline double change(self, Py_ssize_t depth, int side, Py_ssize_t c) noexcept:
        cdef const double* row = &self.tables[depth, side, c, 0]
        cdef double total = 0
        cdef Py_ssize_t j
        for j in range(self.rank):
            total += row[j] * row[j]
        return total / row[self.rank + c]

    cdef void move_last(self, Py_ssize_t depth, Py_ssize_t c, Py_ssize_t last) noexcept:
        cdef Py_ssize_t stride = self.tables.shape[3], rank = self.rank, side, j
        cdef double* t
        self.free[depth, c], self.free[depth, last] = self.free[depth, last], self.free[depth, c]
        for side in range(2):
            t = &self.tables[depth, side, 0, 0]
            for j in range(rank + last + 1):
                t[c * stride + j], t[last * stride + j] = t[last * stride + j], t[c * stride + j]
            t += rank
            for j in range(last + 1):
                t[j * stride + c], t[j * stride + last] = t[j * stride + last], t[j * stride + c]

    cdef void copy_down(self, Py_ssize_t depth, Py_ssize_t n) noexcept:
        cdef Py_ssize_t side, i
        for i in range(n):
            self.free[depth + 1, i] = self.free[depth, i]
            for side in range(2):
                memcpy(&self.tables[depth + 1, side, i, 0], &self.tables[depth, side, i, 0],
                       (self.rank + n) * sizeof(double))

    cdef void finish(self, Py_ssize_t depth, Py_ssize_t n, int side, double score) noexcept:
        """Exactly one of the n free features is still to be taken in, or to be left out."""
        cdef Py_ssize_t c, i
        cdef double reached
        for c in range(n):
            reached = score + (1 if side == GAINS else -1) * self.change(depth, side, c)
            if reached > self.best_score:
                self.best_score = reached
                memcpy(&self.best[0], &self.taken[0], self.best.shape[0])
                for i in range(n):
                    self.best[self.free[depth, i]] = (i == c) == (side == GAINS)

    cdef int explore(
        self, Py_ssize_t depth, Py_ssize_t n, Py_ssize_t need, double lower, double upper,
        double share,
    ) except -1:
        """Choose `need` of `n` free features. J is `lower` with none and `upper` with all.

        The smaller branch recurses and the other loops, so the depth is at most min(k, D - k).
        """
        cdef Py_ssize_t stride = self.tables.shape[3], c, pivot, spare, feature
        cdef double loss, most, gain, part
        while need > 1 and n - need > 1:
            self.work += n * (self.rank + n)
            if self.work > REPORT_EVERY:
                self.work = 0
                self.report(min(self.done, 1.0))
            pivot, most, spare = 0, -1, 0
            for c in range(n):
                loss = self.change(depth, LOSSES, c)
                spare += upper - loss > self.best_score
                if loss > most:
                    pivot, most = c, loss
            if spare < n - need:  # too few could be left out, even one at a time
                self.done += share
                return 0
            gain = self.change(depth, GAINS, pivot)
            part = share * need / n  # of the subsets that hold the pivot
            n -= 1
            self.move_last(depth, pivot, n)
            feature = self.free[depth, n]
            if upper - most <= self.best_score:
                self.done += share - part
            elif 2 * need <= n + 1:
                self.copy_down(depth, n + 1)
                eliminate(&self.tables[depth + 1, GAINS, 0, 0], n, self.rank, stride)
                self.taken[feature] = True
                self.explore(depth + 1, n, need - 1, lower + gain, upper, part)
                eliminate(&self.tables[depth, LOSSES, 0, 0], n, self.rank, stride)
                self.taken[feature] = False
                upper, share = upper - most, share - part
                continue
            else:
                self.copy_down(depth, n + 1)
                eliminate(&self.tables[depth + 1, LOSSES, 0, 0], n, self.rank, stride)
                self.taken[feature] = False
                self.explore(depth + 1, n, need, lower, upper - most, share - part)
            eliminate(&self.tables[depth, GAINS, 0, 0], n, self.rank, stride)
            self.taken[feature] = True
            need, lower, share = need - 1, lower + gain, part
        if need == 1:
            self.finish(depth, n, GAINS, lower)
        else:
            self.finish(depth, n, LOSSES, upper)
        self.done += share
        return 0


def best_subset(gains, losses, double whole, support, double score, report):
    """The best mask with as many features as `support`, a first guess whose J is `score`.

    The tables are (D, rank + D), right part first; `whole` is J of all features; 0 < k < D.
    """
    cdef Search search = Search()
    width, size = len(support), int(support.sum())
    depth = min(size, width - size)
    tables, best = np.empty((depth, 2, *gains.shape)), support.astype(np.uint8)
    tables[0] = gains, losses
    search.tables, search.rank = tables, gains.shape[1] - width
    search.free = np.tile(np.arange(width, dtype=np.intp), (depth, 1))
    search.taken, search.best = np.zeros_like(best), best
    search.best_score, search.report = score, report
    search.explore(0, width, size, 0, whole, 1)
    return best.astype(bool)
