PYTHON ?= python3
BIN := .venv/bin
UV := UV_SYSTEM_CERTS=1 $(BIN)/uv

.PHONY: setup demo test lint bench lock

setup: .venv/installed
	@$(BIN)/python -m waypost.local.postgres_installations || sh scripts/install-postgis.sh

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Waypost needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --constraints requirements.txt --editable '.[dev,embeddings,celery]'
	touch $@

demo: setup
	$(BIN)/waypost demo

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: setup lint
	$(BIN)/pytest -n 2 --dist loadfile

bench: setup
	$(BIN)/python benchmarks/stops.py
	$(BIN)/python benchmarks/places.py
	$(BIN)/python benchmarks/fingerprint.py
	$(BIN)/python benchmarks/schedule.py
	$(BIN)/python benchmarks/host.py

lock:
	$(UV) pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--custom-compile-command 'make lock' pyproject.toml --output-file requirements.txt
