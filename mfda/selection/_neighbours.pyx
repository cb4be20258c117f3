"""Nearest neighbours in many subsets at once, each one feature away from a common base.

With a row's differences d, every candidate c has the squared distance

    floor + |(top - d_c) (top + d_c)|.

To add c: top = 0, and floor = Σ d² over the base. To remove c: top = max |d|, and floor is the sum
without that term. Subtracting d_c² from the whole sum would leave only rounding noise of the
other columns when c has far larger units; this form never cancels. The floor is also a lower bound
for all candidates, so it rules out most rows, and from their bounding boxes whole leaves.

A neighbour is one integer key: the distance's bits, with the row's number in the lowest ones.
Keys sort as the distances do, and a tie goes to the earlier row.
"""

from libc.math cimport fabs
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from mfda._simd cimport simd

import numpy as np


cdef enum:
    MOST_ROWS = 64  # in a leaf

LEAF = MOST_ROWS


cdef struct Tree:
    Py_ssize_t n_leaves, leaf_size, n_base, n_lanes
    bint removing
    int64_t row_mask
    const int64_t* rows
    const double* base
    const double* low
    const double* high
    const double* candidates


cdef struct Scratch:
    Py_ssize_t k
    double* point  # (base,)
    double* leaf_floor  # (leaves,)
    double* leaf_top  # (leaves,)
    int64_t* nearest  # (k, lanes) rising keys
    int64_t* carry  # (lanes,)


cdef inline int64_t bits(double value) noexcept nogil:
    cdef int64_t result
    memcpy(&result, &value, 8)
    return result


cdef inline void add_term(double d, bint removing, double* floor, double* top) noexcept nogil:
    cdef double smaller = d
    if removing:
        smaller = min(fabs(d), top[0])
        top[0] = max(fabs(d), top[0])
    floor[0] += smaller * smaller


cdef inline void bound_leaves(const Tree* tree, Scratch* s, bint removing) noexcept nogil:
    cdef Py_ssize_t n = tree.n_leaves, f, i
    cdef double x, gap
    for i in range(n):
        s.leaf_floor[i] = s.leaf_top[i] = 0
    for f in range(tree.n_base):
        x = s.point[f]
        for i in range(n):
            gap = max(tree.low[f * n + i] - x, x - tree.high[f * n + i])
            add_term(max(gap, 0.0), removing, s.leaf_floor + i, s.leaf_top + i)


