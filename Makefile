# Each target sets up what it needs. Flags go in ARGS: make run ARGS="--port 9000"
BIN := .venv/bin
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: run test lint bench load faults openapi lock redis

run: .venv/installed redis
	@exec $(BIN)/steelyard serve --demo $(ARGS)

test: lint redis tests/web/node_modules clients/typescript/node_modules
	@# The tests start hundreds of processes, each of which would otherwise compile the package.
	env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bench-step

bench-%: .venv/installed-bench redis
	$(BIN)/python -m benchmarks.$* $(ARGS)

load: .venv/installed-dev redis
	$(BIN)/python -m benchmarks.load $(ARGS)

faults: .venv/installed-dev redis
	$(BIN)/python -m benchmarks.faults $(ARGS)

openapi: .venv/installed clients/typescript/node_modules
	$(BIN)/python -m steelyard.api.openapi > openapi.yaml.new
	mv openapi.yaml.new openapi.yaml
	npm --prefix clients/typescript run generate

lock: $(BIN)/python
	scripts/lock $(ARGS)

# Without npm, the tests that need these skip.
tests/web/node_modules: tests/web/package.json
	if command -v npm >/dev/null; then \
	  npm install --prefix tests/web --no-package-lock --no-audit --no-fund && touch $@; fi

clients/typescript/node_modules: clients/typescript/package-lock.json
	if command -v npm >/dev/null; then \
	  npm --prefix clients/typescript ci --no-audit --no-fund && touch $@; fi

redis:
	@scripts/install-redis

$(BIN)/python:
	@scripts/make-venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing Steelyard and its pinned libraries into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $< -e .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

.venv/installed-bench: requirements-bench.txt .venv/installed-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@
