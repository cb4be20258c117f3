"""mfda transform"""

from mfda.cli.apply import add_arguments, run

__all__ = ["SUMMARY", "add_arguments", "run"]

SUMMARY = "project rows with a saved model"
