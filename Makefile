PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
export PATH := $(PATH):$(CURDIR)/.tools/redis/bin

.PHONY: demo test check bench chaos pins

demo: .venv/product
	@$(BIN)/precompact demo

test: .venv/dev
	@scripts/get-redis.sh
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 $(ARGS)

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench
	@scripts/get-redis.sh
	$(BIN)/python -m benchmarks.peers $(ARGS)

chaos: .venv/dev
	@scripts/get-redis.sh
	$(BIN)/python -m tests.chaos $(ARGS)

# Rewrites constraints.txt from what is installed.
pins: .venv/bench
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip --exclude setuptools > constraints.txt

.venv/product: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "precompact needs Python 3.11 or later: set PYTHON")'
	@echo "Installing precompact into .venv"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(INSTALL) 'pip>=25.1'
	@$(INSTALL) --editable .
	@touch $@

.venv/dev: .venv/product
	@echo "Installing the extras and the development tools"
	@$(INSTALL) --editable '.[fsspec,langchain,openai-agents,plot,pydantic-ai,serve]' --group dev
	@touch $@

.venv/bench: .venv/dev
	@echo "Installing the peers"
	@$(INSTALL) --group bench
	@$(PYTHON) -m venv .tools/harness
	@.tools/harness/bin/python -m pip install --quiet 'pip>=25.1'
	@.tools/harness/bin/python -m pip install --quiet --group bench-harness
	@touch $@
