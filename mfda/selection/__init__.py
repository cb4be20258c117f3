"""Feature selection: the best individual features, sequential search and exhaustive search."""

from mfda.selection.estimators import BestIndividualSelector, ExhaustiveSelector, SequentialSelector

__all__ = ["BestIndividualSelector", "ExhaustiveSelector", "SequentialSelector"]
