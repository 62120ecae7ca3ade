# Needs only Python 3.11 or later. uv is installed into .tools, and the project into .venv.
PYTHON ?= python3
UV := .tools/bin/uv
SYNC := $(UV) sync --quiet --frozen --inexact --compile-bytecode --python .tools/bin/python
BIN := .venv/bin

.PHONY: run test smoke lint docs bench install install-dev

run: install
	$(BIN)/bt run configs/etfs.yaml

test: install-dev
	$(BIN)/pytest -q -n auto

smoke: install
	runs=$$(mktemp -d) && trap 'rm -r "$$runs"' EXIT && export BT_RUNS_DIR="$$runs" && \
	$(BIN)/bt run configs/etfs.yaml --max-symbols 20 --max-folds 2 --no-cache && \
	$(BIN)/bt sweep --cost-bps 5,10,20 --no-cache

lint: install-dev
	$(UV) lock --check --quiet
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install-dev
	$(BIN)/python -m scripts.reference

bench: install-dev
	$(BIN)/python -m benchmarks $(ARGS)

install: $(UV)
	$(SYNC) --no-dev
	$(BIN)/python -m compileall -q src

install-dev: $(UV)
	$(SYNC)
	$(BIN)/python -m compileall -q src

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check uv
