PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test check docs dist bench

demo: .venv/installed
	$(BIN)/pullback demo -o pullback-demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/mkdocs build

dist: .venv/installed
	$(BIN)/python -m build

# The two environments hold different Numba versions, which would overwrite each other's cache.
bench: .venv-bench/installed
	NUMBA_CACHE_DIR="$(CURDIR)/.venv-bench/numba" .venv-bench/bin/python benchmarks/run.py $(ONLY)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@

.venv-bench/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet -e ".[dask,formats]" -r benchmarks/requirements.txt
	# Its pins would take aeon back to 0.6, and it runs without them.
	.venv-bench/bin/pip install --quiet --no-deps claspy
	touch $@
