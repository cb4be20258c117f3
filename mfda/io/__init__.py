"""Reading tables and writing files."""

from mfda.io.atomic import atomic_write, refuse_overwriting
from mfda.io.columns import Columns, choose_columns
from mfda.io.csv_output import write_csv
from mfda.io.delimited import TextFormat
from mfda.io.rows import Rows
from mfda.io.table import Table

__all__ = [
    "Columns",
    "Rows",
    "Table",
    "TextFormat",
    "atomic_write",
    "choose_columns",
    "refuse_overwriting",
    "write_csv",
]
