"""Equations 2 to 18 of Jiang and Leung as literal loops: slow, and plainly right."""

import numpy as np
import scipy.linalg


def class_means(X, y):  # eq. 4
    return {k: sum(X[y == k]) / np.sum(y == k) for k in np.unique(y)}


def overall_mean(X):  # eq. 5
    return sum(X) / len(X)


def outer(v):
    return np.outer(v, v)


def scatters(rows, y, means, mean):
    """Eq. 2, 3, 6 and 7 for x_n, m_k and m; eq. 12, 13, 17 and 18 for q_n, l_k and l."""
    found = dict.fromkeys(["within", "classic", "total", "cross"], 0)
    for k in means:
        found["classic"] += np.sum(y == k) * outer(means[k] - mean)
        for row, label in zip(rows, y, strict=True):
            if label == k:
                found["within"] += outer(row - means[k])
                found["total"] += outer(row - mean)
            else:
                found["cross"] += outer(row - means[k]) / (len(means) - 1)
    return found


def linear_scatters(X, y):
    return scatters(X, y, class_means(X, y), overall_mean(X))


def kernel_rows(X, training, kernel):  # q_n in eq. 9
    return np.array([[kernel(x_j, x_n) for x_j in training] for x_n in X])


def kernel_scatters(X, y, kernel):
    l_k = {  # eq. 9
        k: np.array([sum(kernel(x_j, x_n) for x_n in X[y == k]) / np.sum(y == k) for x_j in X])
        for k in np.unique(y)
    }
    l_all = np.array([sum(kernel(x_j, x_n) for x_n in X) / len(X) for x_j in X])
    return scatters(kernel_rows(X, X, kernel), y, l_k, l_all)


def directions(between, regularised_within):
    """Falling eigenvalues of A⁻¹B, and their vectors as rows with v A vᵀ = 1 (eq. 1 and 14)."""
    values, vectors = scipy.linalg.eigh(between, regularised_within)
    return values[::-1], vectors.T[::-1]
