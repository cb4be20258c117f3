"""Overlapping one stage of a stream with the next."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")


def prefetched(items: Iterable[T]) -> Generator[T, None, None]:
    """The same items. Another thread makes the next one while the caller works on this one."""
    boxed = ([item] for item in items)
    with closing(boxed), ThreadPoolExecutor(1) as maker:
        ahead = maker.submit(next, boxed, None)
        while box := ahead.result():
            ahead = maker.submit(next, boxed, None)
            yield box.pop()
