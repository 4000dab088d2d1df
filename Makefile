BIN := .venv/bin
TEST_PACKAGES := chromium mosquitto dbus-daemon git openssl gcc libc6-dev shellcheck systemd
# Only its encoder is tested; the rest needs a Pi.
PICAMERA2 := picamera2==0.3.38
# The tests that take the station's code through numpy, scipy and numba. Those of MQTT and logins are left out.
STATION_TESTS := $(addprefix tests/,aurora camera cli/test_files.py faults/test_power_cuts.py features formats \
	library recording scoring septoplasty septoplasty_methods station/test_daemon.py station/test_operation.py \
	station/test_sensors.py sync vision wax9 web/test_workstation.py)
# Kernels are compiled first, or each worker would. Tests of emulated devices mostly wait, so three share two cores,
# but they would lose samples beside tests that keep the cores busy.
define PYTEST
	$(1)/python -m halsted.scoring.warm
	$(1)/pytest --dist loadfile --numprocesses 2 -m 'not real_time' $(2)
	$(1)/pytest --dist loadfile --numprocesses 3 -m 'real_time and not alone' $(2)
endef
LOCK := $(BIN)/uv pip compile --quiet --no-header --no-annotate pyproject.toml --output-file
ON_A_PI := --python-platform aarch64-manylinux_2_36 --constraint -

.PHONY: setup demo test lint test-bookworm arm bench models lock
setup: .venv/lab

demo: .venv/lab
	$(BIN)/halsted demo --once

test: .venv/dev
	tools/setup.sh apt $(TEST_PACKAGES)
	$(call PYTEST,$(BIN))
	$(BIN)/pytest -m alone

# The station's own code, on the packages that the installer gives Bookworm. Its kernels are compiled afresh.
test-bookworm: export NUMBA_CACHE_DIR := $(CURDIR)/.venv/bookworm/kernels
test-bookworm: .venv/bookworm/ready
	tools/setup.sh apt $(TEST_PACKAGES)
	$(call PYTEST,.venv/bookworm/bin,$(STATION_TESTS))

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy edge tools systemd
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python -m benchmarks $(ONLY)

arm: .venv/dev
	tools/arm.sh

models: .venv/lab
	$(BIN)/python -m halsted_sim.demo_models models

# Each Raspberry Pi OS has a lock of its own, since picamera2 is built for the system's numpy.
lock: .venv/lab
	$(LOCK) requirements.lock --universal --python-version 3.11 --extra lab --group dev
	echo numpy==1.24.2 | $(LOCK) systemd/bookworm.lock $(ON_A_PI) --python-version 3.11 --extra lab --group dev
	echo numpy==2.2.4 | $(LOCK) systemd/trixie.lock $(ON_A_PI) --python-version 3.13

.venv/lab: pyproject.toml requirements.lock
	tools/setup.sh venv --editable '.[lab]'
	$(BIN)/python -m compileall -q edge tools
	touch $@

.venv/dev: .venv/lab
	tools/setup.sh venv --group dev
	tools/setup.sh venv --no-deps $(PICAMERA2)
	touch $@

.venv/bookworm/ready: .venv/lab systemd/bookworm.lock
	$(BIN)/uv venv --quiet --clear --python 3.11 $(@D)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D) --constraint systemd/bookworm.lock --editable '.[lab]' --group dev
	$(BIN)/uv pip install --quiet --python $(@D) --no-deps $(PICAMERA2)
	touch $@
