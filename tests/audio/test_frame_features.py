import tracemalloc

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from mfda.audio import AudioError, FrameFeatures, mfcc, read


@pytest.fixture
def wave(rng):
    """Coloured noise that swells by 40 dB, on an offset."""
    noise = lfilter([0.05], [1, -0.8], rng.standard_normal(16000))
    return (noise * np.geomspace(0.01, 1, 16000) + 0.01).astype(np.float32)


def kaldi_mfcc(wave, rate, frame=(), mel=(), **rest):
    kaldi = pytest.importorskip("kaldi_native_fbank")
    options = kaldi.MfccOptions()
    frame = {"dither": 0, "samp_freq": rate, **dict(frame)}
    for group, values in [(options.frame_opts, frame), (options.mel_opts, mel), (options, rest)]:
        for name, value in dict(values).items():
            setattr(group, name, value)
    online = kaldi.OnlineMfcc(options)
    online.accept_waveform(rate, (wave * 32768).tolist())
    online.input_finished()
    return np.array([online.get_frame(i) for i in range(online.num_frames_ready)])


def features(wave, **options):
    return FrameFeatures(**options).transform([wave])[0]


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100, 48000])
def test_the_defaults_are_kaldis(wave, rate):
    wave[5000:8000] = 0
    assert_allclose(mfcc(wave, rate), kaldi_mfcc(wave, rate), atol=5e-3)


def test_the_options_are_kaldis(wave):
    ours = mfcc(
        wave, 16000, 24, n_mels=30, frame_length=0.032, hop=0.05, low_frequency=100,
        high_frequency=7000, preemphasis=0.5, lifter=0, energy=False,
    )  # fmt: skip
    theirs = kaldi_mfcc(
        wave, 16000, num_ceps=24, cepstral_lifter=0, use_energy=False,
        frame={"frame_length_ms": 32, "frame_shift_ms": 50, "preemph_coeff": 0.5},
        mel={"num_bins": 30, "low_freq": 100, "high_freq": 7000},
    )  # fmt: skip
    assert_allclose(ours, theirs, atol=5e-4)


def test_real_speech_gives_kaldis_values(data_dir):
    wave, rate = read(min(data_dir.glob("an4/*/*.flac")))
    assert_allclose(mfcc(wave, rate), kaldi_mfcc(wave, rate), atol=5e-3)


def test_frame_features_are_the_cepstrum_without_c0(wave):
    expected = kaldi_mfcc(wave, 16000, mel={"num_bins": 40, "low_freq": 20}, num_ceps=25)
    assert_allclose(features(wave, n_mels=40, low_frequency=20), expected[:, 1:], atol=1e-2)


@pytest.mark.parametrize("gain", [1e-20, 1e-4, -0.3, 3e4])
def test_gain_has_no_effect(wave, gain):
    wave[5000:8000] = 0
    assert_allclose(features(wave * gain), features(wave), atol=1e-2)


def test_integers_are_16_bit_samples(wave):
    samples = (wave * 32768).astype(np.int16)
    assert_array_equal(mfcc(samples, 16000), mfcc(samples / 32768, 16000))


@pytest.mark.parametrize("level", [0, 0.5, 1e-42])
def test_silence_is_finite(level):
    silence = np.full(4000, level)
    assert np.isfinite(mfcc(silence, 16000)).all()
    found = features(silence, deltas=2, drop_silence=30, subtract_mean=True)
    assert_allclose(found, np.zeros((23, 72)), atol=1e-4)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 48000, 96000])
def test_the_default_bands_fit_every_usual_rate(wave, rate):
    assert features(wave, sample_rate=rate).shape[1] == 24


def test_deltas_are_least_squares_slopes(wave):
    found = features(wave, deltas=2)
    assert len(FrameFeatures(deltas=2).get_feature_names_out()) == found.shape[1] == 72
    plain, first, second = np.hsplit(found, 3)
    assert_array_equal(plain, features(wave))
    for values, slope, rows in [
        (plain, first[10], range(8, 13)),
        (plain, first[0], [0, 0, 0, 1, 2]),
        (first, second[10], range(8, 13)),
    ]:
        assert_allclose(slope, np.polyfit(range(5), values[list(rows)], 1)[0], atol=1e-4)


