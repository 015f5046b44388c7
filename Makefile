PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: help demo run schedule ui test test-defaults test-servers test-kills test-torch test-stored lint bench

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s%s\n", $$1, $$2 }' Makefile

demo: $(VENV)/installed ## Set up, and run the flow on scikit-learn's breast cancer table
	@$(BIN)/fitgraph example demo

run: $(VENV)/installed ## Run CONFIG=file.yaml once
	@$(BIN)/fitgraph run --config "$(or $(CONFIG),$(error Name a configuration: make run CONFIG=file.yaml))"

schedule: $(VENV)/installed ## Serve CONFIG=file.yaml on its schedule
	@$(BIN)/fitgraph schedule "$(or $(CONFIG),$(error Name a configuration: make schedule CONFIG=file.yaml))"

ui: $(VENV)/installed ## Serve the MLflow UI on this machine (PORT=5000)
	@$(BIN)/fitgraph ui $(if $(PORT),--port $(PORT))

test: $(VENV)/installed-dev ## The tests that need only Python
	$(BIN)/pytest -n auto -m "not defaults and not servers and not kills and not torch"

test-defaults: $(VENV)/installed-dev ## The tests of default settings on ordinary tables
	$(BIN)/pytest -n auto -m defaults

test-servers: $(VENV)/installed-dev ## The slow tests, with real servers, PostgreSQL and Chromium
	$(BIN)/pytest -n 2 -m servers

test-kills: $(VENV)/installed-dev ## Runs that are stopped at random moments, and resumed
	$(BIN)/pytest -n auto -m kills

test-torch: $(VENV)/installed-torch ## The tests of the torch extra
	$(BIN)/pytest -m torch

test-stored: $(VENV)/installed-dev ## The stored samples, under the scikit-learn of the first release
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target build/first "scikit-learn==1.9.*"
	PYTHONPATH="$(CURDIR)/build/first" $(BIN)/pytest -m "not servers" tests/test_stored.py

# mypy does not follow the package-dir mapping, so it is shown the installed layout through links.
lint: $(VENV)/installed-dev ## ruff on all code, and strict mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@rm -rf build/types && mkdir -p build/types/fitgraph
	@for path in fitgraph/* flows tasks conf; do ln -s "../../../$$path" build/types/fitgraph/; done
	cd build/types && "$(abspath $(BIN))/mypy" --config-file ../../pyproject.toml --cache-dir ../mypy -p fitgraph

bench: $(VENV)/installed-dev ## Time fitgraph beside its peers (ONLY=search,reading,... for some)
	$(BIN)/python -m benchmarks $(ONLY)

$(VENV)/installed: pyproject.toml constraints.txt
	@echo "Installing into $(VENV), which takes a minute or two."
	@test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	@$(PIP) --editable .
	@$(BIN)/python -m compileall -q fitgraph flows tasks
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	@$(PIP) --editable ".[dev,$*]"
	@touch $@
