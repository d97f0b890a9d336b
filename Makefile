PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Tests start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo test test-slow lint bench reference requirements

run: $(VENV)/.run
	$(BIN)/diversity-dashboard serve $(ARGS)

demo: $(VENV)/.run
	$(BIN)/diversity-dashboard serve --demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

test-slow: $(VENV)/.dev
	$(BIN)/pytest -m slow $(ARGS)

# PLC2701 forbids importing a private name or module of another package, such as `diversity`.
lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff check --preview --select PLC2701 dashboard
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	export DIVERSITY_DATA_DIR=$(VENV)/lint-data DATABASE_URL= && $(BIN)/mypy && \
		$(BIN)/python manage.py makemigrations --check --dry-run

bench: $(VENV)/.dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

reference: $(VENV)/.dev
	$(BIN)/python -m tests.manual.reference

# Pins the versions that pyproject.toml allows today. Needs uv.
PIN := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
requirements:
	$(PIN) --all-extras -o requirements-dev.txt
	$(PIN) --extra semantic --extra parquet -c requirements-dev.txt -o requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name it with: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	@touch $@

# Most modules of the model SDKs are never imported, so each is compiled on its first use.
$(VENV)/.dev: requirements-dev.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile -r requirements-dev.txt -e .
	@touch $@ $(VENV)/.run
