"""Linear prediction and pitch.

With MFDA_TEST_DATA set, the speech is real. Otherwise it is synthetic. Praat is under the GPL, and
nothing but this benchmark uses it.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import librosa
import numpy as np
import parselmouth
from scipy.signal import lfilter

from bench.audio import DATA, RATE, sound
from bench.harness import Case, Rival
from mfda.audio import lpc, pitch, read
from mfda.audio.framing import Framing

ORDER = 20


def prediction(name: str, waves: np.ndarray) -> Case:
    """librosa is handed the frames ready cut. It uses Burg's method, so agreement is loose."""
    framing = Framing(RATE, 0.025, 0.010, 0.97)

    def cut(wave: np.ndarray) -> np.ndarray:
        return framing.map(lambda rows, out: np.copyto(out, rows), wave, 1, 400, 400)[0]

    def peer(frames: list[np.ndarray]) -> list[np.ndarray]:
        return [librosa.lpc(rows, order=ORDER) for rows in frames]

    def peer_by_frame(frames: list[np.ndarray]) -> list[list[np.ndarray]]:
        return [peer(list(rows)) for rows in frames]

    def agrees(ours: list, theirs: list) -> bool:
        return np.median(np.abs(np.array(ours) + np.array(theirs)[..., 1:])) < 0.01

    frames = [cut(wave) for wave in waves]
    peer([frames[0][:2], frames[0][0]])  # compiles it
    return Case(
        f"LPC of order {ORDER}, {name}",
        lambda: [lpc(wave, RATE, ORDER) for wave in waves],
        [
            Rival("librosa, all frames at once", partial(peer, frames), agrees, 5),
            Rival("librosa, a frame at a time", partial(peer_by_frame, frames), agrees, 5),
        ],
    )


def agreement(ours: list, praat: list) -> tuple[float, float]:
    """Over Praat's frames and our nearest: the shares within 20% and with the same voicing."""
    nearest = [
        f0[np.rint((track.xs() - times[0]) / 0.010).astype(int).clip(0, len(f0) - 1)]
        for (times, f0), track in zip(ours, praat, strict=True)
    ]
    a = np.concatenate(nearest)
    b = np.concatenate([track.selected_array["frequency"] for track in praat])
    both = (a > 0) & (b > 0)
    return np.mean(np.abs(a[both] / b[both] - 1) <= 0.2), np.mean((a > 0) == (b > 0))


def tracking(name: str, waves: Sequence[np.ndarray]) -> Case:
    """Praat's To Pitch at its defaults: 75 to 600 Hz, every 10 ms."""
    sounds = [parselmouth.Sound(wave.astype(np.float64), RATE) for wave in waves]

    def agrees(ours: list, praat: list) -> bool:
        close, same = agreement(ours, praat)
        return close >= 0.98 and same >= 0.9

    def note(ours: list, peers: list) -> str:
        close, same = agreement(ours, peers[0])
        return (
            f"within 20% of Praat on {close:.1%} of frames that both call voiced (target 98%); "
            f"the same voicing on {same:.1%} of frames (target 90%)"
        )

    return Case(
        f"pitch of {name}",
        lambda: [pitch(wave, RATE) for wave in waves],
        [Rival("Praat", lambda: [each.to_pitch() for each in sounds], agrees, 3)],
        note=note,
    )


def synthetic_voice() -> np.ndarray:
    """Ten minutes of a gliding, pulsed source through one resonance, with noise in the pauses."""
    seconds = np.arange(600 * RATE) / RATE
    cycles = np.cumsum(170 + 70 * np.sin(seconds)) / RATE
    source = (cycles % 1 - 0.5) * (seconds % 0.7 < 0.4)
    noise = np.random.default_rng(0).normal(0, 0.02, len(source))
    return lfilter([0.05], [1, -1.7, 0.8], source + noise).astype(np.float32)


def cases() -> Iterator[Case]:
    ten_minutes = sound()[: 600 * RATE]
    yield prediction("one 10-minute wave", ten_minutes[None])
    yield prediction("100 one-second waves, a call each", ten_minutes.reshape(600, RATE)[:100])
    if not DATA:
        yield tracking("one synthetic 10-minute wave", [synthetic_voice()])
        return
    # The tracker's constants were checked on every third AN4 speaker, and on no other speech.
    speakers = sorted(path for path in (DATA / "an4").iterdir() if path.is_dir())
    del speakers[::3]
    english = [read(path)[0] for speaker in speakers for path in sorted(speaker.glob("*.flac"))]
    arabic = [read(path)[0] for path in sorted(DATA.glob("arabic-words/**/*.flac"))]
    yield tracking("one 10-minute wave of AN4", [np.concatenate(english)[: 600 * RATE]])
    yield tracking(f"{len(english)} AN4 utterances by 40 speakers, a call each", english)
    yield tracking(f"{len(arabic)} one-second Arabic words by 30 speakers, a call each", arabic)
