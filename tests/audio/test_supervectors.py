import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.special import softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from stored_models import CHIRPS, FIXTURES, SOUND_MODELS, Y, outputs

from mfda import LinearFDA, load, save
from mfda.audio import UBM, FrameFeatures, Supervector
from mfda.io.models import fingerprint

CENTRES = np.array([[0, 0, 0], [6, 0, 3], [0, 6, -3], [6, 6, 0]])


@pytest.fixture
def X(rng):
    return CENTRES[rng.integers(4, size=20_001)] + rng.standard_normal((20_001, 3)) * [1, 0.5, 1.5]


@pytest.fixture
def recordings(X):
    return np.split(X[:1000], [1, 130, 500])


def start(X, count):
    return np.full(count, 1 / count), X[:count], np.ones((count, X.shape[1]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 2e-4)])
@pytest.mark.parametrize("tol", [0, 1e-2])
def test_from_the_same_start_it_is_scikit_learns(X, dtype, tolerance, tol):
    weights, means, variances = start(X, 5)
    ours = UBM(5, 12, tol, init=(weights, means, variances)).fit(X.astype(dtype))
    theirs = GaussianMixture(
        5, covariance_type="diag", max_iter=12, tol=tol, reg_covar=0, init_params="random",
        weights_init=weights, means_init=means, precisions_init=1 / variances,
    ).fit(X)  # fmt: skip
    for name in ("weights_", "means_", "covariances_", "lower_bound_", "n_iter_", "converged_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), tolerance, tolerance)
    assert_allclose(ours.score_samples(X.astype(dtype)), theirs.score_samples(X), tolerance)


def test_its_own_start_finds_the_clusters_and_is_seeded(X):
    ubm = UBM(4).fit(X)
    assert np.abs(ubm.means_[:, None] - CENTRES).max(axis=2).min(axis=0).max() < 0.1
    assert_array_equal(UBM(4).fit(np.split(X, 3)).means_, ubm.means_)
    assert not np.array_equal(UBM(4, random_state=1).fit(X).means_, ubm.means_)


def test_threads_agree(X):
    one, three = (UBM(64, 2, n_threads=n).fit(np.tile(X, (3, 2))) for n in (1, 3))
    assert_allclose(one.means_, three.means_, atol=1e-10)


def test_an_offset_or_a_unit_changes_nothing_else(X):
    plain = UBM(4).fit(X)
    moved = UBM(4).fit((X + 1e4).astype(np.float32))
    assert_allclose(moved.means_ - 1e4, plain.means_, atol=1e-3)
    assert_allclose(moved.covariances_, plain.covariances_, 1e-3)
    units = np.array([1e-20, 1, 1e20])
    rescaled = UBM(4).fit((X * units).astype(np.float32))
    assert_allclose(rescaled.covariances_ / units**2, plain.covariances_, 1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_duplicates_and_constant_columns_meet_the_floor(X, dtype):
    X[:15_000], X[:, 2] = 9, 0.1
    ubm = UBM(8).fit(X.astype(dtype))
    assert_allclose(ubm.covariances_.min(axis=0), [*X.var(axis=0)[:2] / 1000, 1e-3], 1e-5)
    same = UBM(8).fit(np.full((8, 2), 0.1, dtype))
    assert_allclose(same.means_, 0.1, 1e-6)
    assert np.isfinite([ubm.score(X), same.score([[5, 5]])]).all()


def test_an_empty_component_is_seeded_again(X):
    init = (np.ones(4), np.r_[CENTRES[:3], [[90, 90, 90]]], np.ones((4, 3)))
    ubm = UBM(4, 50, 1e-6, init=init).fit(X)
    assert_allclose(ubm.weights_, 0.25, atol=0.02)


def test_responsibilities_are_never_stored(X):
    X = np.tile(X, (5, 1))
    tracemalloc.start()
    UBM(256, 1, init=start(X, 256), n_threads=2).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 256 * len(X) * 8 / 50


@pytest.mark.parametrize("relevance", [0.5, 5])
def test_supervectors_are_map_adapted_means(X, recordings, relevance):
    ubm = UBM(4).fit(X)
    deviations, expected = np.sqrt(ubm.covariances_), []
    for frames in recordings:
        densities = norm.logpdf(frames[:, None], ubm.means_, deviations).sum(axis=2)
        shares = softmax(densities + np.log(ubm.weights_), axis=1).T
        counts = shares.sum(axis=1, keepdims=True)
        expected.append((shares @ frames + relevance * ubm.means_) / (counts + relevance))
    for scaled, scale in [(False, 1), (True, np.sqrt(ubm.weights_[:, None]) / deviations)]:
        model = Supervector(relevance=relevance, ubm=ubm, scaled=scaled).fit(recordings)
        vectors = (np.array(expected) * scale).reshape(4, 12)
        assert_allclose(model.transform(recordings), vectors, atol=1e-12)
        assert_allclose(model.transform([r.astype("f4") for r in recordings]), vectors, atol=1e-4)


def test_without_relevance_an_unseen_component_keeps_its_mean(X):
    ubm, far = UBM(4).fit(X), [np.full((3, 3), 900.0)]
    means = Supervector(relevance=0, ubm=ubm).fit_transform(far).reshape(4, 3)
    moved = (means != ubm.means_).any(axis=1)
    assert_allclose(means[moved], [[900, 900, 900]])


def test_a_fitted_ubm_survives_clone_and_an_unfitted_one_is_left_alone(X, recordings):
    ubm, template = UBM(4).fit(X), UBM(3)
    pipeline = clone(make_pipeline(Supervector(ubm=ubm))).fit(recordings)
    assert_array_equal(pipeline[0].ubm_.means_, ubm.means_)
    assert Supervector(ubm=template).fit_transform(recordings).shape == (4, 9)
    assert not hasattr(template, "means_")


def test_bad_frames_are_named(X, recordings):
    model = Supervector(4).fit(recordings)
    for call, cause in [
        (lambda: UBM().fit(X[:31]), "32 components need"),
        (lambda: UBM(init=start(X, 3)).fit(X), "init must be"),
        (lambda: UBM(2).fit(X * 1e200), "too large"),
        (lambda: Supervector(relevance=-1).fit(recordings), "relevance"),
        (lambda: Supervector(ubm=model.ubm_).fit([X[:, :2]]), "2 coefficients, but 3"),
        (lambda: model.transform(X), "Recording 0 must be frames x coefficients"),
        (lambda: model.transform([X, X[:0]]), "Recording 1 must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    for value in (np.nan, np.inf):
        recordings[2][7, 1] = value
        for call in (UBM(4).fit, model.ubm_.score, model.transform):
            with pytest.raises(ValueError, match="Recording 2 holds NaN or infinity at frame 7"):
                call(recordings)


def test_the_pipeline_tells_filters_apart(rng):
    labels = np.arange(30) % 3
    waves = [lfilter([1, 0.3 * label], 1, rng.standard_normal(8000)) for label in labels]
    pipeline = make_pipeline(FrameFeatures(), Supervector(2), LinearFDA(), SVC(kernel="linear"))
    assert cross_val_score(pipeline, waves, labels, cv=3).min() == 1
    table = pipeline[:2].set_output(transform="pandas").fit_transform(waves)
    assert table.columns[-1] == "supervector47"


@pytest.mark.parametrize("name", SOUND_MODELS)
def test_model_files_keep_the_whole_pipeline(name, tmp_path):
    fit, waves = SOUND_MODELS[name]
    save(model := fit(), path := tmp_path / "model.mfda")
    stored = FIXTURES / "v1" / f"{name}.mfda"
    then = np.load(stored.with_suffix(".npz"))
    now = outputs(model, waves) | {"fingerprint": fingerprint(model)}
    for loaded, expected, tolerance in [(load(path), now, 1e-12), (load(stored), then, 0.02)]:
        assert fingerprint(loaded) == expected["fingerprint"]
        for method, output in outputs(loaded, waves).items():
            if method == "predict":
                assert_array_equal(output, expected[method])
            else:
                assert_allclose(output, expected[method], atol=tolerance)


def test_a_given_ubm_is_still_fitted_after_loading(X, recordings, tmp_path):
    save(ubm := UBM(4).fit(X), path := tmp_path / "model.mfda")
    assert load(path).score(X) == ubm.score(X)
    save(Supervector(ubm=load(path)).fit(recordings), path)
    assert_array_equal(clone(load(path)).fit(recordings).ubm_.means_, ubm.means_)


def test_fingerprints_follow_the_settings():
    def of(**changes):
        pipeline = make_pipeline(FrameFeatures(), Supervector(2)).fit(CHIRPS, Y)
        return fingerprint(pipeline.set_params(**changes))

    assert of() == of(framefeatures__n_threads=1, supervector__relevance=5.0)
    changed = [of(framefeatures__hop=0.02), of(supervector__scaled=True), of()]
    assert len(set(changed)) == 3


def test_a_fitted_ubm_in_a_grid_is_used_as_it_is(rng):
    clips, y = list(rng.normal(size=(12, 200, 3))), np.arange(12) % 2
    ubm = UBM(2).fit(rng.normal(5, 1, (500, 3)))
    search = GridSearchCV(
        make_pipeline(Supervector(), LinearFDA()), {"supervector__ubm": [ubm]}, cv=2
    )
    assert_array_equal(search.fit(clips, y).best_estimator_[0].ubm_.means_, ubm.means_)
    with pytest.raises(ValueError, match="fitted with 2"):
        Supervector(ubm=ubm).set_params(ubm__n_components=8).fit(clips)
