"""Run a function over row blocks and merge the results. Engines know nothing of scatter."""
