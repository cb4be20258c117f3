"""CSV and TSV files as blocks of text cells."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import multimode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mfda.io.cells import first_number, trimmed

BLOCK_BYTES = 4 << 20
_DELIMITERS = "\t;|,"  # the comma last: it is the likeliest to be part of a cell
_SAMPLE_LINES = 200


@dataclass(frozen=True)
class TextFormat:
    """How a CSV or TSV file is written. By default the delimiter is found from the file."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str = "."


class _Layout(NamedTuple):
    delimiter: str
    header_row: int
    names: list[str]
    row_width: int
    """The usual number of cells in the rows below the header, 0 if there are none."""

    @property
    def splits_rows(self) -> bool:
        return (self.row_width or len(self.names)) > 1


class DelimitedFile:
    """A delimited text file, compressed or not. Rows are numbered as in a spreadsheet."""

    n_rows = None

    def __init__(self, path: Path, text_format: TextFormat) -> None:
        self._path = path
        self._encoding = text_format.encoding
        lines = list(islice(text_lines(path, self._encoding), _SAMPLE_LINES))
        marks = text_format.delimiter or _DELIMITERS.replace(text_format.decimal, "")
        layouts = [_layout(lines, mark) for mark in marks]
        # A wrong delimiter splits nothing, or splits the data but not the header above them.
        best = min(layouts, key=lambda layout: (not layout.splits_rows, layout.header_row))
        self._delimiter, self.header_row, self.names, row_width = best
        self._has_rows = row_width > 0 or len(lines) == _SAMPLE_LINES
        if not self.names:
            raise ValueError(f"{path} is empty")

    def blocks(self, positions: Sequence[int]) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
        """Row numbers and the cells of the given columns, without the blank rows."""
        for rows, batch in self._numbered_batches():
            if (blank := _blank_rows(batch)).any():
                rows, batch = rows[~blank], batch.filter(pa.array(~blank))
            columns = batch.columns
            self._refuse_open_quotes(rows, columns)
            yield rows, [columns[position] for position in positions]

    def no_cells(self, position: int) -> pa.Array:
        return pa.array([], pa.string())

    def _numbered_batches(self) -> Iterator[tuple[np.ndarray, pa.RecordBatch]]:
        if not self._has_rows:
            return
        skipped: list[int] = []  # blank rows of another width, not yet passed
        ragged: list[pyarrow.csv.InvalidRow] = []

        def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
            if row.text.replace(self._delimiter, "").strip('" \t\u00a0\x1a'):
                ragged.append(row)
                return "error"
            skipped.append(row.number)
            return "skip"

        keys = [str(position) for position in range(len(self.names))]
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,  # with threads, Arrow does not know the numbers of rows
            block_size=BLOCK_BYTES,
            skip_rows=self.header_row,
            column_names=keys,
            encoding=self._encoding,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self._delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_other_width,
        )
        as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()))
        last_row = self.header_row
        try:
            with pyarrow.csv.open_csv(self._path, reading, parsing, as_text) as reader:
                for batch in filter(len, reader):
                    following = last_row + 1 + np.arange(len(batch) + len(skipped))
                    rows = following[~np.isin(following, skipped)][: len(batch)]
                    last_row = rows[-1]
                    del skipped[: np.searchsorted(skipped, last_row)]
                    yield rows, batch
        except (pa.ArrowInvalid, UnicodeError) as error:
            if ragged:
                raise ValueError(
                    f"{self._path}, row {ragged[0].number}: expected {len(keys)} cells separated "
                    f"by {self._delimiter!r}, found {ragged[0].actual_columns}: "
                    f"{ragged[0].text[:60]!r}"
                ) from None
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise _undecodable(self._path, self._encoding) from None
            if "straddl" in str(error):
                raise ValueError(
                    f"{self._path}: a row after row {last_row} has no end; is a quote left open?"
                ) from None
            raise

    def _refuse_open_quotes(self, rows: np.ndarray, columns: list[pa.Array]) -> None:
        """A quote left open swallows the rows below it, which the parser takes for one cell."""
        whole_row = (
            rf"[\r\n]([^\r\n]*\x{{{ord(self._delimiter):x}}}){{{min(len(columns) - 1, 999)}}}"
        )
        for name, cells in zip(self.names, columns, strict=True):
            text = cells.buffers()[2].to_pybytes()
            if b"\n" in text or b"\r" in text:
                position = pc.index(pc.match_substring_regex(cells, whole_row), True).as_py()
                if position >= 0:
                    raise ValueError(
                        f"{self._path}, row {rows[position]}, column {name!r}: "
                        "a quote is left open, so the cell takes in the rows below"
                    )


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    """The lines of a text file, compressed or not."""
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding) as text:
            for line in text:
                if "\0" in line:
                    raise UnicodeError
                yield line.lstrip("\ufeff")
    except LookupError:
        raise ValueError(f"--encoding: there is no encoding {encoding!r}") from None
    except UnicodeError:
        raise _undecodable(path, encoding) from None


def _undecodable(path: Path, encoding: str) -> ValueError:
    return ValueError(
        f"{path} is not {encoding} text: name its encoding, such as "
        "--encoding cp1252 or --encoding utf-16, or save it as CSV or Parquet"
    )


def _layout(lines: list[str], delimiter: str) -> _Layout:
    """Find the header: the first row that spans the table and fills most of its width."""
    csv.field_size_limit(2**31 - 1)  # under a wrong delimiter a whole line is one cell
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    numbered = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    records = {row: cells for row, cells in numbered if any(cells)}
    if not records:
        return _Layout(delimiter, 0, [], 0)

    span = max(multimode(map(_span, records.values())))
    filled = min(multimode(sum(map(bool, cells)) for cells in records.values()))
    header_row = next(
        (
            row
            for row, cells in records.items()
            if _span(cells) >= span and 2 * sum(map(bool, cells)) > filled
        ),
        min(records),
    )
    names = records[header_row]
    above = records.get(header_row - 1, [])
    if len(above) == span - 1 > 1 and all(above) and first_number(pa.array(names)) is not None:
        header_row, names = header_row - 1, ["", *above]  # R writes no header cell for its index

    widths = [len(cells) for row, cells in records.items() if row > header_row]
    row_width = min(multimode(widths), default=0)
    width = max(_span(names), row_width)
    return _Layout(delimiter, header_row, (names + [""] * width)[:width], row_width)


def _span(cells: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next(end for end in range(len(cells), 0, -1) if cells[end - 1])


def _blank_rows(batch: pa.RecordBatch) -> np.ndarray:
    blank = np.ones(len(batch), dtype=bool)
    for cells in batch.columns:
        blank &= pc.binary_length(trimmed(cells)).to_numpy() == 0
        if not blank.any():
            break
    return blank
