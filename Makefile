# `make check` sets a fresh machine up, lints and tests. CI runs it, and then `make test-cluster`.
PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find telemetry/native_hook -name '*.[ch]' -o -name exports.map)
C_FILES = $(shell find telemetry tests benchmarks -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu')

.PHONY: check lint test test-cluster format benchmark native tools

check: lint test

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)

test: native tools
	$(BIN)/pytest

test-cluster: native
	tests/install-packages.sh gcc
	tests/testbed/install.sh
	tests/testbed/cluster/install.sh
	PYTHON=$(BIN)/python tests/cluster/run.sh

format: .venv/.installed
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(C_FILES)

benchmark: native
	tests/install-packages.sh gcc g++ chromium liblttng-ust-dev lttng-tools
	tests/rocm_sim/install.sh
	missed=0; for part in cpu collector amd report; do \
		$(BIN)/python -m benchmarks.$$part || missed=1; done; exit $$missed

native: .venv/.built

# A suite whose tools could not be installed skips, and says why. In CI it fails.
tools:
	-tests/install-packages.sh gcc g++ binutils chromium musl-tools openssl spin tinyproxy-bin \
		util-linux clang libclang-rt-dev
	-tests/rocm_sim/install.sh
	-tests/testbed/install.sh
	-tests/link/install.sh
	-tests/hosts/install.sh

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv/.built: .venv/.installed hatch_build.py $(NATIVE)
	$(BIN)/python hatch_build.py
	touch $@
