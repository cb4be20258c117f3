"""mfda evaluate"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mfda.cli import comparison, options

SUMMARY = "compare accuracy on a table's raw features and after each projection"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a CSV, TSV, Parquet or .npz file")
    options.add_label_option(options.add_column_options(parser), required=True)
    group = parser.add_argument_group("test rows")
    group.add_argument(
        "--group", metavar="COL", help="never test on a group, such as a speaker, seen in training"
    )
    group.add_argument(
        "--test", type=Path, metavar="FILE", help="a fixed test table, in place of cross-validation"
    )
    comparison.add_comparison_options(parser)
    options.add_format_options(parser)


def run(args: Namespace) -> None:
    from mfda.io import Columns, Rows, choose_columns, refuse_overwriting

    if args.test and args.folds:
        raise ValueError("--test replaces cross-validation, so it cannot go with --folds")
    table = options.open_table(args.data, args)
    columns = choose_columns(
        table, label=args.label, group=args.group, features=args.features, drop=args.drop
    )
    rows = table.read(columns)

    from mfda.studies.splits import cross_validation, fixed_test

    if args.test:
        needed = Columns(columns.features, columns.label, columns.group)
        test = options.open_table(args.test, args).read(needed)
        if test.X.shape[1] != rows.X.shape[1]:
            raise ValueError(
                f"{args.test} has {test.X.shape[1]} values in a row, "
                f"but {args.data} has {rows.X.shape[1]}"
            )
        n_train, rows = len(rows.X), Rows.concatenate([rows, test])
        splits = fixed_test(n_train, len(test.X), rows.groups)
    else:
        assert rows.labels is not None
        splits = cross_validation(rows.labels, rows.groups, args.folds, args.seed)
    if args.out:
        from mfda.studies.evaluation_files import FILE_NAMES

        outputs = [args.out / name for name in FILE_NAMES]
        refuse_overwriting(filter(None, [args.data, args.test]), outputs)
    comparison.compare(args, str(args.data), columns, rows, splits, args.test)
