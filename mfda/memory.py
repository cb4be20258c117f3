"""Refuse a job that cannot fit in memory before it starts."""

from contextlib import suppress
from pathlib import Path

_SMALL = 2**26  # bytes that need no asking
_CGROUP = Path("/sys/fs/cgroup")


def available() -> int:
    """Bytes that this process can still take, within its container's limit."""
    import psutil

    free = psutil.virtual_memory().available
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # no such file, or "max"
            held = psutil.Process().memory_info()
            free = min(free, int((_CGROUP / name).read_text()) - (held.rss - held.shared))
    return free


def require(n_floats: float, job: str, advice: str) -> None:
    """Raise MemoryError unless `n_floats` float64 values fit."""
    needed = 8 * n_floats
    if needed > _SMALL and needed > (free := available()):
        raise MemoryError(
            f"{job} needs {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is available. {advice}"
        )
