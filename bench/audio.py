"""MFCC, the UBM, and from sound files to accuracy.

With MFDA_TEST_DATA set, the speech is AN4's, and its simulated microphone task is run too.
Otherwise it is synthetic noise.
"""

import os
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import audioflux
import kaldi_native_fbank as kaldi
import librosa
import numpy as np
import soundfile
from scipy.signal import lfilter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from bench.harness import Case, Rival
from mfda import LinearFDA
from mfda.audio import UBM, FrameFeatures, Supervector, mfcc, read
from mfda.audio.features import BANDS
from mfda.studies.simulation import through_microphone

RATE = 16000
DATA = Path(os.environ["MFDA_TEST_DATA"]) if os.environ.get("MFDA_TEST_DATA") else None
FRAMING = {"sr": RATE, "n_fft": 512, "win_length": 400, "hop_length": 160, "center": False}


@cache
def sound() -> np.ndarray:
    """At least ten minutes."""
    if DATA:
        return np.concatenate([read(path)[0] for path in sorted(DATA.glob("an4/*/*.flac"))])
    rng = np.random.default_rng(0)
    bursts = [lfilter([0.01], [1, a], rng.normal(size=1600)) for a in rng.uniform(-0.9, 0.9, 6000)]
    return np.concatenate(bursts, dtype=np.float32)


def kaldi_mfcc(wave: np.ndarray) -> np.ndarray:
    options = kaldi.MfccOptions()
    options.frame_opts.dither, options.num_ceps, options.mel_opts.num_bins = 0, 24, 40
    online = kaldi.OnlineMfcc(options)
    online.accept_waveform(RATE, (wave * 32768).tolist())  # it takes a list faster than an array
    online.input_finished()
    return np.array([online.get_frame(i) for i in range(online.num_frames_ready)])


def cepstra(name: str, waves: np.ndarray, as_list: bool = False) -> Case:
    """24 coefficients from 40 bands. Only Kaldi's conventions are ours: others agree in shape."""
    flux = audioflux.BFT(
        40, radix2_exp=9, samplate=RATE, slide_length=160,
        scale_type=audioflux.type.SpectralFilterBankScaleType.MEL,
        data_type=audioflux.type.SpectralDataType.POWER,
    )  # fmt: skip
    flux_cepstrum = audioflux.XXCC(40)

    def flux_mfcc(wave: np.ndarray) -> np.ndarray:
        return flux_cepstrum.xxcc(flux.bft(wave, result_type=1), 24).T

    def librosa_mfcc(wave: np.ndarray) -> np.ndarray:
        return librosa.feature.mfcc(y=wave, n_mfcc=24, n_mels=40, **FRAMING).T

    def each(function: Callable[[np.ndarray], np.ndarray]) -> Callable[[], list[np.ndarray]]:
        return lambda: [function(wave) for wave in waves]

    def same_shape(ours: list, theirs: list) -> bool:
        return np.allclose(np.shape(ours), np.shape(theirs), atol=1, rtol=0)

    def same_values(ours: list, theirs: list) -> bool:
        if as_list:  # from c1 up, and with a higher floor
            return np.median(np.abs(np.array(ours)[..., :-1] - np.array(theirs)[..., 1:])) < 1e-3
        return np.allclose(ours, theirs, atol=0.05)

    librosa_mfcc(waves[0, :RATE])  # compiles it
    rivals = [
        Rival("librosa", each(librosa_mfcc), same_shape, 3),
        Rival("kaldi-native-fbank", each(kaldi_mfcc), same_values, 3),
        Rival("audioFlux", each(flux_mfcc), same_shape, 2),
    ]
    ours = each(lambda wave: mfcc(wave, RATE, 24, n_mels=40))
    if as_list:
        ours = partial(FrameFeatures(n_mels=40, low_frequency=20).transform, waves)
        batch = partial(librosa.feature.mfcc, y=waves, n_mfcc=24, n_mels=40, **FRAMING)
        rivals.append(Rival("librosa, one batch", batch, speedup=3))
    return Case(f"MFCC of {name}", ours, rivals)


def mixture(X: np.ndarray, n_components: int, n_iter: int) -> Case:
    """The same passes from the same start, so at equal likelihood."""
    means = X[np.random.default_rng(0).choice(len(X), n_components, replace=False)]
    weights = np.full(n_components, 1 / n_components)
    variances = np.tile(X.var(axis=0, dtype=np.float64), (n_components, 1))
    ours = UBM(n_components, n_iter, tol=0, init=(weights, means, variances))
    peer = GaussianMixture(
        n_components, covariance_type="diag", max_iter=n_iter, tol=0,
        init_params="random_from_data",  # its cheapest, since the start below replaces it
        weights_init=weights.astype(X.dtype), means_init=means,
        precisions_init=(1 / variances).astype(X.dtype),
    )  # fmt: skip

    def agrees(a: UBM, b: GaussianMixture) -> bool:
        return abs(a.lower_bound_ - b.lower_bound_) < 0.01

    return Case(
        f"UBM {len(X):,} x 24, {n_components} mixtures, {n_iter} iterations, {X.dtype}",
        partial(ours.fit, X),
        [Rival("scikit-learn", partial(quietly, peer.fit, X), agrees, 8)],
    )


