"""mfda fit"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from mfda.cli import options
from mfda.studies.methods import CLASSIFIERS, METHODS

if TYPE_CHECKING:
    from mfda.io.shards import Shard

SUMMARY = "fit a model on files of any size, and save it"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data_argument(parser)
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="MODEL")
    parser.add_argument(
        "--projection-only",
        action="store_true",
        help="leave out what grows with the classes; the model can transform but not predict",
    )
    group = options.add_column_options(parser)
    options.add_label_option(group, required=False)
    group.add_argument(
        "--labels",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="the classes of .npy rows: a .npy vector, a label to a line, or a table with --label",
    )
    options.add_model_options(parser, kernel_help="makes a kernel model (default: a linear one)")
    group = parser.add_argument_group("classifier")
    group.add_argument(
        "--classifier",
        choices=tuple(CLASSIFIERS),
        default="gaussian",
        help="gaussian (default) streams; svm holds the rows in memory",
    )
    options.add_penalty_option(group)
    options.add_cluster_options(parser)
    options.add_format_options(parser)


def run(args: Namespace) -> None:
    from threadpoolctl import threadpool_limits

    from mfda import save
    from mfda.batch.cluster import connect
    from mfda.batch.fitting import fit
    from mfda.batch.layout import Choice, Layout
    from mfda.cli.terminal import column_lines, progress_bar
    from mfda.io.atomic import check_output
    from mfda.io.names import note_lookalikes
    from mfda.studies.recipe import Recipe

    _check_flags(args)
    shards = _labelled_shards(args)
    label_files = [shard.labels.path for shard in shards if shard.labels]
    check_output(args.out, [*(shard.path for shard in shards), *label_files])
    label = None if args.labels else args.label
    layout = Layout.of_data(shards, Choice(label, args.features, args.drop))
    if (columns := layout.columns).features:
        _say(*column_lines(columns.features, columns.without_numbers, columns.index))

    kind = (args.between or "classic", "kernel" in args)
    method = next(m for m in METHODS.values() if (m.between, m.uses_kernel) == kind)
    params = options.model_params(args)
    n_threads = params.pop("n_threads", None)  # It belongs to this run, not to the saved model.
    recipe = Recipe(
        n_components=args.n_components,
        standardize=args.standardize,
        C=args.C,
        model_params=params,
        kernel_params=options.kernel_params(args),
    )
    svm = args.classifier == "svm"
    with (
        threadpool_limits(n_threads),
        connect(args.scheduler, args.workers) as cluster,
        progress_bar() as progress,
    ):
        fitted = fit(shards, layout, method, recipe, svm=svm, cluster=cluster, progress=progress)
    save(fitted.model, args.out, projection_only=args.projection_only)
    _say(
        *note_lookalikes(fitted.classes.tolist()),
        f"Wrote {args.out}: {method.title} from {layout.width:,} to {fitted.n_components:,} "
        f"dimensions, fitted on {fitted.n_rows:,} rows of {len(fitted.classes):,} classes",
    )


def _check_flags(args: Namespace) -> None:
    if not (args.label or args.labels):
        raise ValueError("name the classes: --label COL for a table, --labels FILE for .npy")
    if "kernel" not in args and (stray := options.kernel_params(args)):
        raise ValueError(f"--{next(iter(stray))} needs --kernel")
    if args.projection_only and args.classifier == "svm":
        raise ValueError("--projection-only keeps no classifier, so it cannot go with an SVM")


def _labelled_shards(args: Namespace) -> list["Shard"]:
    from mfda.io.shards import SUFFIXES, find_files, with_labels

    label_files = find_files(args.labels, suffixes=(*SUFFIXES, ".txt"))
    shards = options.find_shards(args, ignore=[*args.labels, *label_files])
    return with_labels(shards, label_files, args.label) if label_files else shards


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)
