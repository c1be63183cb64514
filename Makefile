PYTHON ?= python3
SEED ?= 1
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOCK := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes --no-header

.PHONY: install run test test-package test-real bench fuzz chaos cluster lint lock

install: .venv/installed

run: install
	$(BIN)/bridle serve --demo

test: .venv/installed-dev
	$(BIN)/python -m tests.support.servers
	$(BIN)/pytest -n 3 --dist loadfile

# On another Python: make test-package PACKAGE_PYTHON=python3.14
test-package: .venv/installed-dev
	$(BIN)/pytest -m package tests/package

# The model's server gets an environment of its own, since PyTorch is large and no dependency of Bridle's.
test-real: .venv/installed-dev .venv-real/installed
	$(BIN)/pytest -m real

# Such as: make bench ARGS="--targets bridle agno --figures chat --rounds 5"
bench: .venv/installed-dev
	$(BIN)/python -m bench.yardstick $(ARGS)

fuzz: .venv/installed-dev
	$(BIN)/python -m tests.support.servers
	FUZZ_SEED=$(SEED) $(BIN)/pytest -n 3 tests/services/fuzz tests/infra/test_fuzzed_files.py

chaos: .venv/installed-dev
	$(BIN)/python -m tests.chaos --seed $(SEED) $(if $(ONLY),--only $(ONLY))

cluster: .venv/installed-dev
	$(BIN)/python -m infra.deploy.cluster

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: .venv/installed-dev
	$(LOCK) --extra build -o requirements.txt
	$(LOCK) --extra build --extra dev -c requirements.txt --no-annotate -o requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 15) else "Bridle needs Python 3.11 to 3.14. Try: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(PIP) --require-hashes --no-deps -r requirements.txt
	$(PIP) --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q core infra middleware agents services
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(PIP) --require-hashes --no-deps -r requirements-dev.txt
	@touch $@

.venv-real/installed: tests/real/requirements.txt
	$(PYTHON) -m venv .venv-real
	.venv-real/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@
