import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from mfda.audio import AudioError, FrameFeatures, lpc, lpcc, mfcc, parcor, read

RATE = 16000
KINDS = [lpc, parcor, lpcc]
AR = np.array([1.2, -0.9, 0.4, -0.2])


@pytest.fixture
def wave(rng):
    return lfilter([0.05], [1, *-AR], rng.standard_normal(6000)).astype(np.float32)


def autocorrelations(wave, order):
    frames = sliding_window_view(wave.astype(float), 400)[::160]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = (frames - 0.97 * np.c_[frames[:, 0], frames[:, :-1]]) * np.hanning(400) ** 0.85
    return [np.correlate(frame, frame, "full")[399 : 400 + order] for frame in frames]


def assert_stable(wave, order):
    assert np.isfinite(lpcc(wave, RATE, order)).all()
    assert np.abs(parcor(wave, RATE, order)).max() < 1
    rounded = FrameFeatures(order, kind="lpc").transform([wave])[0]
    for a in [*lpc(wave, RATE, order), *rounded.astype(float)]:
        assert np.abs(np.roots([1, *-a])).max() < 1


@pytest.mark.parametrize("order", [1, 2, 3, 4, 7, 20, 41])
def test_each_order_solves_the_normal_equations(wave, order):
    expected = np.array([solve_toeplitz(r[:-1], r[1:]) for r in autocorrelations(wave, order)])
    assert_allclose(lpc(wave, RATE, order), expected, atol=1e-5)
    assert_allclose(parcor(wave, RATE, 41)[:, order - 1], expected[:, -1], atol=1e-5)


def test_an_autoregressive_process_is_recovered(rng):
    wave = lfilter([0.05], [1, *-AR], rng.standard_normal(10 * RATE))
    options = {"frame_length": 0.5, "hop": 0.25, "preemphasis": 0}
    assert_allclose(lpc(wave, RATE, 6, **options).mean(axis=0), [*AR, 0, 0], atol=0.015)
    assert_allclose(parcor(wave, RATE, 6, **options).mean(axis=0)[3:], [AR[3], 0, 0], atol=0.015)


@pytest.mark.parametrize(("n_coeffs", "order"), [(12, None), (30, 8), (5, 16)])
def test_lpcc_is_the_cepstrum_of_the_filter(wave, n_coeffs, order):
    a = lpc(wave, RATE, order or n_coeffs)
    gains = 1 / np.abs(np.fft.rfft(np.c_[np.ones(len(a)), -a], 8192))
    expected = 2 * np.fft.irfft(np.log(gains))[:, 1 : n_coeffs + 1]  # it has minimum phase
    assert_allclose(lpcc(wave, RATE, n_coeffs, order=order), expected, atol=1e-10)


@pytest.mark.parametrize("hertz", [30, 100, 440, 1000, 4000, 7990])
def test_a_pure_tone_gives_a_stable_filter(hertz):
    assert_stable(np.sin(2 * np.pi * hertz / RATE * np.arange(2000)), 16)


@pytest.mark.parametrize(
    "samples", [np.zeros(900), np.full(900, 0.3), np.eye(900)[450], np.arange(900) % 2 * 1e9]
)
def test_degenerate_waves_give_a_stable_filter(samples):
    assert_stable(samples, 40)


def test_speech_at_order_40_gives_a_stable_filter(data_dir):
    assert_stable(read(min(data_dir.glob("an4/*/*.flac")))[0][:RATE], 40)


@pytest.mark.parametrize("function", KINDS)
def test_silence_gives_zeros_and_leaves_other_frames_alone(function, wave):
    found = function(np.r_[np.zeros(800), wave], RATE)
    assert not found[:3].any()
    assert_array_equal(found[5:], function(wave, RATE))


@pytest.mark.parametrize("function", KINDS)
def test_frame_features_offer_each_kind_on_the_frames_of_mfcc(function, wave):
    features = FrameFeatures(6, kind=function.__name__, deltas=1)
    (frames,) = features.transform([wave / 1000])
    assert frames.dtype == np.float32
    assert frames.shape == mfcc(wave, RATE, 12).shape
    assert_allclose(frames[:, :6], function(wave, RATE, 6), atol=1e-5)
    assert features.get_feature_names_out()[6] == f"d_{function.__name__}1"


def test_threads_change_nothing(rng):
    wave = rng.standard_normal(20 * RATE)
    assert_array_equal(lpcc(wave, RATE, n_threads=1), lpcc(wave, RATE, n_threads=2))


def test_bad_input_names_its_cause(wave):
    with pytest.raises(ValueError, match="n_coeffs=400 is too high for frames of 400 samples"):
        lpc(wave, RATE, 400)
    with pytest.raises(ValueError, match="order must be an integer"):
        lpcc(wave, RATE, order=0)
    with pytest.raises(ValueError, match=r"kind must be one of .*'plp'"):
        FrameFeatures(kind="plp").fit()
    with pytest.raises(AudioError, match="shorter than one frame"):
        parcor(wave[:399], RATE)
    with pytest.raises(AudioError, match="sample 1 is NaN"):
        lpc([0, np.nan], RATE)
