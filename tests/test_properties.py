"""Invariances on seeded random problems: shapes, scatters and regularisers all vary."""

import os

import numpy as np
import pytest
from helpers import BETWEEN, assert_close, blobs
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone

from mfda import ClassStats, KernelFDA, LinearFDA, load, save

REGULARISERS = [{}, {"shrinkage": 0.1}, {"ridge": 1.0}]


@st.composite
def problems(draw, kinds=(LinearFDA, KernelFDA), regularisers=REGULARISERS):
    sizes = draw(st.lists(st.integers(3, 30), min_size=2, max_size=9))
    width, seed = draw(st.sampled_from([1, 2, 5, 17, 150])), draw(st.integers(0, 999))
    between = draw(st.sampled_from(BETWEEN))
    count = min(width, len(sizes) - 1 if between == "classic" else 3)
    model = draw(st.sampled_from(kinds))(count, between=between)
    model.set_params(**draw(st.sampled_from(regularisers)))
    return model, *blobs(sizes, width, seed, separation=0.8), np.random.default_rng(seed)


def assert_same(first, X, second, same_X):
    assert_close(second.transform(same_X), first.transform(X), 1e-6)
    assert_close(second.decision_function(same_X), first.decision_function(X), 1e-6)


@given(problems())
def test_permuting_rows_and_columns(problem):
    model, X, y, rng = problem
    rows, moved = rng.permutation(len(X)), X[:, rng.permutation(X.shape[1])]
    assert_same(clone(model).fit(X, y), X, model.fit(moved[rows], y[rows]), moved)


@given(problems(), st.floats(-1e4, 1e4))
def test_translation(problem, offset):
    model, X, y, _ = problem
    assert_same(clone(model).fit(X, y), X, model.fit(X + offset, y), X + offset)


@given(problems([LinearFDA], REGULARISERS[:2]))
def test_units(problem):
    model, X, y, rng = problem
    scaled = X * 10 ** rng.uniform(-9, 9, X.shape[1])
    assert_same(clone(model).fit(X, y), X, model.fit(scaled, y), scaled)


@given(problems())
def test_weights_are_repeats(problem):
    model, X, y, rng = problem
    weights = rng.integers(1, 4, len(y))
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_same(repeated, X, model.fit(X, y, weights), X)


@given(problems(), st.integers(1, 3), st.sampled_from([-2, -1, 1, 3]), st.sampled_from("CF"))
def test_layouts(problem, row_step, column_step, order):
    model, X, y, _ = problem
    room = np.zeros((len(X) * row_step, X.shape[1] * abs(column_step)), order=order)
    view = room[::row_step, ::column_step]
    view[:] = X
    assert_same(clone(model).fit(X, y), X, model.fit(view, y), view)


@given(problems())
def test_save_and_load(tmp_path_factory, problem):
    model, X, y, _ = problem
    save(model.fit(X, y), path := tmp_path_factory.getbasetemp() / "property.mfda")
    assert_array_equal(load(path).transform(X), model.transform(X))
    assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))


@pytest.mark.skipif(
    not os.environ.get("MFDA_TEST_LARGE"), reason="set MFDA_TEST_LARGE: needs 10 GB"
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_more_than_2_to_the_31_elements(order):
    X = np.zeros((2**25 + 1000, 65), np.float32, order)
    tail, labels = blobs((600, 400), width=65)
    y = np.zeros(len(X), np.int8)
    X[-1000:], y[-1000:] = tail, labels + 1
    stats, expected = ClassStats.from_data(X, y), ClassStats.from_data(X[-1000:].copy(), labels)
    assert_close(stats.within, expected.within, 1e-5)
    assert_close(stats.means[1:], expected.means, 1e-5)
    model = LinearFDA().fit_from_stats(expected)
    assert_close(model.transform(X)[-1000:], model.transform(tail), 1e-4)
