# Each target does all its own set-up, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: demo test up lint
# Two installs into one environment must not run at once.
.NOTPARALLEL:

demo: $(VENV)/.has-demo
	$(VENV)/bin/copyhound demo build/demo

# Tests skip what needs a missing program, except in CI.
test: $(VENV)/.has-demo $(VENV)/.has-service $(VENV)/.has-dev
	.ci/install-programs $(VENV) redis-server redis-cli minio chromium node prometheus promtool docker-compose || [ -z "$$CI" ]
	$(VENV)/bin/pytest $(TESTS)

up: $(VENV)/.has-service
	.ci/install-programs $(VENV) redis-server minio
	exec $(VENV)/bin/copyhound up

lint: $(VENV)/.has-demo $(VENV)/.has-service $(VENV)/.has-dev $(VENV)/.has-torch
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --editable '.[$*]'
	$(VENV)/bin/python -m compileall -q shared workers
	touch $@
