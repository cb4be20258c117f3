"""mfda features"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mfda.cli import options, recordings

if TYPE_CHECKING:
    from mfda.batch.progress import Progress
    from mfda.io.recordings import Recordings
    from mfda.io.results import Result

SUMMARY = "turn recordings into a table with a row of features for each"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="AUDIO",
        help="audio files, folders of them, or tables with a path column",
    )
    parser.add_argument("--kind", choices=tuple(_KINDS), default="supervector")
    options.add_output_options(parser, "a .parquet, .csv or .npy file")
    group = parser.add_argument_group("columns")
    options.add_label_option(group)
    options.add_keep_option(group)
    recordings.add_options(parser)
    group = parser.add_argument_group("work")
    options.add_seed_option(group)
    options.add_threads_option(group)
    options.add_format_options(parser)


def run(args: Namespace) -> None:
    import pyarrow as pa
    from threadpoolctl import threadpool_limits

    from mfda.cli.terminal import progress_bar
    from mfda.io.names import folded
    from mfda.io.results import write_results

    found, background = recordings.find(args, args.data), recordings.find_background(args)
    label = args.label or "label"
    if found.labels is not None and folded(label) not in map(folded, found.kept):
        found = replace(found, kept={label: pa.chunked_array([found.labels]), **found.kept})
    inputs = recordings.input_files([*args.data, args.ubm], found, background)
    with (
        options.output_stream(args, inputs) as (file, file_format),
        threadpool_limits(args.n_threads),
        progress_bar(hidden=options.prints_to_terminal(args)) as progress,
    ):
        write_results(file, file_format, _KINDS[args.kind](args, found, background, progress), {})


def _supervectors(
    args: Namespace, found: "Recordings", background: "Recordings | None", progress: "Progress"
) -> Iterable["Result"]:
    from mfda.batch.audio import named_result, supervectors

    reader, supervector = recordings.front_end(args, background, progress)
    if background:
        return (
            named_result(batch, supervector.transform(frames), "sv")
            for batch, frames in reader.batches(found)
        )
    usable, X = supervectors(reader, found, supervector, is_fitted=False)
    print(
        "The UBM was fitted on these recordings. For a table that is to be split for testing, "
        "or compared with another, fit it on others with --ubm.",
        file=sys.stderr,
    )
    return [named_result(usable, X, "sv")]


_KINDS = {"supervector": _supervectors}
