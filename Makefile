PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

demo: .venv/core-installed
	$(BIN)/poliprompt run examples/demo/run.yaml
	$(BIN)/poliprompt evaluate examples/demo/run.yaml

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/core-installed