def test_quiet_frames_are_dropped_before_the_mean_is_taken(wave):
    decibels = mfcc(wave, 16000)[:, 0] * 10 / np.log(10)
    kept = features(wave)[decibels > decibels.max() - 20]
    assert 30 < len(kept) < 70
    assert_array_equal(features(wave, drop_silence=20), kept)
    centred = features(wave, drop_silence=20, subtract_mean=True)
    assert_allclose(centred, kept - kept.mean(axis=0), atol=1e-4)


def test_paths_waves_and_pairs_agree(wave, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", wave, 22050, "FLOAT")
    resampled = soxr.resample(wave, 22050, 16000)
    lists = [
        [path, str(path), (wave, 22050), resampled, resampled.tolist()],
        resampled[None],
        np.array([str(path)]),
        pd.Series([path], index=[7]),
        pd.DataFrame({"path": [str(path)]}),
    ]
    for X in lists:
        assert_array_equal(FrameFeatures().fit_transform(X), [features(resampled)] * len(X))


def test_threads_change_neither_bits_nor_order(wave):
    long = np.tile(wave, 40)
    assert_array_equal(mfcc(long, 16000, n_threads=3), mfcc(long, 16000, n_threads=1))
    assert_allclose(mfcc(long, 16000)[-98:], mfcc(wave, 16000), atol=1e-3)
    waves = [wave[: 400 + 300 * n] for n in range(40)]
    for one, found in zip(waves, FrameFeatures(n_threads=3).transform(waves), strict=True):
        assert_array_equal(found, features(one))


def test_memory_is_the_output_and_a_block(wave):
    long = np.tile(wave, 300)
    tracemalloc.start()
    found = features(long, n_threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < found.nbytes + 4e6 < long.nbytes / 2


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        ([], "empty"),
        (np.ones(399), "shorter than one frame"),
        (np.r_[np.ones(500), np.nan], "sample 500 is NaN"),
        ((np.full(900, 1e300), 8000), "sample 0 is inf"),
        (np.ones((900, 2)), "shape"),
        ((np.ones(900), 0), "sample rate"),
        ((16000, np.ones(900)), "sample rate"),
        (None, "shape"),
    ],
)
def test_a_bad_wave_is_named_by_its_place(wave, recording, cause):
    with pytest.raises(AudioError, match=f"Recording 1: .*{cause}"):
        FrameFeatures().transform([wave, recording])


@pytest.mark.parametrize("X", ["a.wav", np.ones(900), (np.ones(900), 16000), []])
def test_what_is_not_a_list_of_recordings_is_refused(X):
    with pytest.raises(ValueError, match="list"):
        FrameFeatures().transform(X)


@pytest.mark.parametrize(
    "option",
    [
        {"n_coeffs": 0}, {"n_mels": 24}, {"n_mels": 200}, {"sample_rate": None}, {"hop": 0},
        {"frame_length": 25}, {"high_frequency": 9000}, {"low_frequency": 8000}, {"deltas": 3},
        {"drop_silence": True}, {"drop_silence": -30},
    ],
)  # fmt: skip
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        FrameFeatures(**option).fit()


@pytest.mark.parametrize("rate", [4000, 5000, 8000, 10000, 10240, 11025, 96000])
def test_the_default_bands_suit_any_rate(wave, rate):
    frames = features(wave, sample_rate=rate)
    assert frames.shape[1] == 24
    assert np.isfinite(frames).all()


@pytest.mark.parametrize("kind", ["mfcc", "lpcc"])
def test_a_recording_does_not_depend_on_its_neighbours(kind, rng):
    lengths = [400, 401, 559, 560, 60_000, *rng.integers(400, 9000, 90), 70_000]
    waves = [10 ** rng.uniform(-4, 0) * rng.normal(size=length) for length in lengths]
    front_end = FrameFeatures(kind=kind, deltas=1, subtract_mean=True, drop_silence=20)
    for frames, wave in zip(front_end.transform(waves), waves, strict=True):
        assert_allclose(frames, front_end.transform([wave])[0], rtol=1e-5, atol=1e-4)
