"""Sound files: libsndfile reads most, and FFmpeg, through PyAV, the rest."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mfda.audio.checks import require_number
from mfda.audio.waves import AudioError, as_wave, named, resample

UNKNOWN_LENGTH = 2**63 - 1  # what libsndfile reports for a file that was written to a pipe
TRAILER = 512  # bytes after the sound that may be a tag or padding
# Only containers that hold their own sound: a playlist would make FFmpeg open other addresses.
CONTAINERS = "aac,ac3,aiff,amr,ape,asf,avi,caf,flac,matroska,mov,mp3,nistsphere,ogg,w64,wav,wv"
CONVERT = "Export it again as 16- or 24-bit WAV or FLAC."


@dataclass(frozen=True)
class AudioInfo:
    """What a file's header says. `codec` is a name such as "PCM_16", "FLAC" or "AAC"."""

    sample_rate: int
    channels: int
    codec: str


Opened = tuple[AudioInfo, Callable[[], np.ndarray]]  # the function decodes it to mono


def read(path: str | os.PathLike[str], sample_rate: int | None = None) -> tuple[np.ndarray, int]:
    """A file's samples and their rate: float32, full scale 1, channels averaged.

    The format is judged by content. Given `sample_rate`, the samples are resampled to it.
    A file that is unreadable or empty, or holds NaN, raises AudioError.
    """
    if sample_rate is not None:
        require_number("sample_rate", sample_rate, 1)
    with _open(Path(path)) as (header, decode):
        wave, _ = as_wave(decode())
    rate = sample_rate or header.sample_rate
    return resample(wave, header.sample_rate, rate), rate


def info(path: str | os.PathLike[str]) -> AudioInfo:
    """A file's sample rate, channel count and codec, without decoding it."""
    with _open(Path(path)) as (header, _):
        return header


@contextmanager
def _open(path: Path) -> Iterator[Opened]:
    import soundfile

    with named(path):
        try:
            with path.open("rb", buffering=0) as file:
                if (size := os.fstat(file.fileno()).st_size) == 0:
                    raise AudioError("the file is empty.")
                descriptor = os.dup(file.fileno())
        except OSError as error:
            raise AudioError(f"cannot open it: {error.strerror}.") from None
        try:  # a descriptor has no extension to mislead; libsndfile closes it, also on failure
            sound = soundfile.SoundFile(descriptor)
        except soundfile.LibsndfileError:
            sound = None
        if sound is None or sound.frames == UNKNOWN_LENGTH:
            del sound  # closes it
            with _open_with_av(path) as opened:
                yield opened
            return

        def decode() -> np.ndarray:
            try:
                samples = sound.read(sound.frames, "float32", always_2d=True)
            except MemoryError:
                hours = sound.frames / sound.samplerate / 3600
                raise AudioError(
                    f"its header claims {hours:,.0f} hours: too long to hold."
                ) from None
            # libsndfile stops at the length that it found or guessed: too soon for an MP3 of
            # variable rate with no index, for joined files, and for an unfinished header.
            unread = size - os.lseek(descriptor, 0, os.SEEK_CUR)
            if (sound.format in ("MP3", "OGG") or not len(samples)) and unread > TRAILER:
                with _open_with_av(path) as (_, decode_all):
                    return decode_all()
            return _mono(samples)

        codec = "FLAC" if sound.format == "FLAC" else sound.subtype
        try:
            with sound:
                yield AudioInfo(sound.samplerate, sound.channels, codec), decode
        except soundfile.LibsndfileError as error:
            cause = error.error_string.rstrip(".")
            raise AudioError(f"it is damaged or cut short ({cause}). {CONVERT}") from None


@contextmanager
def _open_with_av(path: Path) -> Iterator[Opened]:
    try:
        import av
    except ImportError:
        raise AudioError(
            "libsndfile cannot read it whole. For M4A, AMR and the like, install mfda's 'av' extra "
            "(pip install av), or convert it to WAV or FLAC."
        ) from None

    def decode(stream: Any) -> np.ndarray:
        to_float = av.AudioResampler("flt", rate=stream.codec_context.sample_rate)
        samples = bytearray()
        for frame in chain(stream.container.decode(stream), [None]):  # None flushes
            for piece in to_float.resample(frame):
                samples += _mono(piece.to_ndarray().reshape(piece.samples, -1)).data
        return np.frombuffer(samples, np.float32)

    options = {"format_whitelist": CONTAINERS}
    # Before release 19, PyAV fails on tags that are not UTF-8 unless told otherwise.
    tags: dict[str, Any] = (
        {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    )
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=options, **tags) as container,
        ):
            stream = next(iter(container.streams.audio), None)
            if (
                stream is None
                or stream.codec_context is None
                or not stream.codec_context.sample_rate
            ):
                raise AudioError(f"it holds no sound in a known encoding. {CONVERT}")
            context = stream.codec_context
            codec = context.codec.canonical_name.upper()
            header = AudioInfo(context.sample_rate, context.layout.nb_channels, codec)
            yield header, lambda: decode(stream)
    except AudioError:
        raise
    except (av.FFmpegError, OSError, ValueError):
        raise AudioError(f"it is damaged, or not a known kind of sound file. {CONVERT}") from None


def _mono(samples: np.ndarray) -> np.ndarray:
    """The mean of the columns; `mean` itself is slow along so short an axis."""
    n_channels = samples.shape[1]
    if n_channels == 1:
        return samples[:, 0]
    return np.einsum("ij,j->i", samples, np.full(n_channels, 1 / n_channels, np.float32))
