"""Groups of options that commands share, each beside the function that reads it."""

from argparse import SUPPRESS, ArgumentParser, Namespace, _ArgumentGroup
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mfda.cli import values
from mfda.studies.methods import DEFAULT_WIDTH

if TYPE_CHECKING:
    from mfda.io import Table
    from mfda.io.shards import Shard


def add_format_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("CSV and TSV files")
    group.add_argument("--encoding", default="utf-8", help="such as cp1252 (default: utf-8)")
    group.add_argument(
        "--delimiter",
        type=values.delimiter,
        metavar="CHAR",
        help="between cells (default: a comma, semicolon, tab or bar, as the file has)",
    )
    group.add_argument(
        "--decimal", choices=".,", default=".", metavar="CHAR", help="'.' (default) or ','"
    )


def open_table(path: Path, args: Namespace) -> "Table":
    from mfda.io import Table, TextFormat

    return Table(path, TextFormat(args.encoding, args.delimiter, args.decimal))


def add_data_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help=".npy, .npz, CSV, TSV or Parquet files, or folders of them",
    )


def find_shards(args: Namespace, ignore: Sequence[Path]) -> list["Shard"]:
    """The files of DATA, but for those in its folders that play another part."""
    from mfda.io import TextFormat
    from mfda.io.shards import Shard, find_files

    text_format = TextFormat(args.encoding, args.delimiter, args.decimal)
    return [Shard(path, text_format) for path in find_files(args.data, ignore)]


def add_cluster_options(parser: ArgumentParser) -> _ArgumentGroup:
    group = parser.add_argument_group("parallel work")
    cluster = group.add_mutually_exclusive_group()
    cluster.add_argument(
        "--scheduler", metavar="ADDRESS", help="send the shards to this Dask cluster's workers"
    )
    cluster.add_argument(
        "--workers", type=values.integer(1), metavar="N", help="start a local Dask cluster"
    )
    return group


def add_threads_option(group: _ArgumentGroup) -> None:
    group.add_argument(
        "--n-threads", type=values.integer(1), metavar="N", help="(default: all cores)"
    )


def add_penalty_option(group: _ArgumentGroup) -> None:
    group.add_argument(
        "-C",
        type=values.number("a positive number", lambda x: x > 0),
        default=1.0,
        help="the SVM's penalty, for features of unit variance (default: 1)",
    )


def add_label_option(group: _ArgumentGroup, *, required: bool) -> None:
    group.add_argument("--label", required=required, metavar="COL", help="the column of classes")


def add_column_options(parser: ArgumentParser) -> _ArgumentGroup:
    group = parser.add_argument_group("columns")
    for flag, description in (
        ("--features", "names or globs, such as 'mfcc*,pitch' (default: all that hold numbers)"),
        ("--drop", "names or globs of columns that are not features"),
    ):
        group.add_argument(
            flag, type=values.names, action="extend", default=[], metavar="COLS", help=description
        )
    return group


def add_model_options(parser: ArgumentParser, kernel_help: str = "(default: rbf)") -> None:
    group = parser.add_argument_group("projection")
    group.add_argument(
        "--between",
        choices=("classic", "total", "cross"),
        help="the between-class scatter: of LDA and KDA, of v1, or of v2",
    )
    group.add_argument(
        "--n-components",
        type=values.integer(1),
        metavar="N",
        help=f"dimensions to keep (default: classes - 1 for LDA and KDA, else {DEFAULT_WIDTH})",
    )
    group.add_argument(
        "--no-standardize",
        dest="standardize",
        action="store_false",
        help="do not scale each feature to unit variance first",
    )

    # These are absent from `args` unless given, so that the estimators' own defaults apply.
    group.argument_default = SUPPRESS
    regulariser = group.add_mutually_exclusive_group()
    regulariser.add_argument(
        "--shrinkage",
        type=values.number(
            "0 to 1, auto or none", lambda x: 0 <= x <= 1, words={"auto": "auto", "none": None}
        ),
        metavar="ALPHA",
        help="0 to 1, auto (default) or none",
    )
    regulariser.add_argument(
        "--ridge",
        type=values.number("a number from 0", lambda x: x >= 0),
        metavar="EPSILON",
        help="added to the diagonal of the within-class scatter, in place of shrinkage",
    )
    group.add_argument(
        "--no-whiten", dest="whiten", action="store_false", help="use directions of unit length"
    )
    group.add_argument("--kernel", choices=("rbf", "linear", "poly"), help=kernel_help)
    group.add_argument(
        "--gamma",
        type=values.number(
            "a positive number, scale or auto",
            lambda x: x > 0,
            words={"scale": "scale", "auto": "auto"},
        ),
        help="of the rbf and poly kernels: a number, scale (default) or auto",
    )
    group.add_argument("--degree", type=values.integer(1), help="of the poly kernel (default: 3)")
    group.add_argument(
        "--coef0", type=values.number("a number"), help="of the poly kernel (default: 1)"
    )
    add_threads_option(group)


def model_params(args: Namespace) -> dict[str, Any]:
    """The given parameters that `LinearFDA` and `KernelFDA` share."""
    return _given(args, "shrinkage", "ridge", "whiten", "n_threads")


def kernel_params(args: Namespace) -> dict[str, Any]:
    return _given(args, "kernel", "gamma", "degree", "coef0")


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if name in args}
