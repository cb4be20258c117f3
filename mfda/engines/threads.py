"""Row blocks on Python threads, sharing the cores with BLAS."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any

import joblib
import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that threadpoolctl must find)
from threadpoolctl import ThreadpoolController

Part = range | np.ndarray  # the rows that one thread works on
Block = slice | np.ndarray

MAX_THREADS = 48  # the OpenBLAS in wheels takes at most 64 callers
MIN_WORK = 1.5e7  # operations that repay starting a thread

_budget: ContextVar[int | None] = ContextVar("mfda_threads", default=None)
_cpu_count = cache(joblib.cpu_count)  # knows container quotas, but is slow


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _BlasLimit:
    """BLAS's process-wide thread count: the lowest one in use, and the user's own when none is."""

    def __init__(self) -> None:
        self.requests: list[int] = []
        self.users: list[int] = []
        self.after_fork()

    def after_fork(self) -> None:
        self.lock = threading.Lock()
        self.callers = threading.Semaphore(MAX_THREADS)
        if self.requests:  # they belong to threads that the child does not have
            self.requests = []
            self._apply()

    def user_limit(self) -> int:
        with self.lock:
            self._remember()
            return min(self.users, default=MAX_THREADS)

    @contextmanager
    def at(self, count: int) -> Iterator[None]:
        with self.lock:
            self._remember()
            requests = self.requests
            requests.append(count)
            self._apply()
        try:
            yield
        finally:
            with self.lock:
                requests.remove(count)
                self._apply()

    def _remember(self) -> None:
        if not self.requests:
            self.users = [library.get_num_threads() for library in _blas_libraries()]

    def _apply(self) -> None:
        for library, users in zip(_blas_libraries(), self.users, strict=True):
            library.set_num_threads(min(self.requests, default=users))


_blas = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas.after_fork)


def available() -> int:
    """The enclosing `limit`, or else what the CPU set, threadpoolctl and joblib allow."""
    if budget := _budget.get():
        return budget
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else MAX_THREADS
    return min(cores, _cpu_count(), _blas.user_limit(), MAX_THREADS)


@contextmanager
def limit(n_threads: int | None) -> Iterator[None]:
    """Use `n_threads` threads, BLAS's included, inside the block. None changes nothing."""
    if n_threads is None:
        yield
        return
    if not isinstance(n_threads, Integral) or n_threads < 1:
        raise ValueError(f"n_threads must be None or a positive integer, got {n_threads!r}.")
    count = min(int(n_threads), MAX_THREADS)
    token = _budget.set(count)
    try:
        with _blas.at(min(count, _cpu_count())):
            yield
    finally:
        _budget.reset(token)


def worth(work: float) -> int:
    """How many threads a job of `work` operations should use."""
    return 1 if work < 2 * MIN_WORK else min(available(), int(work / MIN_WORK))


def split(n_rows: int, n_parts: int) -> list[Part]:
    """Contiguous parts of equal size."""
    return [range(n_rows * i // n_parts, n_rows * (i + 1) // n_parts) for i in range(n_parts)]


def blocks(part: Part, size: int) -> Iterator[Any]:
    """`part` in pieces of `size` rows, each ready to index an array."""
    for start in range(0, len(part), size):
        block = part[start : start + size]
        yield slice(block.start, block.stop) if isinstance(block, range) else block


def run(work: Callable[[int, Any], None], parts: Sequence[Part], block_size: int) -> None:
    """Call `work(part number, block)` on every block: each part in order, on its own thread.

    The assignment is fixed, so sums repeat to the bit. An error or Ctrl-C stops every thread at
    its next block. A single part runs on the calling thread and leaves the cores to BLAS.
    """
    if len(parts) == 1:
        for block in blocks(parts[0], block_size):
            work(0, block)
        return
    errors: list[BaseException] = []

    def run_part(number: int) -> None:
        _budget.set(1)
        try:
            for block in blocks(parts[number], block_size):
                if errors:
                    return
                with _blas.callers:
                    work(number, block)
        except BaseException as error:
            errors.append(error)

    helpers = [threading.Thread(target=run_part, args=(i,)) for i in range(1, len(parts))]
    with limit(1):
        try:
            for helper in helpers:
                helper.start()
            run_part(0)
            for helper in helpers:
                helper.join()
        except BaseException as error:
            errors.append(error)
    if errors:
        raise errors[0]
