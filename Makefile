PYTHON ?= python3
STUDY ?= projects/demo

export PATH := $(CURDIR)/.venv/bin:$(PATH)
# The outer mlflow command starts before offdomain can switch its telemetry off.
export MLFLOW_DISABLE_TELEMETRY := true
export DO_NOT_TRACK := 1
export MLFLOW_MODEL_CATALOG_URI :=
export MLFLOW_DISABLE_AGENT_HINT := 1

.PHONY: run ui test lint setup pins

run: setup
	.venv/bin/mlflow run . -P "study=$(STUDY)" --env-manager local

ui: setup
	.venv/bin/mlflow ui

test: setup
	.venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement requirements.txt
	.venv/bin/pip install --quiet --no-deps --editable .
	touch $@

# Records what is installed in .venv as the tested pins.
pins:
	.venv/bin/python .ci/pins.py
