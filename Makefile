PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
COMPILED := $(shell find mfda -name '*.pyx' -o -name '*.pxd')

.PHONY: demo test lint bench wheel clean

demo: $(VENV)/.base
	$(BIN)/mfda demo

test: $(VENV)/.test
	$(BIN)/python -m pytest

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(COMPILED)
	$(BIN)/mypy

bench: $(VENV)/.bench
	$(BIN)/python -m bench

# Builds the sdist, and the wheel from it.
wheel: $(BIN)/python
	$(BIN)/python -m pip install --quiet build
	$(BIN)/python -m build

clean:
	rm -rf $(VENV) build dist *.egg-info
	find mfda \( -name '*.so' -o -name '*.c' \) -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# .venv/.NAME records an editable install with the extra NAME.
$(VENV)/.%: pyproject.toml setup.py $(COMPILED) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	touch $@
