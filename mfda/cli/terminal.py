"""Printing. Users' text is never read as markup."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mfda.io.names import listed

if TYPE_CHECKING:
    from rich.console import Console


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    return Console(file=stream, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar(*, hidden: bool = False) -> Iterator[Callable[[str, float | None], None]]:
    """A function that shows a step's name and any fraction done, if stderr is a terminal."""
    if hidden or not sys.stderr.isatty():
        yield lambda step, done: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    with Progress(
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as progress:
        task = progress.add_task("", total=None)
        yield lambda step, done: progress.update(
            task, description=step, completed=done, total=None if done is None else 1
        )


def column_lines(
    features: Sequence[str], without_numbers: Sequence[str], index: Sequence[str]
) -> list[str]:
    """Which columns are the features, and which were left out unasked."""
    lines = [f"Features ({len(features):,}): {listed(features)}"]
    for reason, names in (("no numbers", without_numbers), ("row index", index)):
        if names:
            lines.append(f"Left out ({reason}): {listed(names, limit=len(names))}")
    return lines
