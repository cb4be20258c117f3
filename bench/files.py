"""The commands on files.

Needs 12 GB in the temporary folder. MFDA_BENCH_SCALE=0.1 makes a trial with a tenth of the rows.
"""

import io
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import mfda
from bench.harness import Case, Command, Rival, classes, same_span

SCALE = float(os.environ.get("MFDA_BENCH_SCALE", "1"))
WIDTH, N_CLASSES = 256, 10
BLOCK_ROWS = int(800_000 * SCALE)  # ten of these make 8 GB
CSV_ROWS = int(200_000 * SCALE)


def command(*arguments: object) -> Command:
    return Command([sys.executable, "-m", "mfda", *arguments])


def peer(*arguments: object) -> Command:
    return Command([sys.executable, Path(__file__).with_name("peer_files.py"), *arguments])


def size(path: Path) -> str:
    return f"{path.stat().st_size / 1e9:.2g} GB"


def save_repeated(path: Path, block: np.ndarray, times: int) -> Path:
    header = np.lib.format.header_data_from_array_1_0(block)
    with path.open("wb") as file:
        shape = (times * len(block), *block.shape[1:])
        np.lib.format.write_array_header_1_0(file, header | {"shape": shape})
        for _ in range(times):
            block.tofile(file)
        os.fsync(file.fileno())
    return path


def read(path: Path) -> None:
    buffer = bytearray(1 << 20)
    with io.FileIO(path) as file:
        while file.readinto(buffer):
            pass


def from_disk(path: Path, run: Callable[[], object]) -> Callable[[], object]:
    """`run`, after `path` has been dropped from the page cache."""

    def evict() -> None:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    if isinstance(run, Command):
        return Command(run.arguments, prepare=evict)
    return lambda: (evict(), run())


def matrices(folder: Path, X: np.ndarray, y: np.ndarray) -> Iterator[Case]:
    def commands(times: int) -> tuple[Path, Command, Command]:
        data = save_repeated(folder / f"X{times}.npy", X, times)
        labels = save_repeated(folder / f"y{times}.npy", y, times)
        model = folder / f"{times}.mfda"
        fit = command("fit", data, "--labels", labels, "-o", model)
        return data, fit, command("transform", model, data, "-o", folder / f"Z{times}.npy")

    def fit_in_memory() -> mfda.LinearFDA:
        return [mfda.LinearFDA().fit(X, y) for _ in range(10)][-1]

    def same_model(_: str, in_memory: mfda.LinearFDA) -> bool:
        streamed = mfda.load(folder / "10.mfda")
        return same_span(streamed.transform(X[:5000]), in_memory.transform(X[:5000]), 0.02)

    def same_rows(*_: object) -> bool:
        last = np.load(folder / "Z10.npy", "r")[-5000:]
        return np.allclose(last, mfda.load(folder / "10.mfda").transform(X[-5000:]), atol=1e-4)

    _, small_fit, small_transform = commands(1)
    data, fit, transform = commands(10)
    small_fit(), small_transform(), fit()  # the models, and the memory of a tenth of the rows
    name = f"{size(data)} float32 .npy, {10 * len(X):,} x {WIDTH}"

    def limit(small: Command) -> float:
        """500 MB, and the same as a tenth of the rows takes, give or take a batch."""
        return min(500e6, 1.15 * small.peak)

    yield Case(
        f"mfda fit, {name}, cached",
        fit,
        [
            Rival("`LinearFDA.fit` on as many rows", fit_in_memory, same_model, within=1.5),
            Rival("a tenth of the rows", small_fit, within=11),
        ],
        memory=limit(small_fit),
    )
    yield Case(
        f"mfda transform, {name}, cached",
        transform,
        [
            Rival("reading the file", partial(read, data), same_rows, within=1.5),
            Rival("a tenth of the rows", small_transform, within=11),
        ],
        memory=limit(small_transform),
    )
    if hasattr(os, "posix_fadvise"):
        yield Case(
            f"mfda transform, {name}, from disk",
            from_disk(data, transform),
            [
                Rival(
                    "reading the file", from_disk(data, partial(read, data)), same_rows, within=1.5
                )
            ],
            memory=500e6,
        )
    data.unlink()


def tables(folder: Path, X: np.ndarray, y: np.ndarray, suffix: str) -> Iterator[Case]:
    data, out, peer_out = (folder / f"{stem}{suffix}" for stem in ("data", "out", "peer"))
    model, peer_model = folder / "table.mfda", folder / "peer.joblib"
    table = pa.table({f"x{i}": column for i, column in enumerate(X.T)} | {"label": y})
    is_csv = suffix == ".csv"
    (pyarrow.csv.write_csv if is_csv else pq.write_table)(table, data)
    del table
    engines = ("c", "pyarrow") if is_csv else ("pyarrow",)

    def same_output(*_: object) -> bool:
        load = pd.read_csv if is_csv else pd.read_parquet
        return same_span(*(load(path).to_numpy()[-5000:] for path in (out, peer_out)), 0.02)

    def rivals(verb: str, agrees: Callable[..., bool] | None) -> list[Rival]:
        runs = {engine: peer(verb, engine, data, peer_model, peer_out) for engine in engines}
        return [
            Rival(f"pandas ({engine} engine) + scikit-learn", run, agrees, speedup=2)
            for engine, run in runs.items()
        ]

    name = f"{size(data)} {'CSV' if is_csv else 'Parquet'}, {len(X):,} x {WIDTH}"
    fit, peer_fits = command("fit", data, "--label", "label", "-o", model), rivals("fit", None)
    yield Case(f"mfda fit, {name}", fit, peer_fits, memory=1e9)
    if not model.exists():  # the case above was not chosen
        fit(), peer_fits[-1].run()
    transform = command("transform", model, data, "-o", out)
    yield Case(f"mfda transform, {name}", transform, rivals("transform", same_output), memory=1e9)
    data.unlink()
    model.unlink()


def start_up(folder: Path) -> Iterator[Case]:
    yield Case("mfda --help", command("--help"), seconds=0.3)
    X, y = classes(100, 4, 3)
    data, model = folder / "tiny.csv", folder / "tiny.mfda"
    pd.DataFrame(X, columns=list("abcd")).assign(label=y).to_csv(data, index=False)
    command("fit", data, "--label", "label", "-o", model)()
    imports = Command([sys.executable, "-c", "import sklearn, pandas"])
    yield Case(
        "mfda transform, CSV of 100 x 4",
        command("transform", model, data, "-o", folder / "tiny-out.csv"),
        [Rival("`import sklearn, pandas`", imports, within=1)],
    )


def cases() -> Iterator[Case]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        yield from start_up(folder)
        X, y = classes(BLOCK_ROWS, WIDTH, N_CLASSES, np.float32)
        yield from tables(folder, X, y, ".parquet")
        yield from tables(folder, X[:CSV_ROWS], y[:CSV_ROWS], ".csv")
        yield from matrices(folder, X, y)
