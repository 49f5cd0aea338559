PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

# Train both stages on the packaged sample, and draw what was learned. It replaces runs/demo.
demo: .venv/.base
	$(BIN)/minigrad train --epochs 24,20 --out runs/demo --overwrite

test: .venv/.dev
	$(BIN)/python -m pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pass options as in: make bench ARGS="cifar-relu mlp-kaf"
bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.base: pyproject.toml
	$(PYTHON) -c "import sys; sys.exit('minigrad needs Python 3.11 or newer: make PYTHON=...' if sys.version_info < (3, 11) else 0)"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# .venv/.dev, .venv/.oracle and .venv/.bench: the extras of those names
.venv/.%: .venv/.base
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
