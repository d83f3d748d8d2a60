# Every target makes .venv and installs what it needs there. docs/install.md has the same steps without make.

PYTHON ?= python3
BIN := .venv/bin
SOURCES := setup.cfg pyproject.toml $(wildcard engine/Cargo.* engine/*/Cargo.toml engine/*/build.rs engine/*/src/*.rs engine/*/src/*/*.rs)
PYTEST := $(BIN)/pytest --numprocesses auto --dist worksteal

.PHONY: demo install test test-full lint docs results bench lab

demo: .venv/installed
	$(BIN)/cw capture --variant rand --scope sim
	$(BIN)/cw tvla --variant rand --scope sim
	$(BIN)/cw evaluate --quick --scope sim

install: .venv/installed

test: .venv/installed-test
	$(PYTEST)

test-full: .venv/installed-test .venv/installed-lint
	$(PYTEST) --full

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy analysis/ladderlab
	for folder in packaging benchmarks docs/site $(sort $(dir $(wildcard targets/*/*.py targets/*/*/*.py))); do \
		MYPYPATH=$$folder:$$folder/..:targets/common/weierstrass $(BIN)/mypy $$folder/*.py || exit 1; \
	done
	$(BIN)/lint-imports
	cd engine && cargo fmt --check
	cd engine && PYO3_PYTHON=$(CURDIR)/$(BIN)/python cargo clippy --locked --all-targets -- -D warnings

docs: .venv/installed-docs
	$(BIN)/mkdocs build

# ONLY may name pages, benchmarks or single parts, as in: make results ONLY="faults.md attacks.cost"
results: .venv/installed-test .venv/installed-bench .venv/rainbow/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" RAINBOW_PYTHON=.venv/rainbow/bin/python python benchmarks/results.py $(ONLY)

bench: ONLY = performance.md
bench: results

lab: .venv/installed-labs
	$(BIN)/cw labs labs
	$(BIN)/jupyter lab labs

$(BIN)/python:
	$(PYTHON) -m venv .venv

# rainbow's requirements conflict with ours.
.venv/rainbow/installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/rainbow
	.venv/rainbow/bin/python -m pip install donjon-rainbow==2.0 'bitstring<5'
	touch $@

# This engine is for the processor at hand, which halves the time to compile it. The tests need all of it.
.venv/installed: $(SOURCES) | $(BIN)/python
	@$(BIN)/python packaging/install.py --native
	@touch $@

.venv/installed-%: $(SOURCES) | $(BIN)/python
	@$(BIN)/python packaging/install.py $*
	@touch $@ .venv/installed
