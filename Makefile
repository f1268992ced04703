# Each target does its own set-up in .venv. They need only Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin

# pip compiles nothing, since most modules are never imported. Python must then be free to keep what it compiles, or
# every process would pay seconds for NumPy and Numba.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test check kernels

demo: .venv/.installed
	$(BIN)/audiary demo

test: kernels
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(TESTS)

# Once, and not in every process of the tests at the same time.
kernels: .venv/.installed-dev
	$(BIN)/python -c 'from audiary.running.kernels import warm_up; warm_up()'

check: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Audiary needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv, which takes a minute or two the first time."
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --editable '.[dev]'
	@touch $@ .venv/.installed
