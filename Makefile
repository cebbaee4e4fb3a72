# `make run` and `make test` need only Python 3.11+ and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test quick lint bench calibrate

run: $(VENV)/installed
	$(BIN)/python -m harness run --model all

test: $(VENV)/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(TESTS)

quick: $(VENV)/installed
	$(BIN)/pytest --numprocesses 2 -m "not engine"

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/installed
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.scale

calibrate: $(VENV)/installed
	$(BIN)/python -m benchmarks.calibration
	$(BIN)/python -m benchmarks.planted
	$(BIN)/python -m benchmarks.equivalence
	$(BIN)/python -m benchmarks.seeds
	$(BIN)/python -m benchmarks.classic_bugs check
	$(BIN)/python -m benchmarks.classic_bugs run

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[test,lint]"
	touch $@
