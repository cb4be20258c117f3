"""Files that appear whole or not at all."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a hidden file that replaces `path` only if the block ends without an error."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not an ordinary file, so it cannot be replaced")
    partial = path.with_name(f".{path.name}.{token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def remove_drafts(folder: Path, names: Collection[str]) -> None:
    """Delete what killed processes left of the files of these names."""
    for draft in folder.glob(".*.*.partial"):
        if draft.name[1:].rsplit(".", 2)[0] in names:
            draft.unlink(missing_ok=True)


def refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Raise ValueError if an output is one of the inputs, under whatever name."""
    taken = set(map(_identity, inputs))
    for output in filter(Path.exists, outputs):
        if _identity(output) in taken:
            raise ValueError(f"{output} is also an input; choose another place for the output")


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before long work, a place where its result could not be kept."""
    refuse_overwriting(inputs, [path])
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: the folder {path.parent} is read-only")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
