PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers
MINIMUM := .venv-minimum
PYTEST := pytest -n auto --dist worksteal
# What leans most on other libraries: reading, parsing, the commands, stored files and estimators.
MINIMUM_TESTS := tests/sources tests/columns tests/cli tests/kernels tests/linalg \
	tests/inference/monitor tests/inference/test_compare.py tests/inference/test_compare_sources.py \
	tests/models/test_storage.py
SUITES := test test-slow test-minimum test-newest

.PHONY: demo lint $(SUITES) benchmark gpu

demo: .venv/bin/gramless
	$(BIN)/gramless demo

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each core has a pytest worker, so BLAS's own threads would only spin against each other.
$(SUITES): export OPENBLAS_NUM_THREADS = 1
$(SUITES): export OMP_NUM_THREADS = 1
# Tests start many processes, and each would compile its imports again.
$(SUITES): export PYTHONDONTWRITEBYTECODE =
# With these, glibc keeps freed arrays for the next ones, which spares a page fault for every 4 kB.
$(SUITES): export MALLOC_TOP_PAD_ = 67108864
$(SUITES): export MALLOC_MMAP_THRESHOLD_ = 33554432

test: lint
	$(BIN)/$(PYTEST) -m "not slow"

test-slow: .venv/ready test-minimum
	$(BIN)/$(PYTEST) -m slow

# The quick tests and the slow ones in one run, which imports and compiles everything once.
test-newest: .venv/ready
	$(BIN)/$(PYTEST)

# Old releases call what the newest releases of their own dependencies deprecate.
test-minimum: $(MINIMUM)/ready
	$(MINIMUM)/bin/$(PYTEST) -m "not slow" -W ignore::DeprecationWarning $(MINIMUM_TESTS)

benchmark: .venv/ready $(PEERS)/ready
	$(BIN)/python benchmarks/speed.py --peers $(PEERS)/bin/python

# With $(PYTHON) as it is, as a machine with a GPU has its own PyTorch. It installs nothing.
gpu: export PYTHONPATH := src:$(PYTHONPATH)
gpu: export TRITON_INTERPRET = 0
gpu:
	$(PYTHON) -c 'from gramless.engine.backends import check_backend; check_backend("triton")'
	$(PYTHON) -m pytest --confcutdir tests/gpu tests/gpu
	$(PYTHON) benchmarks/gpu.py

# The demo does without the tools of the tests, which include PyTorch.
.venv/bin/gramless: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@

# The lowest declared versions that have wheels are pinned first, so no test tool can raise them.
$(MINIMUM)/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(MINIMUM)
	$(MINIMUM)/bin/pip install --quiet uv
	$(MINIMUM)/bin/uv pip compile --quiet --python $(MINIMUM) --resolution lowest-direct \
		--only-binary :all: --extra dask --extra delta --extra excel --extra notify \
		--extra postgres pyproject.toml > $(MINIMUM)/lowest.txt
	$(MINIMUM)/bin/uv pip install --quiet --python $(MINIMUM) --requirement $(MINIMUM)/lowest.txt \
		--editable '.[test]'
	touch $@

# The peers pin an old NumPy, so they get an environment of their own.
$(PEERS)/ready: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@
