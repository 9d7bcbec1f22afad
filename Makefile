# Each target does its own set-up. Debian packages come from the packages.txt files, and Python
# packages from the requirements.txt files, of the folders that the target uses.

BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
# Set PYTHON to use an environment of your own.
VENV := build/venv
PYTHON ?= $(VENV)/bin/python
PREFIX ?= /usr/local

export TILEWRIGHT := $(abspath $(BUILD))/tilewright
# pip's builds are configured as ours, so that ccache serves both.
export CC
export CMAKE_ARGS := $(CMAKE_FLAGS)

lists = $(sort $(shell find $(wildcard $(2)) -name $(1)))
packages = @tools/install-packages packages.txt $(call lists,packages.txt,src $(1))
requirements = $(if $(filter $(VENV)/%,$(PYTHON)), \
    @tools/install-requirements $(VENV) $(call lists,requirements.txt,tests/python python $(1)))
configure = @cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS) >/dev/null
build = @cmake --build $(BUILD) --parallel $(JOBS) $(if $(1),--target $(1))
pytest = $(PYTHON) -m pytest -q -ra -o cache_dir=$(BUILD)/pytest
each = @status=0; for script in $(wildcard $(1)); do \
    printf '\n== %s\n' $$script; $(PYTHON) $$script || status=1; done; exit $$status

OCCASIONAL := tests/models tests/metalium tests/install tests/fuzz
ROUTINE := examples $(filter-out $(OCCASIONAL),$(wildcard tests/*))
sources = $(shell find $(wildcard include src tests examples bench) -name '*.[ch]')

.PHONY: all demo installable install deb wheel
.PHONY: test test-sanitized test-threads test-install test-models test-metalium
.PHONY: fuzz bench validate lint format cross set-up-ci clean
.NOTPARALLEL:

all:
	$(call packages)
	$(configure)
	$(call build,programs)

demo: all
	$(BUILD)/tilewright sim resnet50 --chip tpu-v3-core
	@echo
	$(BUILD)/tilewright check resnet50 --chip tpu-v3-core --numerics f32 --brief

installable: all
	$(call build,installable)

install: installable
	cmake --install $(BUILD) --prefix "$(PREFIX)"

deb: installable
	$(call packages,cmake)
	cd $(BUILD) && cpack

wheel:
	$(call packages)
	$(call requirements)
	$(PYTHON) -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(BUILD) .

test:
	$(call packages,$(ROUTINE))
	$(call requirements)
	$(configure)
	$(call build)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error
	$(pytest) --numprocesses $(JOBS) --dist loadfile
	$(PRELOAD) $(pytest) python/tests

# To load a sanitized library, Python needs the runtimes from its start; it also leaks by design.
runtimes = $(foreach name,libasan.so libstdc++.so,$(shell $(CC) -print-file-name=$(name)))
test-sanitized:
	@$(MAKE) --no-print-directory test BUILD=build-asan \
	    PRELOAD="LD_PRELOAD='$(runtimes)' ASAN_OPTIONS=detect_leaks=0" \
	    CMAKE_FLAGS="$(CMAKE_FLAGS) -DTW_SANITIZE=address,undefined"

# setarch turns off address randomisation, whose widest settings ThreadSanitizer cannot live with.
test-threads:
	$(call packages,$(ROUTINE))
	@cmake -S . -B build-tsan -G Ninja $(CMAKE_FLAGS) -DTW_SANITIZE=thread >/dev/null
	@cmake --build build-tsan --parallel $(JOBS) --target api_threads
	setarch --addr-no-randomize build-tsan/tests/api_threads

test-install: deb wheel
	$(call packages,tests/install)
	$(pytest) tests/install

# Compiles emitted projects with Tenstorrent's own tools, from conda-forge. It needs micromamba.
METALIUM_PREFIX ?= build/metalium

$(METALIUM_PREFIX)/include/tt-metalium:
	micromamba create -y -p $(abspath $(METALIUM_PREFIX)) --override-channels -c conda-forge \
	    tt-metalium=0.59.0 libboost-headers

test-metalium: all $(METALIUM_PREFIX)/include/tt-metalium
	$(call packages,tests/python)
	$(call requirements)
	METALIUM_PREFIX=$(METALIUM_PREFIX) $(pytest) tests/metalium

test-models: installable
	$(call packages,tests/models)
	$(call requirements,tests/models)
	$(pytest) tests/models
	$(pytest) python/tests/test_torch.py

# FUZZ_TARGETS chooses among tests/fuzz/targets. Each gets FUZZ_SECONDS of processor time.
FUZZ_SECONDS ?= 300

fuzz:
	$(call packages,tests/fuzz $(ROUTINE))
	$(call requirements)
	@cmake -S . -B build-fuzz -G Ninja $(CMAKE_FLAGS) -DCMAKE_C_COMPILER=clang \
	    -DTW_SANITIZE=address,undefined,fuzzer-no-link >/dev/null
	@cmake --build build-fuzz --parallel $(JOBS) --target fuzz fuzz_replay
	$(PYTHON) tests/fuzz/run.py build-fuzz/fuzz build-fuzz/corpus $(FUZZ_TARGETS) \
	    --seconds $(FUZZ_SECONDS) --jobs $(JOBS)

bench:
	$(call packages,bench $(ROUTINE))
	$(call requirements,bench)
	$(configure)
	$(call build)
	$(call each,bench/*.py)

validate: all
	$(call packages,validate)
	$(call requirements,validate)
	$(call build,map_quality)
	TW_CASES=6 $(BUILD)/tests/map_quality
	$(call each,validate/*.py)

lint:
	$(call packages,tools $(ROUTINE))
	$(call requirements,tools)
	$(configure)
	@clang-format --dry-run --Werror $(sources)
	$(PYTHON) tools/check_layers.py
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy $(wildcard python/tilewright tools bench validate examples/*.py)
	$(PYTHON) tools/tidy.py $(BUILD) $(JOBS)

format:
	$(call packages,tools)
	$(call requirements,tools)
	@clang-format -i $(sources)
	$(PYTHON) -m ruff format .

# The kernels, compiled for a processor that has only their portable forms.
cross:
	$(call packages,tools)
	tools/cross-compile build-arm

set-up-ci:
	$(call packages,.ci tools cmake tests/install $(ROUTINE))
	$(call requirements,tools)

clean:
	rm -rf build build-*/
