PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: demo setup test test-long lint pins

setup: .venv/installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Echoform needs Python 3.11 to 3.13: make PYTHON=python3.12 ..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/demo-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing the demo's libraries in .venv. On Linux, torch brings about 3 GB of downloads."
	$(INSTALL) ".[demo]"
	@touch $@

# Compiling every library takes a minute. Python compiles the few modules that are imported.
.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]" --no-compile
	@touch .venv/demo-installed $@

demo: .venv/demo-installed
	$(BIN)/orchestrator run pipeline.yaml

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# By default the files with few tests run last, and the slowest of them leaves a core idle.
test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# Only the files that have long tests are imported. The slowest start first.
SLOWEST = tests/end_to_end/test_packaging.py tests/end_to_end/test_tutorials.py
LONG_TESTS = $(SLOWEST) $(filter-out $(SLOWEST),$(sort $(shell grep -rl --include='test_*.py' mark.long tests)))

test-long: setup
	$(BIN)/pytest -m long --numprocesses 2 --dist loadfile --no-loadscope-reorder $(LONG_TESTS)

# Pins what pyproject.toml has gained, and keeps the other pins.
pins:
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-python-downloads \
		--quiet --no-annotate --custom-compile-command "make pins" --output-file constraints.txt
