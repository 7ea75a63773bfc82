PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt
# Without stored bytecode, each start compiles the libraries again, which takes half a minute.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo example test test-slow test-services test-platforms bench docs

install: .venv/installed

# uv installs in a third of pip's time. TORCH=cpu takes PyTorch's own build, without 4 GB of GPU libraries.
.venv/installed: pyproject.toml setup.py constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "fairrank needs Python 3.11: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(INSTALL) --excludes conf/unused.txt $(if $(TORCH),--torch-backend $(TORCH)) --editable '.[test]'
	touch $@

demo: install
	$(BIN)/fairrank run --config conf/demo.yaml --lake lake
	$(BIN)/fairrank report --lake lake --out report.html

example: install
	$(BIN)/python -m benchmarks.example example

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q --numprocesses 2 --dist loadgroup -m "not slow"

test-slow: install
	$(BIN)/pytest -q --numprocesses 2 --dist loadgroup -m slow -k "$(ONLY)"

# The servers and tools of tests/platforms.
TOOLS := $(CURDIR)/.venv-platforms
SERVICE_TESTS := $(addprefix tests/platforms/test_,s3.py connect.py json.py)
PLATFORM_TESTS := FAIRRANK_WEED=$(TOOLS)/s3/bin/weed FAIRRANK_HADOOP=$(TOOLS)/hadoop FAIRRANK_TOOLS=$(TOOLS)/python \
	FAIRRANK_NODE_TOOLS=$(TOOLS)/node_modules/.bin $(BIN)/pytest -q

$(TOOLS)/s3:
	micromamba create --quiet --yes --prefix $@ --channel conda-forge seaweedfs

$(TOOLS)/installed: tests/platforms/hadoop.xml | install
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$(TOOLS)/hadoop
	npm install --silent --prefix $(TOOLS) azurite dockerfile-utils
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(TOOLS)/python
	$(BIN)/uv pip install --quiet --python $(TOOLS)/python 'apache-airflow>=3.3,<4' \
		apache-airflow-providers-apache-spark venv-pack2 databricks-bundles azure-storage-blob
	touch $@

test-services: install $(TOOLS)/s3
	$(PLATFORM_TESTS) --numprocesses 2 --dist loadfile $(SERVICE_TESTS)

test-platforms: install $(TOOLS)/installed
	$(PLATFORM_TESTS) tests/platforms $(addprefix --ignore=,$(SERVICE_TESTS))

bench: install
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python -m benchmarks.fits
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.history
	$(BIN)/python -m benchmarks.traffic
	$(BIN)/python -m benchmarks.matching

docs: install
	$(BIN)/python docs/tables.py > docs/tables.md
