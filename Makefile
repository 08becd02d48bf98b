PYTHON ?= python3
BIN := .venv/bin
UV := UV_SYSTEM_CERTS=1 $(BIN)/uv

# Pytest would otherwise rewrite every test and plugin again in each of its processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-long test-exhaustive lint bench bench-large lock

# Where PYTHONDONTWRITEBYTECODE is set, each process would otherwise compile the source again.
setup: .venv/installed
	@$(BIN)/python -m compileall -q include dags plugins
	@$(BIN)/python -m waypost.deploy.postgres_installations || sh scripts/install-postgis.sh

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Waypost needs Python 3.14 or later: make PYTHON=python3.14")'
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

# Three workers keep two cores busy, since many tests wait for a scheduler.
test: setup lint
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

test-long: setup
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder -m 'long and not exhaustive'

test-exhaustive: setup
	$(BIN)/pytest -m exhaustive -s

bench: setup
	$(BIN)/python benchmarks/stops.py
	$(BIN)/python benchmarks/places.py
	$(BIN)/python benchmarks/places.py --type building --peers duckdb
	$(BIN)/python benchmarks/match.py
	$(BIN)/python benchmarks/fingerprint.py
	$(BIN)/python benchmarks/schedule.py
	$(BIN)/python benchmarks/timetables.py
	$(BIN)/python benchmarks/host.py
	$(BIN)/python benchmarks/live.py
	$(BIN)/python benchmarks/realtime.py
	$(BIN)/python benchmarks/derived.py --places 200000 --embeddings Xenova/all-MiniLM-L6-v2
	$(BIN)/python benchmarks/layouts.py country
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/console.py
	$(BIN)/python benchmarks/crowds.py
	$(BIN)/python benchmarks/limits.py
	test -z "$$WAYPOST_TEST_DATA" || $(BIN)/python benchmarks/link_quality.py "$$WAYPOST_TEST_DATA/overture/labelled_pairs.parquet"
	test -z "$$WAYPOST_TEST_DATA" || $(BIN)/python benchmarks/search_quality.py "$$WAYPOST_TEST_DATA/overture/places"
	test -z "$$WAYPOST_TEST_DATA" || $(BIN)/python benchmarks/match_quality.py "$$WAYPOST_TEST_DATA/cities"

bench-large: setup
	$(BIN)/python benchmarks/stops.py --scale 10
	$(BIN)/python benchmarks/layouts.py planet
	$(BIN)/python benchmarks/schedule.py --stop-times 5000000
	$(BIN)/python benchmarks/timetables.py --stop-times 27000000 --no-diffs
	$(BIN)/python benchmarks/console.py --scale 10
	$(BIN)/python benchmarks/crowds.py --size 50000

lock:
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.14 --all-extras --no-annotate \
		--custom-compile-command 'make lock' pyproject.toml --output-file requirements.txt
