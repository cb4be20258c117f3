"""What `transform` and `predict` share: their arguments, and where their results go."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, nullcontext
from pathlib import Path

from mfda.cli import options, values


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from 'mfda fit'")
    options.add_data_argument(parser)
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o",
        "--out",
        metavar="OUT",
        help="a .npy, .csv or .parquet file, or a folder to get a file for each shard "
        "(default: CSV on standard output)",
    )
    group.add_argument(
        "--format",
        choices=("npy", "csv", "parquet"),
        help="(default: as the name of OUT says; in a folder, that of each shard)",
    )
    group.add_argument(
        "--skip-existing",
        action="store_true",
        help="resume: skip the shards that this model has already written to the folder",
    )
    options.add_column_options(parser).add_argument(
        "--keep",
        type=values.names,
        action="extend",
        default=[],
        metavar="COLS",
        help="names or globs of columns to copy to the output",
    )
    options.add_threads_option(options.add_cluster_options(parser))
    options.add_format_options(parser)


def run(args: Namespace) -> None:
    """Apply the model's method of the same name as the command."""
    from threadpoolctl import threadpool_limits

    from mfda.batch.cluster import connect
    from mfda.batch.layout import Choice, Layout
    from mfda.batch.outputs import format_of, write_folder, write_stream
    from mfda.batch.tasks import SavedModel, Task
    from mfda.cli.terminal import progress_bar
    from mfda.io.atomic import atomic_write, check_output

    out = None if args.out in (None, "-") else Path(args.out)
    to_folder = out and (args.out.endswith(("/", os.sep)) or out.is_dir() or _is_bare(out))
    if args.skip_existing and not to_folder:
        raise ValueError("--skip-existing needs a folder of outputs: -o DIR/")
    if not out and args.format not in (None, "csv"):
        raise ValueError(f"--format {args.format} needs -o: standard output is always CSV")
    model = SavedModel.load(args.model, classifier=args.command == "predict")
    shards = options.find_shards(args, ignore=[args.model])
    choice = Choice(None, args.features, args.drop, args.keep)
    layout = Layout.of_model(model.width, model.feature_names, shards, choice)
    task = Task(model, args.command, layout)

    with ExitStack() as stack:
        if not to_folder:
            if out:
                check_output(out, [args.model, *(shard.path for shard in shards)])
            file_format = args.format or (format_of(out) if out else "csv")
            file = stack.enter_context(atomic_write(out) if out else nullcontext(sys.stdout.buffer))
        if args.n_threads:
            stack.enter_context(threadpool_limits(args.n_threads))
        cluster = stack.enter_context(connect(args.scheduler, args.workers))
        progress = stack.enter_context(progress_bar(hidden=not out and sys.stdout.isatty()))
        if not (out and to_folder):
            write_stream(task, shards, file, file_format, cluster, progress)
            return
        n_skipped = write_folder(
            task, shards, out, args.format,
            skip_existing=args.skip_existing, cluster=cluster, progress=progress,
        )  # fmt: skip
    if n_skipped:
        print(f"Skipped {n_skipped:,} of {len(shards):,} shards, already done", file=sys.stderr)


def _is_bare(path: Path) -> bool:
    """A new name with no suffix is taken for a folder."""
    return not (path.suffix or path.exists())
