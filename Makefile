PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
SUPPORTED := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))'
BYTECODE ?= --compile-bytecode
PYTEST ?= $(BIN)/pytest

.PHONY: install demo test quick lint benchmark

install: $(INSTALLED)

# uv lives in the environment that it fills, so Python and make are all that is needed.
$(INSTALLED): pyproject.toml uv.lock
	@$(BIN)/python $(SUPPORTED) 2>/dev/null || { \
	  $(PYTHON) $(SUPPORTED) || { \
	    echo "Timescore needs Python 3.11 to 3.14, but $(PYTHON) is: $$($(PYTHON) --version 2>&1)." >&2; \
	    echo "Install one, and name it: make PYTHON=python3.13" >&2; exit 1; }; \
	  $(PYTHON) -m venv --clear .venv; }
	test -x $(BIN)/uv || { $(BIN)/python -m ensurepip >/dev/null && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv sync --quiet --locked --inexact --all-extras $(BYTECODE) --python $(BIN)/python
	$(BIN)/python -m compileall -q timescore timescore_core timescore_assets
	touch $@

demo: install
	$(BIN)/timescore demo demo

# The slow files come first, and much of their time is spent waiting for servers.
test: install
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# The core, without reports, real data, R or a browser.
quick: install
	TIMESCORE_QUICK=1 $(PYTEST) -q -rfE tests/core --ignore tests/core/report

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python -m benchmarks
