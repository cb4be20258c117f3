"""Refuse a job that cannot fit in memory before it starts."""

from contextlib import suppress
from pathlib import Path
from typing import Any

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


def require(n_floats: float, job: str, advice: str, device: Any = None) -> None:
    """Raise MemoryError unless `n_floats` float64 values fit, on the host or a PyTorch device."""
    needed, on_device = 8 * n_floats, None
    if needed <= _SMALL:
        return
    if device is not None:
        from mfda.engines.torch import free_bytes

        on_device = free_bytes(device)
    free, place = (available(), "") if on_device is None else (on_device, f" on {device}")
    if needed > free:
        raise MemoryError(
            f"{job} needs {needed / 1e9:,.1f} GB of memory{place}, "
            f"and {free / 1e9:,.1f} GB is available. {advice}"
        )
