# Each target does its own set-up in .venv. They need only Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
# Of the libraries: `tested`, as in constraints.txt, or `newest`.
VERSIONS ?= tested

PIP := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile --prefer-binary
install-newest = $(PIP) --upgrade --upgrade-strategy eager --editable $(1)
# A later Python or another system may have no wheel of a tested version, and building one would need compilers.
install-tested = $(PIP) --constraint constraints.txt --only-binary :all: --editable $(1) 2>.venv/tested.log || { \
	echo "The tested versions cannot be installed here (see .venv/tested.log), so the newest are taken."; \
	$(install-newest); }

# pip compiles nothing, since most modules are never imported. Python must then be free to keep what it compiles, or
# every process would pay seconds for NumPy and Numba.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test check kernels constraints

demo: .venv/.installed-$(VERSIONS)
	$(BIN)/audiary demo

test: kernels
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(TESTS)

# Once, and not in every process of the tests at the same time.
kernels: .venv/.installed-$(VERSIONS)-dev
	$(BIN)/python -c 'from audiary.running.kernels import warm_up; warm_up()'

check: .venv/.installed-$(VERSIONS)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Renews constraints.txt, if all passes with the newest of everything.
constraints:
	rm -rf .venv
	$(MAKE) check test VERSIONS=newest
	echo "# The versions that the tests last passed with. \`make constraints\` writes this file." >.venv/constraints.txt
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip --exclude setuptools >>.venv/constraints.txt
	mv .venv/constraints.txt constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Audiary needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed-$(VERSIONS): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, which takes a minute or two the first time."
	@rm -f .venv/.installed*
	@$(call install-$(VERSIONS),.)
	@touch $@

.venv/.installed-$(VERSIONS)-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, with the tools for development."
	@rm -f .venv/.installed*
	@$(call install-$(VERSIONS),'.[dev]')
	@touch $@ .venv/.installed-$(VERSIONS)
