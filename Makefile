BIN := .venv/bin
TEST_PACKAGES := chromium mosquitto libfaketime dbus-daemon git openssl gcc libc6-dev

.PHONY: setup demo test lint bench models lock
setup: .venv/lab

demo: .venv/lab
	$(BIN)/halsted demo --once

test: .venv/dev
	tools/setup.sh apt $(TEST_PACKAGES)
	$(BIN)/pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python -m benchmarks $(ONLY)

models: .venv/lab
	$(BIN)/python -m halsted_sim.demo_models models

lock: .venv/lab
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra lab --group dev pyproject.toml --output-file requirements.lock

.venv/lab: pyproject.toml requirements.lock
	tools/setup.sh venv --editable '.[lab]'
	touch $@

.venv/dev: .venv/lab
	tools/setup.sh venv --group dev
	tools/setup.sh venv --no-deps picamera2==0.3.38 # only its encoder is tested; the rest needs a Pi
	touch $@