def mixture_with_start(X: np.ndarray) -> Case:
    peer = GaussianMixture(32, covariance_type="diag", max_iter=10, tol=0, random_state=0)
    return Case(
        f"UBM {len(X):,} x 24, 32 mixtures, 10 iterations, each from its own start",
        partial(UBM(32, 10, tol=0).fit, X),
        [Rival("scikit-learn", partial(quietly, peer.fit, X), speedup=8)],
        note=lambda a, b: f"log likelihood {a.score(X):.2f}; scikit-learn {b[0].score(X):.2f}",
    )


def quietly(function: Callable, *arguments: object) -> object:
    with warnings.catch_warnings(action="ignore"):  # that EM has not converged
        return function(*arguments)


def our_predictions(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    pipeline = make_pipeline(FrameFeatures(), Supervector(), LinearFDA(), SVC(kernel="linear"))
    return pipeline.fit(train, labels).predict(test)


def peer_supervectors(train: np.ndarray, test: np.ndarray, **bands: int) -> list[np.ndarray]:
    def frames(path: Path) -> np.ndarray:
        wave, _ = librosa.load(path, sr=RATE)
        return librosa.feature.mfcc(y=wave, n_mfcc=25, **FRAMING, **bands)[1:].T

    def adapted(X: np.ndarray) -> np.ndarray:
        shares = ubm.predict_proba(X)
        return ((shares.T @ X + 5 * ubm.means_) / (shares.sum(axis=0) + 5)[:, None]).ravel()

    sets = [[frames(path) for path in paths] for paths in (train, test)]
    ubm = GaussianMixture(32, covariance_type="diag", max_iter=UBM().max_iter, random_state=0)
    quietly(ubm.fit, np.concatenate(sets[0]))
    return [np.array([adapted(X) for X in recordings], np.float64) for recordings in sets]


def peer_predictions(lda: LDA, vectors: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
    return make_pipeline(lda, SVC(kernel="linear")).fit(vectors[0], labels).predict(vectors[1])


def simulate(data: Path, folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Paths, microphones and halves: 40 AN4 speakers, each utterance through every microphone.

    The other 20, every third in sorted order, are those that the defaults were chosen on.
    """
    speakers = sorted(path for path in (data / "an4").iterdir() if path.is_dir())
    del speakers[::3]
    responses = [read(path, RATE)[0] for path in sorted(data.glob("microphones/similar/*.wav"))]
    rows = []
    for number, speaker in enumerate(speakers):
        for source in sorted(speaker.glob("*.flac")):
            wave, _ = read(source)
            for label, response in enumerate(responses):
                heard, path = through_microphone(wave, response), folder / f"{len(rows)}.wav"
                soundfile.write(path, heard / max(1, np.abs(heard).max()), RATE)
                rows.append((path, label, number % 2))
    return tuple(map(np.array, zip(*rows, strict=True)))


def microphones(data: Path) -> Iterator[Case]:
    with TemporaryDirectory() as folder:
        paths, labels, halves = simulate(data, Path(folder))
        train, test, y = paths[halves == 0], paths[halves == 1], labels[halves == 0]
        shrunk = LDA("eigen", "auto")

        def peer(**bands: int) -> list[np.ndarray]:
            vectors = peer_supervectors(train, test, **bands)
            return [vectors, peer_predictions(shrunk, vectors, y)]

        def note(ours: np.ndarray, peers: list) -> str:
            (vectors, with_shrinkage), (_, other_bands) = peers[0], peer(n_mels=BANDS)
            found = {
                "accuracy on 20 other speakers (target 95%)": ours,
                "the peer": with_shrinkage,
                f"with mfda's {BANDS} bands for librosa's 128": other_bands,
                "with `LDA()`": peer_predictions(LDA(), vectors, y),
            }
            truth = labels[halves == 1]
            return "; ".join(f"{name} {np.mean(p == truth):.1%}" for name, p in found.items())

        yield Case(
            f"files to accuracy: {len(paths):,} AN4 files, 5 similar simulated microphones",
            partial(our_predictions, train, y, test),
            [Rival("librosa, GaussianMixture, shrinkage LDA, SVC", peer, speedup=5)],
            note=note,
        )


def cases() -> Iterator[Case]:
    ten_minutes = sound()[: 600 * RATE]
    yield cepstra("one 10-minute wave", ten_minutes[None])
    yield cepstra("600 one-second waves", ten_minutes.reshape(600, RATE), as_list=True)
    yield cepstra("100 one-second waves, a call each", ten_minutes.reshape(600, RATE)[:100])
    hop = len(sound()) // 501_000 / RATE  # short enough for half a million distinct frames
    X = FrameFeatures(hop=hop).transform([sound()])[0][:500_000]
    yield mixture(X, 32, 10)
    yield mixture_with_start(X)
    yield mixture(X[:5000], 32, 10)
    yield mixture(X, 512, 10)  # scikit-learn needs several gigabytes for this
    if DATA:
        yield from microphones(DATA)
