"""Column names: matching them as people type them, and listing them briefly."""

import unicodedata
from collections.abc import Sequence


def folded(name: str) -> str:
    """A name without its letter case, its extra spaces and its choice of Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listed(names: Sequence[str], limit: int = 30) -> str:
    """Names separated by commas, with the middle of a long list left out."""
    if len(names) > limit:
        names = [*names[: limit - 3], f"… {len(names) - limit} more …", *names[-3:]]
    return ", ".join(name if name.isprintable() else repr(name) for name in names)
