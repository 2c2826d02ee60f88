# `make check` sets a fresh machine up, lints and tests. .ci/run has what else CI runs.
# Goals that are named together, as in `make format check`, keep their order.
MAKEFLAGS += $(if $(word 2,$(MAKECMDGOALS)),,--jobs=3)
unexport MAKEFLAGS PYTHONDONTWRITEBYTECODE
PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find telemetry/native_hook -name '*.[ch]' -o -name exports.map)
C_FILES = $(shell find telemetry tests benchmarks -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu')

# The tests wait for longer than they compute, so each core takes three workers.
WORKERS ?= $(shell cores=$$(nproc); echo $$((cores < 4 ? 3 * cores : 12)))
PYTEST = $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder
# These run one at a time, since a neighbour on the GPU would change what they measure.
ON_A_GPU := tests/gpu tests/amd_hardware
SUITES_WITH_TOOLS := testbed rocm_sim hosts link

.PHONY: check lint test test-slow test-cluster format benchmark native tools packages

check: lint test

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --cache-dir "$${XDG_CACHE_HOME:-$$HOME/.cache}/gputap/mypy"
	$(BIN)/lint-imports --no-logo
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)

# Collecting first leaves the bytecode that each worker would otherwise compile for itself.
test: native tools
	-@$(BIN)/pytest --collect-only >/dev/null
	$(BIN)/pytest --quiet $(ON_A_GPU)
	$(PYTEST) -m 'not slow' $(addprefix --ignore=,tests/cluster $(ON_A_GPU))

test-slow: native tools
	$(PYTEST) -m slow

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
	missed=0; for part in cpu collector amd report sizing; do \
		$(BIN)/python -m benchmarks.$$part || missed=1; done; exit $$missed

native: .venv/.built

# A suite whose tools could not be installed skips, and says why. In CI it fails.
tools: $(SUITES_WITH_TOOLS:%=tools-of-%)

tools-of-%: packages
	-tests/$*/install.sh

packages:
	-tests/install-packages.sh binutils chromium clang g++ gcc iproute2 libclang-rt-dev \
		musl-tools openssl procps spin systemd tinyproxy-bin util-linux

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv/.built: .venv/.installed hatch_build.py $(NATIVE)
	$(BIN)/python hatch_build.py
	touch $@