cdef inline int64_t offer(
    const Tree* tree, Scratch* s, const double* ours, Py_ssize_t place, double floor, double top
) noexcept nogil:
    """Insert a row among each candidate's nearest. Returns the largest key that is still kept."""
    cdef Py_ssize_t n = tree.n_lanes, k = s.k, c, _
    cdef const double* theirs = tree.candidates + place * n
    cdef int64_t mask = tree.row_mask, row = tree.rows[place], key, kept, worst = 0
    cdef int64_t* nearest = s.nearest
    cdef int64_t* carry = s.carry
    cdef double d
    for c in range(n):
        d = ours[c] - theirs[c]
        carry[c] = (bits(floor + fabs((top - d) * (top + d))) + mask // 2) & ~mask | row
    for _ in range(k - 1):
        for c in range(n):
            key, kept = carry[c], nearest[c]
            nearest[c], carry[c] = min(key, kept), max(key, kept)
        nearest += n
    for c in range(n):
        nearest[c] = kept = min(carry[c], nearest[c])
        worst = max(worst, kept)
    return worst


cdef inline void search_as(
    const Tree* tree, Scratch* s, Py_ssize_t query, const uint8_t* copies, bint removing
) noexcept nogil:
    cdef Py_ssize_t size = tree.leaf_size, home = query // size, leaf, step, f, i, j, n_close, _
    cdef const double* ours = tree.candidates + query * tree.n_lanes
    cdef const double* values
    cdef double[MOST_ROWS] floor, top
    cdef int[MOST_ROWS] close
    cdef double x, d
    cdef int64_t worst = INT64_MAX, least
    for f in range(tree.n_base):
        s.point[f] = tree.base[(home * tree.n_base + f) * size + query % size]
    for i in range(s.k * tree.n_lanes):
        s.nearest[i] = INT64_MAX
    bound_leaves(tree, s, removing)
    for step in range(tree.n_leaves):
        leaf = home ^ step  # its own leaf, then the sibling, the cousins and so on
        if bits(s.leaf_floor[leaf]) > worst:
            continue
        values = tree.base + leaf * tree.n_base * size
        x = s.point[0]
        for j in range(size):
            d = x - values[j]
            floor[j], top[j] = (0.0 if removing else d * d), fabs(d)
        for f in range(1, tree.n_base):
            x = s.point[f]
            for j in range(size):
                add_term(x - values[f * size + j], removing, &floor[j], &top[j])
        least = INT64_MAX
        for j in range(size):
            least = min(least, bits(floor[j]))
        if least > worst:
            continue
        n_close = 0
        for j in range(size):
            close[n_close] = j
            n_close += bits(floor[j]) <= worst
        for i in range(n_close):
            j = close[i]
            if bits(floor[j]) <= worst:
                for _ in range(copies[tree.rows[leaf * size + j]]):
                    worst = tree.row_mask | offer(
                        tree, s, ours, leaf * size + j, floor[j], top[j] if removing else 0.0
                    )


cdef simd search(
    const Tree* tree, Scratch* s, Py_ssize_t query, const uint8_t* copies
) noexcept nogil:
    """Fill `nearest`. The constant argument gives each direction its own vectorised loops."""
    if tree.removing:
        search_as(tree, s, query, copies, True)
    else:
        search_as(tree, s, query, copies, False)


cdef inline int32_t vote(
    const Tree* tree, const Scratch* s, Py_ssize_t lane, const int32_t* codes, int32_t* tally
) noexcept nogil:
    """The commonest class among a candidate's neighbours; of equals, the first."""
    cdef int32_t code, winner = 0, most = 0
    cdef Py_ssize_t i
    for i in range(s.k):
        code = codes[s.nearest[i * tree.n_lanes + lane] & tree.row_mask]
        tally[code] += 1
        if tally[code] > most or (tally[code] == most and code < winner):
            winner, most = code, tally[code]
    for i in range(s.k):
        tally[codes[s.nearest[i * tree.n_lanes + lane] & tree.row_mask]] = 0
    return winner


def count_hits(
    const int64_t[::1] rows,  # (places,) the row at each place of the tree; N for padding
    const double[:, :, ::1] base,  # (leaves, base, leaf size); the leaves are a power of 2
    const double[:, ::1] low,  # (base, leaves) bounding boxes
    const double[:, ::1] high,
    const double[:, ::1] candidates,  # (places, lanes); at least one lane for each candidate
    bint removing,
    const int32_t[::1] codes,  # (N,) in range(n_classes)
    Py_ssize_t n_classes,
    const uint8_t[:, ::1] copies,  # (splits, N + 1) how often a split trains on each row
    Py_ssize_t k,  # no more than any split's training rows
    const int64_t[::1] queries,  # (n,) the places of test rows
    const int64_t[::1] splits,  # (n,) the split that tests each
    int64_t[:, ::1] hits,  # (splits, candidates) updated
):
    """Count the test rows whose `k` nearest training rows vote for their class."""
    cdef Py_ssize_t n_leaves = base.shape[0], n_lanes = candidates.shape[1], i, c
    cdef double[::1] floats = np.empty(2 * n_leaves + base.shape[1])
    cdef int64_t[:, ::1] keys = np.empty((k + 1, n_lanes), np.int64)
    cdef int32_t[::1] tally = np.zeros(n_classes, np.int32)
    cdef int32_t truth
    cdef int64_t row_mask = (1 << int(len(codes)).bit_length()) - 1
    cdef Tree tree = Tree(
        n_leaves, base.shape[2], base.shape[1], n_lanes, removing, row_mask,
        &rows[0], &base[0, 0, 0], &low[0, 0], &high[0, 0], &candidates[0, 0],
    )
    cdef Scratch s = Scratch(
        k, &floats[2 * n_leaves], &floats[0], &floats[n_leaves], &keys[0, 0], &keys[k, 0]
    )
    with nogil:
        for i in range(queries.shape[0]):
            search(&tree, &s, queries[i], &copies[splits[i], 0])
            truth = codes[rows[queries[i]]]
            for c in range(hits.shape[1]):
                hits[splits[i], c] += vote(&tree, &s, c, &codes[0], &tally[0]) == truth
