PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
export PATH := $(abspath $(BIN)):$(PATH)

THE_REST := rlengine tests/engine tests/thorough tests/tools
EVERYTHING := -o "testpaths=notebooks rlkit rlengine tests"

.PHONY: lab test test-engine test-browser test-latest test-oldest lint notebooks homework slides site bench

lab: $(VENV)/course  ## open the course in JupyterLab
	$(BIN)/python tools/start.py $(ARGS)

test: $(VENV)/course  ## rlkit, the checks, and every notebook against its saved outputs
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

test-engine: $(VENV)/course  ## the engine, the tools, and the slow tests of checks and claims
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile -o "testpaths=$(THE_REST)" $(ARGS)

test-browser: $(VENV)/tools  ## the widgets, in JupyterLab and headless Chromium
	$(BIN)/python -m pytest -o addopts= tests/browser $(ARGS)

lint: $(VENV)/tools
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy

notebooks: $(VENV)/course  ## run the notebooks again and save their outputs
	$(BIN)/python -m tools.refresh $(ARGS)

homework: $(VENV)/course  ## copies without solutions, in build/homework
	$(BIN)/python -m tools.homework $(ARGS)

.PHONY: assignments marks
assignments: $(VENV)/instructor  ## the students' copies of the assignments, in build/assignments
	$(BIN)/python -m tools.assignments $(ARGS)

marks: $(VENV)/course  ## ARGS="planning submissions/" marks that folder, into build/marks
	$(BIN)/python -m tools.mark $(ARGS)

slides: $(VENV)/tools  ## a PDF of each deck, in build/slides
	$(BIN)/python -m tools.slides $(ARGS)

site: $(VENV)/tools  ## the static site, in build/site
	$(BIN)/python -m sphinx -q -W --keep-going -E -c docs -d build/doctrees . build/site

test-latest:  ## the tests on the newest releases, whatever the pins and ranges say
	$(PYTHON) -m venv --clear .venv-latest
	sed '/^#/d; s/==[^;]*//' requirements.txt > .venv-latest/requirements.txt
	.venv-latest/bin/python -m pip install --quiet -r .venv-latest/requirements.txt
	.venv-latest/bin/python -m pip install --quiet --no-deps -e .
	.venv-latest/bin/python -m pytest -n auto --dist loadfile $(EVERYTHING) --ignore tests/browser \
		-o "addopts=--doctest-modules --nbval-lax --nbval-current-env" $(ARGS)

test-oldest:  ## the tests on the lower bounds in pyproject.toml. Needs Python 3.11 or 3.12
	$(PYTHON) -m venv --clear .venv-oldest
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\([^,"]*\).*/\1==\2/p' pyproject.toml > .venv-oldest/requirements.txt
	.venv-oldest/bin/python -m pip install --quiet -r .venv-oldest/requirements.txt -e ".[test]"
	@# Old libraries use what their own dependencies have since deprecated.
	.venv-oldest/bin/python -m pytest -n auto --dist loadfile $(EVERYTHING) --ignore tests/browser -W ignore::DeprecationWarning \
		-o "addopts=--doctest-modules --nbval-lax --nbval-current-env" $(ARGS)

bench: $(VENV)/peers  ## ARGS="training solving" runs only those
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(ARGS)

$(VENV)/course: requirements.txt pyproject.toml $(wildcard jupyterlab/*.json jupyterlab/static/*) tools/notebook_text.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The course needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	@echo "Installing into $(VENV). This takes a minute or two, once."
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(PIP) -r requirements.txt -e .
	$(BIN)/python tools/notebook_text.py --install
	touch $@

$(VENV)/instructor: $(VENV)/course requirements-instructor.txt
	$(PIP) -r requirements-instructor.txt
	touch $@

$(VENV)/peers: $(VENV)/tools benchmarks/requirements.txt
	$(PIP) -r benchmarks/requirements.txt
	touch $@

$(VENV)/tools: $(VENV)/course requirements-dev.txt
	$(PIP) -r requirements-dev.txt
	touch $@
