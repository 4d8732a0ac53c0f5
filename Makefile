# Each target installs what it needs first (see scripts/setup.sh).

VENV := $(CURDIR)/.venv
JOBS ?= $(shell nproc)
export PATH := $(CURDIR)/build/release/bin:$(VENV)/bin:$(PATH)
CXX_FILES = $(shell find src tests bench -name '*.cpp' -o -name '*.h')

.PHONY: build demo test test-torch test-libraries test-ludwig test-clusters test-wheel lint format sanitize tsan fuzz bench wheel clean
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

# These two run in the Python that has PyTorch. Their time goes into imports, so there is one worker for each core.
PYTEST_WITH_TORCH = PYTHONPATH=$(CURDIR)/python $(VENV)/libraries/bin/python -m pytest -q -n $(JOBS) --dist worksteal

# The data loader and the examples that use PyTorch.
test-torch: setup-libraries everything
	$(PYTEST_WITH_TORCH) tests/torch

# The callbacks and forked trials, with the real Lightning, Transformers, XGBoost, LightGBM and PyTorch.
test-libraries: setup-libraries everything
	$(PYTEST_WITH_TORCH) tests/libraries

# Ludwig configs with the real Ludwig. Its time goes into imports too.
test-ludwig: setup-test setup-ludwig build
	pytest -q -n $(JOBS) --dist worksteal tests/ludwig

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

# The end-to-end tests whose work crosses threads, under ThreadSanitizer.
tsan: setup-test everything
	cmake --preset tsan
	cmake --build build/tsan -j $(JOBS) --target trimtab
	tests/tsan.sh

fuzz: setup-fuzz
	cmake --preset fuzz
	cmake --build build/fuzz -j $(JOBS) --target fuzz
	tests/fuzz/run.sh

bench: setup-test everything
	python bench/overhead.py
	python bench/working_folders.py
	python bench/dashboard.py
	PYTHONPATH=python python bench/search_speed.py --alone
	PYTHONPATH=python python bench/verdict_errors.py

# The manylinux_2_28 wheels for Python 3.10 and later, in dist/.
wheel: setup-wheel
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) scripts/build_wheels.sh

# Those wheels under each Python, in conda, venv and uv environments, and under glibc 2.28.
test-wheel: setup-wheel-tests wheel
	pytest -q -n $(JOBS) --dist worksteal tests/wheel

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
