"""What `evaluate` and `demo` share: choosing methods, running them and showing the results."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mfda.cli import options, values
from mfda.studies.methods import CLASSIFIERS, DEFAULT_FOLDS, METHODS

if TYPE_CHECKING:
    from rich.table import Table

    from mfda.io import Columns, Rows
    from mfda.studies.evaluation import Evaluation
    from mfda.studies.splits import Split


def add_comparison_options(parser: ArgumentParser, default_out: Path | None = None) -> None:
    group = parser.add_argument_group("comparison")
    group.add_argument(
        "--methods",
        type=values.some_of(METHODS),
        action="extend",
        metavar="NAMES",
        help=f"some of {','.join(METHODS)} (default: all that are feasible)",
    )
    group.add_argument(
        "--classifier",
        type=values.some_of(CLASSIFIERS),
        action="extend",
        metavar="NAMES",
        help="svm, gaussian (the models' own rule) or both (default)",
    )
    options.add_penalty_option(group)
    group.add_argument(
        "--folds", type=values.integer(2), metavar="N", help=f"(default: {DEFAULT_FOLDS})"
    )
    group.add_argument(
        "--seed", type=values.integer(0), default=0, help="shuffles the folds (default: 0)"
    )
    options.add_model_options(parser)

    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print the results as JSON")
    group.add_argument(
        "-o",
        "--out",
        type=Path,
        default=default_out,
        metavar="DIR",
        help="write results, predictions, a confusion matrix and a plot of the projections here"
        + (f" (default: {default_out})" if default_out else ""),
    )


def compare(
    args: Namespace,
    source: str,
    columns: "Columns",
    rows: "Rows",
    splits: Sequence["Split"],
    test: Path | None = None,
) -> None:
    """Evaluate the methods that `args` asks for, then print and write the results."""
    from mfda.cli.terminal import console, progress_bar
    from mfda.studies.evaluation import Settings, evaluate

    settings = Settings(
        methods=args.methods,
        between=args.between,
        classifiers=args.classifier or tuple(CLASSIFIERS),
        n_components=args.n_components,
        standardize=args.standardize,
        C=args.C,
        model_params=options.model_params(args),
        kernel_params=options.kernel_params(args),
    )
    assert rows.labels is not None
    report: dict[str, Any] = {
        "data": source,
        "test": test and str(test),
        "label": columns.label,
        "group": columns.group,
        "features": columns.features,
        "left_out": {"without_numbers": columns.without_numbers, "row_index": columns.index},
        "n_rows": len(rows.X),
        "n_tested": sum(len(split.test) for split in splits),
        "n_features": rows.X.shape[1],
        "n_classes": len(set(rows.labels)),
        "n_folds": len(splits),
        "settings": {**asdict(settings), "seed": args.seed},
    }
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    screen = console(stderr=args.json)
    if not args.json:
        screen.print(*_description(report), sep="\n", soft_wrap=True)

    with progress_bar() as progress:
        evaluation = evaluate(rows.X, rows.labels, splits, settings, progress)
    report["results"] = [result.record() for result in evaluation.results]
    report["notes"] = evaluation.notes

    if args.json:
        print(json.dumps(report, indent=2))
    else:
        screen.print(_results_table(evaluation))
    for note in evaluation.notes:
        screen.print(note, style="yellow", soft_wrap=True)
    if args.out:
        from mfda.studies.evaluation_files import FILE_NAMES, write_evaluation

        write_evaluation(args.out, evaluation, report, rows.numbers)
        screen.print(f"Wrote to {args.out}: {', '.join(FILE_NAMES)}", soft_wrap=True)


def _description(report: dict[str, Any]) -> list[str]:
    from mfda.cli.terminal import column_lines

    left_out = report["left_out"]
    lines = [
        f"Data: {report['data']}, {report['n_rows']:,} rows",
        f"Label: {report['label']}, {report['n_classes']:,} classes",
        *column_lines(report["features"], left_out["without_numbers"], left_out["row_index"]),
    ]
    if report["test"]:
        test = f"the {report['n_tested']:,} of these rows that come from {report['test']}"
    else:
        test = f"{report['n_folds']}-fold cross-validation"
    if report["group"]:
        test += f", no {report['group']} on both sides"
    return [*lines, f"Test: {test}"]


def _results_table(evaluation: "Evaluation") -> "Table":
    from rich import box
    from rich.table import Table

    table = Table("Method", "Classifier", box=box.SIMPLE_HEAD)
    for heading in ("Dimensions", "Accuracy", "Spread", "Seconds"):
        table.add_column(heading, justify="right")
    for classifier, title in CLASSIFIERS.items():
        for result in evaluation.results:
            if result.classifier != classifier:
                continue
            table.add_row(
                result.method.title,
                title,
                "" if classifier == "gaussian" else f"{result.dimensions:,}",
                f"{result.accuracy:.1%}",
                "" if result.spread is None else f"± {100 * result.spread:.1f}",
                f"{result.seconds:.2f}",
                style="bold" if result is evaluation.best else None,
            )
        table.add_section()
    return table
