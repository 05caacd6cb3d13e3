PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers

.PHONY: demo test benchmark gpu

demo: .venv/bin/gramless
	$(BIN)/gramless demo

# Each core has a pytest worker, so BLAS's own threads would only spin against each other.
test: export OPENBLAS_NUM_THREADS = 1
test: export OMP_NUM_THREADS = 1
# Tests start many processes, and each would compile its imports again.
test: export PYTHONDONTWRITEBYTECODE =
test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --dist worksteal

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

# The peers pin an old NumPy, so they get an environment of their own.
$(PEERS)/ready: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@
