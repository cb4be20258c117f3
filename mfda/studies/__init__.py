"""Experiments built on mfda's public estimators, and their figures."""
