# Each target installs what it needs first (see scripts/setup.sh).

VENV := $(CURDIR)/.venv
JOBS ?= $(shell nproc)
export PATH := $(CURDIR)/build/release/bin:$(VENV)/bin:$(PATH)
CXX_FILES = $(shell find src tests bench -name '*.cpp' -o -name '*.h')

.PHONY: build demo test test-torch test-libraries test-clusters lint format sanitize bench wheel clean
.NOTPARALLEL:

# The binary, as build/release/bin/trimtab.
build: configure
	cmake --build --preset release -j $(JOBS) --target trimtab

# Tunes a small neural network on scikit-learn's digits.
demo: build setup-demo
	trimtab run examples/digits/sweep.yaml --fresh

# Many end-to-end tests wait on other processes, so there is one more worker than there are cores.
test: setup-test everything
	ctest --preset release -j $(JOBS)
	pytest -q -n $$(($(JOBS) + 1)) --dist worksteal

test-torch: setup-torch everything
	PYTHONPATH=$(CURDIR)/python pytest -q tests/torch

# The callbacks and forked trials, with the real Lightning, Transformers, XGBoost, LightGBM and PyTorch.
test-libraries: setup-libraries build
	pytest -q tests/libraries

# The cluster executors against real SSH hosts, Slurm and Kubernetes. It needs root (see tests/beds/README.md).
test-clusters: setup-test build
	tests/beds/run.sh

lint: setup-lint
	clang-format-22 --dry-run --Werror $(CXX_FILES)
	ruff format --check
	ruff check
	mypy
	npm --prefix web run --silent lint
	python scripts/check_includes.py
	python scripts/check_type_names.py
	python scripts/tidy.py --jobs $(JOBS)

format: setup-lint
	clang-format-22 -i $(CXX_FILES)
	ruff check --fix-only
	ruff format
	npm --prefix web run --silent format

# The C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer.
sanitize: setup-build
	cmake --preset sanitize
	cmake --build --preset sanitize -j $(JOBS) --target cpp_tests
	ctest --preset sanitize -j $(JOBS)

bench: setup-test everything
	python bench/overhead.py
	python bench/dashboard.py
	PYTHONPATH=python python bench/search_speed.py --alone

wheel: setup-build
	pip wheel --no-build-isolation --check-build-dependencies --no-deps --wheel-dir dist .

clean:
	rm -rf build dist python/trimtab/*.so

.PHONY: configure everything

configure: setup-build
	cmake --preset release -DPython_EXECUTABLE="$(VENV)/bin/python"

# With the extension linked into it, python/ is a complete package.
everything: configure
	cmake --build --preset release -j $(JOBS)
	ln -sfr build/release/python/_native.*.so python/trimtab/

setup-%:
	@scripts/setup.sh $*
