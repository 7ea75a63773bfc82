PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test bench docs

install: .venv/installed

.venv/installed: pyproject.toml setup.py constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "fairrank needs Python 3.11: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@

demo: install
	./spark-submit.sh run --config conf/demo.yaml --lake lake
	$(BIN)/fairrank report --lake lake --out report.html

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q --numprocesses 2 --dist loadgroup

bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks.fits
	$(BIN)/python -m benchmarks.scale

docs: install
	$(BIN)/python docs/tables.py > docs/tables.md
