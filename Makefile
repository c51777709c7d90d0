PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TORCH ?= 2.13.0

.PHONY: serve test lint bench verify

# Flags go in ARGS, as in: make serve ARGS="--port 9000"
serve: $(VENV)/installed-server
	exec $(BIN)/graphray serve $(ARGS)

# One process takes the tests that need a server, while the other takes the rest.
test: $(VENV)/installed-dev
	$(BIN)/python -m graph_kernels.compiling
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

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

# The usual build of torch brings 3 GB of CUDA. Without a GPU, the CPU build is sought where pip is set to
# look, and then at PyTorch's own index. Failing both, the extra `learn` brings the usual one.
$(VENV)/chosen-torch: | $(BIN)/uv
	command -v nvidia-smi >/dev/null \
	  || $(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-compile 'torch==$(TORCH)+cpu' 2>/dev/null \
	  || $(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --torch-backend cpu 'torch==$(TORCH)' \
	  || true
	touch $@

# Without compiled bytecode, each of Ray's processes starts three times slower.
$(VENV)/installed-%: pyproject.toml | $(VENV)/chosen-torch
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[$*]'
	touch $@
