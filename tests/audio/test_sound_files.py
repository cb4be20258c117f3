import shutil
import sys
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

from mfda.audio import AudioError, AudioInfo, FrameFeatures, info, read


def tone(rate, hertz=440):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)


@pytest.fixture
def m4a(tmp_path):
    with av.open(path := tmp_path / "memo.m4a", "w") as container:
        stream = container.add_stream("alac", 16000, layout="stereo")
        samples = np.array([tone(16000) * 32768, np.zeros(16000)], np.int16)
        frame = av.AudioFrame.from_ndarray(samples, "s16p", "stereo")
        frame.rate, frame.pts, frame.time_base = 16000, 0, Fraction(1, 16000)
        container.mux(stream.encode(frame) + stream.encode())
    return path


def test_channels_are_averaged_and_resampled(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.outer(tone(44100), [1, 0, 0.5]), 44100, "FLOAT")
    assert info(path) == AudioInfo(44100, 3, "FLOAT")
    for asked, expected in [(None, 44100), (16000, 16000)]:
        wave, rate = read(path, asked)
        assert (wave.dtype, rate) == (np.float32, expected)
        assert_allclose(wave[200:-200], tone(rate)[200:-200] / 2, atol=1e-4)


@pytest.mark.parametrize("name", ["PRISE été 1.WAV", "a.raw", "a.mp3", "a"])
def test_the_name_does_not_decide_the_format(name, tmp_path):
    soundfile.write(path := tmp_path / name, tone(8000), 8000, format="FLAC")
    assert info(path).codec == "FLAC"
    assert_allclose(read(str(path))[0], tone(8000), atol=1e-4)


def test_m4a_is_read_with_the_extra_and_names_it_without(m4a, monkeypatch):
    assert info(m4a) == AudioInfo(16000, 2, "ALAC")
    assert_allclose(read(m4a)[0], tone(16000) / 2, atol=1e-4)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(AudioError, match=r"memo.m4a: .*'av' extra"):
        read(m4a)


def test_a_playlist_is_not_followed(m4a):
    (path := m4a.with_name("list.wav")).write_text(f"ffconcat version 1.0\nfile {m4a.name}\n")
    with pytest.raises(AudioError, match="not a known kind"):
        read(path)


def test_a_flac_stream_of_unknown_length_is_read(tmp_path):
    soundfile.write(path := tmp_path / "piped.flac", tone(8000), 8000)
    content = bytearray(path.read_bytes())
    content[22:26] = bytes(4)  # the count of samples in STREAMINFO
    path.write_bytes(content)
    assert_allclose(read(path)[0], tone(8000), atol=1e-4)


def cut_flac(path):
    soundfile.write(path, tone(48000), 48000, format="FLAC")
    path.write_bytes(path.read_bytes()[:5000])


BAD = {
    "cannot open it": lambda path: None,
    "file is empty": lambda path: path.touch(),
    "not a known kind": lambda path: path.write_text("not sound\n" * 50),
    "damaged or cut short": cut_flac,
    "recording is empty": lambda path: soundfile.write(path, [], 16000),
    "shorter than one frame": lambda path: soundfile.write(path, np.ones(1000), 48000),
    "sample 1 is NaN": lambda path: soundfile.write(path, [0, np.nan], 8000, "FLOAT"),
    "sample 0 is inf": lambda path: soundfile.write(path, [np.inf], 8000, "FLOAT"),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_clip_is_named_once_and_closed(cause, tmp_path):
    BAD[cause](path := tmp_path / "clip.wav")
    with pytest.raises(AudioError, match=cause) as caught:
        FrameFeatures().transform([tone(16000), path, tone(16000)])
    assert str(caught.value).count(str(path)) == 1
    assert str(path) not in [file.path for file in psutil.Process().open_files()]


def reference(path):
    """Another decoder's samples, with channels averaged, and their rate."""
    if path.parent.name == "scipy" and not ("ulaw" in path.name or "rf64" in path.name):
        rate, samples = wavfile.read(path)
        if samples.dtype.kind != "f":
            half = 2.0 ** (8 * samples.itemsize - 1)
            samples = samples / half - (samples.dtype.kind == "u")
        return samples.reshape(len(samples), -1).mean(axis=1), rate
    with av.open(path) as container:
        packed = av.AudioResampler("dbl")  # some releases crash on eight planes
        frames = [piece for frame in container.decode(audio=0) for piece in packed.resample(frame)]
        samples = np.vstack([frame.to_ndarray().reshape(frame.samples, -1) for frame in frames])
        return samples.mean(axis=1), frames[0].rate


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_real_files_give_the_right_samples_or_a_way_forward(data_dir, tmp_path):
    refused = []
    for path in sorted(data_dir.glob("audio-formats/*/*.*")):
        expected, rate = reference(path)
        try:
            wave, _ = read(path, rate)
        except AudioError as error:
            assert path.name in str(error) and "WAV or FLAC" in str(error)
            refused.append(path.stem[-5:])
            continue
        if path.suffix == ".opus":  # the decoders work at different rates
            assert len(wave) == pytest.approx(len(expected), abs=6)
            assert np.corrcoef(wave[:24000], expected[:24000])[0, 1] > 0.9
        else:
            assert_allclose(wave, expected, atol=1e-5, err_msg=path.name)
        assert_array_equal(read(shutil.copyfile(path, tmp_path / "renamed.au"), rate)[0], wave)
    assert refused == ["36bit", "45bit", "53bit"]


@pytest.mark.parametrize("kind", ["MP3", "OGG"])
def test_joined_files_are_read_whole_and_single_ones_need_no_extra(kind, tmp_path, monkeypatch):
    path = tmp_path / "one"
    for rate, seconds in [(8000, 0.2), (48000, 0.3), (44100, 3), (16000, 2)]:
        noise = np.random.default_rng(0).uniform(-0.5, 0.5, int(rate * seconds))
        soundfile.write(path, noise, rate, format=kind)
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "av", None)
            assert len(read(path)[0]) == len(noise)
    soundfile.write(other := tmp_path / "other", noise, rate, format=kind)
    path.write_bytes(path.read_bytes() + other.read_bytes())
    assert len(read(path)[0]) == pytest.approx(2 * len(noise), rel=0.06)


def test_a_variable_rate_mp3_with_no_index_is_read_whole(tmp_path):
    wave = np.random.default_rng(0).uniform(-0.5, 0.5, 48000).astype(np.float32)
    wave[8000:] = tone(40000) / 100  # so that its first frames suggest a shorter file
    with av.open(path := tmp_path / "memo.mp3", "w", options={"write_xing": "0"}) as container:
        quality = {"flags": "+qscale", "global_quality": "236"}
        stream = container.add_stream("libmp3lame", 16000, quality, layout="mono")
        frame = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
        frame.rate = 16000
        container.mux(stream.encode(frame) + stream.encode())
    assert len(read(path)[0]) >= len(wave)


def test_an_unfinished_wav_header(tmp_path):
    soundfile.write(path := tmp_path / "cut.wav", tone(16000), 16000)
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = (36).to_bytes(4, "little"), bytes(4)
    path.write_bytes(content)
    assert_allclose(read(path)[0], tone(16000), atol=1e-4)


def test_an_absurd_length_names_the_file(tmp_path):
    soundfile.write(path := tmp_path / "long.flac", tone(16000), 16000)
    content = bytearray(path.read_bytes())
    content[21] |= 15
    path.write_bytes(content)
    with pytest.raises(AudioError, match=r"long\.flac"):
        read(path)
