"""The `progress` parameter of long searches."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = bool | Callable[[float], None]


@contextmanager
def reporting(progress: Progress, title: str) -> Iterator[Callable[[float], None]]:
    """A function to call with the share done. True draws a bar on a terminal or in a notebook."""
    if callable(progress):
        yield progress
    elif not progress:
        yield lambda share: None
    else:
        from rich import console
        from rich import progress as bars

        with bars.Progress(console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=1)
            yield lambda share: bar.update(task, completed=share)
