"""Which columns of a table play which part."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mfda.io.names import listed

if TYPE_CHECKING:
    from mfda.io.table import Table

# The names that pandas gives to a row index. `Table` names empty header cells in the same way.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")


@dataclass(frozen=True)
class Columns:
    """Columns by name, so that the choice made on one table applies to any other."""

    features: Sequence[str]
    label: str | None = None
    group: str | None = None
    keep: Sequence[str] = ()
    """Carried through untouched."""
    index: Sequence[str] = ()
    """Left out as an unnamed row index."""
    without_numbers: Sequence[str] = ()
    """Left out for holding no number in the first rows. Reading checks the remaining rows."""


def choose_columns(
    table: "Table",
    *,
    label: str | None = None,
    group: str | None = None,
    keep: Sequence[str] = (),
    features: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> Columns:
    """Take as features the columns that hold numbers and play no other part.

    `features` and `drop` are names or globs. A feature that is named outright is always taken.
    """
    label, group = (name and table.names[table.position(name)] for name in (label, group))
    if label and label == group:
        raise ValueError(f"{label!r} cannot be both the label and the group")
    keep = table.matching(keep)
    named = {table.names[table.position(name)] for name in features if table.positions(name)}
    if clash := named & {label, group}:
        raise ValueError(f"{clash.pop()!r} cannot be a feature as well as the label or group")

    taken = {label, group, *table.matching(drop), *(set(keep) - named)}
    offered = table.matching(features) if features else table.names
    candidates = [name for name in offered if name not in taken]
    with_numbers = table.names_with_numbers()
    chosen, index, without_numbers = [], [], []
    for name in candidates:
        if name in named:
            chosen.append(name)
        elif name not in with_numbers:
            without_numbers.append(name)
        elif _INDEX_NAME.fullmatch(name):
            index.append(name)
        else:
            chosen.append(name)
    if not chosen:
        raise ValueError(
            f"{table.path} has no feature column with numbers in it; "
            f"its columns are {listed(table.names)}"
        )
    return Columns(chosen, label, group, keep, index, without_numbers)
