# Needs only Python 3.14 or later. uv is installed into .tools, and the project into .venv.
PYTHON ?= python3
UV := .tools/bin/uv
SYNC := $(UV) sync --quiet --frozen --inexact --compile-bytecode
BIN := .venv/bin

# A module with a .pxd file is compiled, and is built again when either file changes.
HEADERS := $(shell find src -name '*.pxd')
COMPILED := $(HEADERS) $(wildcard $(HEADERS:.pxd=.py)) hatch_build.py

.PHONY: run test test-peers test-wheel smoke lint docs bench install install-dev

run: install
	$(BIN)/bt run configs/etfs.yaml

test: install-dev
	$(BIN)/pytest -q -n auto --dist worksteal

test-peers: install-dev
	UV_PROJECT_ENVIRONMENT=.venv-peers $(SYNC) --no-dev --group peers
	.venv-peers/bin/pytest -q tests/peers

test-wheel: $(UV)
	UV=$(abspath $(UV)) scripts/test_wheel.sh

smoke: install
	scripts/smoke.sh $(abspath $(BIN))/bt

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

# Only the optimiser needs the Python of .python-version, so this one will do where that is missing.
install: $(UV)
	$(SYNC) --no-dev --python "$$($(UV) python find 2>/dev/null || echo .tools/bin/python)"
	@$(MAKE) --silent .venv/compiled
	@$(BIN)/python -m compileall -q src

install-dev: $(UV)
	$(SYNC)
	@$(MAKE) --silent .venv/compiled
	@$(BIN)/python -m compileall -q src

.venv/compiled: $(COMPILED)
	$(UV) pip install --quiet --python $(BIN)/python hatchling setuptools
	$(BIN)/python hatch_build.py
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check uv
