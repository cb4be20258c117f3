"""mfda demo"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mfda.cli import comparison

SUMMARY = "compare the projections on scikit-learn's bundled handwritten digits"


def add_arguments(parser: ArgumentParser) -> None:
    comparison.add_comparison_options(parser, default_out=Path("mfda-demo"))


def run(args: Namespace) -> None:
    import numpy as np
    import pyarrow as pa
    from sklearn.datasets import load_digits

    from mfda.io import Columns, Rows
    from mfda.studies.splits import cross_validation

    digits = load_digits()
    labels = digits.target.astype(str)
    rows = Rows(digits.data, labels, None, pa.table({}), np.arange(len(labels)) + 1)
    splits = cross_validation(labels, None, args.folds, args.seed)
    columns = Columns(digits.feature_names, label="digit")
    comparison.compare(args, "scikit-learn's 8 x 8 digits", columns, rows, splits)
