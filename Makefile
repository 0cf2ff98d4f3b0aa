PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# Each worker has a cluster of its own. The tests mostly wait, so more workers than cores pays off.
WORKERS ?= 4

.PHONY: help setup demo test test-image lint bench generate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

setup: $(INSTALLED) ## Install kubevitals and the development tools in .venv

demo: setup ## Break a small shop on a private cluster, and see the diagnosis
	@$(BIN)/python -m lab.demo

test: setup ## Run the unit and end-to-end tests; ARGS goes to pytest
	$(BIN)/pytest -n $(WORKERS) --dist loadfile -ra $(ARGS)

test-image: setup ## Build the Dockerfile, and test it installed in a cluster
	$(BIN)/pytest -m image -rP tests/e2e/test_image.py $(ARGS)

lint: setup ## Check style, types and import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup ## Run the benchmarks; ARGS goes to them
	$(BIN)/python -m benchmarks $(ARGS)

generate: setup ## Write the files that are generated from the code; needs Helm
	$(BIN)/python -m tools.generate

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/python
	@echo "Installing kubevitals and the development tools in .venv"
	@$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@
