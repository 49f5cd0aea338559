PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
QUICK_TESTS := $(addprefix tests/,core ops nn optim kernels data viz train/test_recipe.py train/test_keeping.py)

# The first Python that has CuPy, if any. A GPU machine may have no network, so there we install nothing.
WITH_CUPY = $(shell for python in $(BIN)/python $(PYTHON); do $$python -c "import cupy" 2>/dev/null && echo $$python && break; done)

# Tests run side by side, so idle threads must sleep and not spin. They start many Pythons, which share their bytecode.
SHARING := OPENBLAS_THREAD_TIMEOUT=12 OMP_WAIT_POLICY=PASSIVE PYTHONDONTWRITEBYTECODE=

.PHONY: demo test test-lowest test-lessons test-slow test-hardware test-gpu test-browser book lint bench

# Train both stages on the packaged sample, and draw what was learned. It replaces runs/demo.
demo: .venv/.base
	$(BIN)/minigrad train --epochs 30,12 --out runs/demo --overwrite

test: .venv/.dev
	$(SHARING) $(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow"

# The demo's path, the pictures and the quick tests, at the lowest version of every dependency.
# Those have wheels for Python 3.11 and 3.12.
test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/python -m minigrad train --epochs 1,1 --set data.limit=500 --out $(LOWEST)/run --overwrite
	$(LOWEST)/bin/python -m minigrad plot $(LOWEST)/run --format pdf --format svg --gif
	rm -rf $(LOWEST)/lessons
	$(LOWEST)/bin/python -m minigrad lessons $(LOWEST)/lessons --notebooks >/dev/null
	env -u MINIGRAD_TEST_DATA MINIGRAD_TEST_EXAMPLES=3 \
		$(LOWEST)/bin/python -m pytest -q --disable-warnings $(QUICK_TESTS)

# Every lesson at its usual size, on three seeds
test-lessons: .venv/.dev
	$(BIN)/python -m pytest -v tests/course/slow_claims.py

# The tests that train at full length. One reads a whole archive of pictures from MINIGRAD_TEST_DATA.
test-slow: .venv/.dev
	$(SHARING) $(BIN)/python -m pytest -n 2 --dist loadfile -m slow

# What stands in for a GPU, and two MPI ranks. It needs g++ and nvcc.
test-hardware: .venv/.hardware
	$(BIN)/python -m pytest -v $(foreach name,stand_in nvcc host_kernels gpu_command mpi,tests/hardware/test_$(name).py)

test-gpu:
	$(or $(WITH_CUPY),$(error no Python here has CuPy. `minigrad devices` says what to install)) -m pytest -v tests/hardware/test_gpu.py

# The book, with its lessons in quick mode, and the playground. It needs Chromium.
test-browser: .venv/.dev .venv/.book .venv/.play .venv/.browser
	$(BIN)/python -m pytest -v tests/browser

# Runs every lesson, and writes the site to site/. For a draft: make book ARGS=--quick
book: .venv/.book
	$(BIN)/python -m book $(ARGS)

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

$(LOWEST)/.installed: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) .ci/lowest.py >$(LOWEST)/pins.txt
	$(LOWEST)/bin/pip install --quiet --no-compile --only-binary :all: -r $(LOWEST)/pins.txt pytest hypothesis
	touch $@

# .venv/.dev, .venv/.hardware and so on: the extras of those names
.venv/.%: .venv/.base
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
