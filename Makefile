PYTHON ?= python3
BIN := .venv/bin

# The first Python that has CuPy, if any. A GPU machine may have no network, so there we install nothing.
WITH_CUPY = $(shell for python in $(BIN)/python $(PYTHON); do $$python -c "import cupy" 2>/dev/null && echo $$python && break; done)

.PHONY: demo test test-lessons test-hardware test-gpu lint bench

# Train both stages on the packaged sample, and draw what was learned. It replaces runs/demo.
demo: .venv/.base
	$(BIN)/minigrad train --epochs 24,20 --out runs/demo --overwrite

test: .venv/.dev
	$(BIN)/python -m pytest

# Every lesson at its usual size, on three seeds
test-lessons: .venv/.dev
	$(BIN)/python -m pytest -v tests/course/slow_claims.py

# What stands in for a GPU, and two MPI ranks. It needs g++ and nvcc.
test-hardware: .venv/.hardware
	$(BIN)/python -m pytest -v $(foreach name,stand_in nvcc host_kernels mpi,tests/hardware/test_$(name).py)

test-gpu:
	$(or $(WITH_CUPY),$(error no Python here has CuPy. `minigrad devices` says what to install)) -m pytest -v tests/hardware/test_gpu.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pass options as in: make bench ARGS="cifar-relu mlp-kaf"
bench:
	$(if $(WITH_CUPY),,$(MAKE) .venv/.bench)
	$(or $(WITH_CUPY),$(BIN)/python) -m benchmarks $(ARGS)

.venv/.base: pyproject.toml
	$(PYTHON) -c "import sys; sys.exit('minigrad needs Python 3.11 or newer: make PYTHON=...' if sys.version_info < (3, 11) else 0)"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# .venv/.dev, .venv/.hardware and so on: the extras of those names
.venv/.%: .venv/.base
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
