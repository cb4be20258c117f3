"""mfda predict"""

from mfda.cli.apply import add_arguments, run

__all__ = ["SUMMARY", "add_arguments", "run"]

SUMMARY = "classify rows with a saved model"
