# Every target installs what it needs into a virtual environment in this folder.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --dist worksteal

.PHONY: demo test test-thorough test-faults test-dashboard test-typescript test-install test-versions lint proto check-proto
.PHONY: bench-learning bench-rules bench-peers bench-paper bench-explorer bench-speed

demo: .venv/has-test
	$(BIN)/animat demo

test: .venv/has-test
	$(PYTEST) --ignore tests/dashboard --ignore tests/test_typescript.py

test-thorough: .venv/has-test
	$(PYTEST) --ignore tests/dashboard --ignore tests/test_typescript.py --thorough

test-faults: .venv/has-test
	FULL_FAULTS=1 $(PYTEST) --thorough -rP tests/faults

test-dashboard: .venv/has-test
	$(BIN)/pytest tests/dashboard

test-typescript: .venv/has-test
	cd clients/typescript && npm ci && npx prettier --check src test example && ANIMAT="$(CURDIR)/$(BIN)/animat" npm test
	$(BIN)/pytest tests/test_typescript.py

test-install:
	PYTHON=$(PYTHON) tests/install.sh

test-versions: .venv/has-versions
	tests/versions.sh

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/kubernetes-validate --strict deploy/kubernetes.yaml

bench-learning: .venv/has-bench
	$(BIN)/python -m benchmarks.learning.measure_ours

bench-rules: .venv/has-bench
	$(BIN)/python -m benchmarks.learning.measure_rules

bench-peers: .venv/has-bench .venv/has-peers
	$(BIN)/python -m benchmarks.learning.measure_peers

bench-paper: .venv/has-bench .venv/has-peers
	$(BIN)/python -m benchmarks.paper.experiment

bench-explorer: .venv/has-bench
	$(BIN)/python -m benchmarks.explorer.measure

bench-speed: .venv/has-bench .venv/has-peers
	$(BIN)/python -m benchmarks.speed.measure

proto: .venv-proto/ready
	PATH="$(CURDIR)/.venv-proto/bin:$$PATH" proto/generate.sh

check-proto: proto
	npx --yes @bufbuild/buf@1.76.0 lint proto
	git diff --exit-code -- proto/animat_proto

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Animat needs Python 3.11 or later; try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

.venv-proto/ready: proto/requirements.txt
	$(PYTHON) -m venv .venv-proto
	.venv-proto/bin/pip install --quiet -r $<
	touch $@
