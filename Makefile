PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: serve test lint bench verify

# Flags go in ARGS, as in: make serve ARGS="--port 9000"
serve: $(VENV)/installed-postgres
	exec $(BIN)/graphray serve $(ARGS)

test: $(VENV)/installed-dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

# The tests with many more generated cases and crashes.
verify: $(VENV)/installed-dev
	GRAPHRAY_TEST_SCALE=20 $(BIN)/pytest --timeout 3600 $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("graphray needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv

# Without compiled bytecode, each of Ray's processes starts three times slower.
$(VENV)/installed-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[$*]'
	touch $@
