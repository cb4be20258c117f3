"""Parquet files as blocks of cells."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

BLOCK_VALUES = 2 << 20


class ParquetFile:
    """A Parquet file. Rows are numbered from 1."""

    header_row = 0

    def __init__(self, path: Path) -> None:
        self._path = path
        self.names: list[str] = pq.read_schema(path).names

    def blocks(self, positions: Sequence[int]) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
        """Row numbers and the cells of the given columns."""
        names = [self.names[position] for position in positions]
        first_row = 1
        # Small buffers, so that a row group need not fit in memory.
        with pq.ParquetFile(self._path, buffer_size=1 << 16, pre_buffer=False) as file:
            n_rows = _rows_per_block(file.metadata)
            for batch in file.iter_batches(n_rows, columns=list(dict.fromkeys(names))):
                rows = first_row + np.arange(len(batch))
                first_row += len(batch)
                yield rows, [_plain(batch.column(name)) for name in names]


def _rows_per_block(metadata: pq.FileMetaData) -> int:
    groups = (metadata.row_group(index) for index in range(metadata.num_row_groups))
    group = next((group for group in groups if group.num_rows), None)
    if group is None:
        return 1
    n_values = sum(group.column(index).num_values for index in range(group.num_columns))
    return max(1, BLOCK_VALUES * group.num_rows // n_values)


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        return cells.dictionary_decode()
    return cells.cast(pa.string()) if pa.types.is_string_view(cells.type) else cells
