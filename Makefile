# Every target sets up what it needs in $(VENV). Run `make demo` or `make test` on a fresh clone.
# With `VENV=`, nothing is installed and $(PYTHON) is used as it is.
PYTHON ?= python3
VENV ?= .venv
ifeq ($(VENV),)
PY := $(PYTHON)
else
PY := $(abspath $(VENV))/bin/python
export PATH := $(abspath $(VENV))/bin:$(PATH)
endif
UV_INSTALL := $(PY) -m uv pip install --quiet --python
NATIVE = $(shell find csrc -type f)
MAKEFLAGS += --no-print-directory
SHELL := bash -o pipefail

# Stands for the named groups of pyproject.toml, installed beside torch.
installed = $(if $(VENV),$(addprefix $(VENV)/.installed-,$(1)))

# With no GPU at hand, build for the CPU alone unless told otherwise.
GPUS := $(shell nvidia-smi --list-gpus 2>/dev/null | grep '^GPU')
ifeq ($(GPUS)$(TORCH_CUDA_ARCH_LIST),)
export TVRESIZE_CUDA ?= 0
endif
ifneq ($(TVRESIZE_CUDA),0)
NVCC_GROUP := $(if $(CUDA_HOME)$(shell command -v nvcc),,nvcc)
endif

GPU_CHECKS := memcheck racecheck initcheck
.PHONY: build demo test test-oldest test-clang test-aarch64 test-vnni test-pillow test-match test-guards \
	test-transformers test-soak test-install test-torches check-turing sanitize fuzz $(GPU_CHECKS) lint format bench clean
.DEFAULT_GOAL := build

ifneq ($(VENV),)
$(VENV)/bin/uv:
	@test "$$(uname)" = Linux || $(PYTHON) setup.py  # which refuses, and says why
	@test -x $(PY) || $(PYTHON) -m venv $(VENV)
	@$(PY) -m pip install --quiet uv

$(VENV)/.installed-%: pyproject.toml | $(VENV)/bin/uv
	@echo "installing into $(VENV): the $* tools, and torch if it is missing"
	@$(UV_INSTALL) $(PY) --group $* torch torchvision
	@touch $@

OLDEST ?= $(VENV)/oldest/bin/python
$(VENV)/oldest/bin/python: $(VENV)/.oldest ;
$(VENV)/.oldest: pyproject.toml | $(VENV)/bin/uv
	@echo "installing into $(VENV)/oldest: the oldest torch and the test tools"
	@$(PY) -m venv --without-pip $(VENV)/oldest
	@$(UV_INSTALL) $(VENV)/oldest --group oldest --group test
	@touch $@
endif

# cpp_extension has ninja print whole command lines, which this cuts down to the file's name.
build: $(call installed,build $(NVCC_GROUP))
	@$(PY) setup.py --quiet build_ext --inplace | \
		sed -uE '/^ninja: no work/d; s,^(\[[0-9/]+\]) .*/(csrc/\S+\.(cpp|cu)).*,\1 \2,'

demo: build
	@$(PY) -m examples.demo $(if $(PHOTOS),"$(PHOTOS)")

test test-pillow test-transformers test-match test-guards test-soak sanitize $(GPU_CHECKS): $(call installed,test)

# Tests on a GPU measure its free memory and its streams, so they get it to themselves.
WORKERS ?= $(if $(GPUS),,auto)
PARALLEL = $(if $(WORKERS),--numprocesses=$(WORKERS) --maxprocesses=8 --dist=worksteal)
# Idle OpenMP threads would spin on the other workers' cores.
test test-oldest test-match: export OMP_WAIT_POLICY ?= passive
PRINT_VERSIONS := -c 'import importlib.metadata as m, platform; \
	print("Python", platform.python_version(), \
	*(f"| {name} {m.version(name)}" for name in ["torch", "torchvision", "pillow", "numpy"]))'

test: build
	@$(PY) $(PRINT_VERSIONS)
	$(PY) -m pytest $(PARALLEL) $(ARGS)

# The same binaries under $(OLDEST). What the kernels and the build do does not depend on torch.
test-oldest: build $(OLDEST)
	@$(or $(OLDEST),$(error with VENV=, set OLDEST to a Python's path)) $(PRINT_VERSIONS)
	$(OLDEST) -m pytest $(PARALLEL) -m "not gpu" \
		$(addprefix --ignore=tests/,capi core cpu cuda install) $(ARGS)

STANDALONE = --jobs=$(or $(MAX_JOBS),$(shell nproc)) -f tests/c/Makefile
test-clang test-aarch64 test-vnni: test-%:
	@$(MAKE) $(STANDALONE) VARIANT=$*

# Compiles every kernel for the oldest architecture. Nothing reads the result.
check-turing:
	@mkdir -p build
	find csrc -name '*.cu' | xargs -P$(or $(MAX_JOBS),$(shell nproc)) -I{} \
		nvcc -std=c++20 --expt-relaxed-constexpr -Werror=all-warnings -Icsrc -Icsrc/include \
		-arch=sm_75 -cubin {} -o build/turing.cubin

build/pillow-%: | build
	$(PY) -m pip install --quiet --target $@ pillow==$*

# Pillow-SIMD has no wheels. It needs the headers of libjpeg and zlib.
build/pillow-simd: | build
	$(PY) -m pip install --quiet --target $@ pillow-simd

build/transformers-%: | build
	$(PY) -m pip install --quiet --no-compile --target $@ 'transformers[kernels]==$*'
	rm -r $@/numpy*

# Runs pytest with the arguments $(2) under each release of Pillow in $(1).
under_pillows = for version in $(1); do \
	echo "Pillow $$version"; PYTHONPATH=build/pillow-$$version $(PY) -m pytest $(2) || exit; done

# Releases that differ from the newest in pass order or in how they store an image.
PILLOWS ?= 10.4.0 11.3.0 12.3.0
SAME_BYTES := tests/functions/test_same_bytes.py
POSTPONED := tests/decode/test_files_as_images.py::test_a_postponed_image_is_as_good_as_a_loaded_one
AUGMENTING := $(wildcard tests/fuse/test_augmenting_*.py)
ANY_RELEASE := tests/fuse/test_other_releases.py
test-pillow: build $(PILLOWS:%=build/pillow-%) build/pillow-simd
	@$(call under_pillows,$(PILLOWS),tests/functions/test_pillow.py $(SAME_BYTES) $(POSTPONED) \
		tests/fuse/test_augmenting_recipes.py::test_recipes $(ARGS))
	@$(call under_pillows,simd,$(ANY_RELEASE) $(ARGS))

# One from before the back ends that `fuse` needs, and the first with them. Their huggingface_hub
# lacks the pytest plugin that the installed one names.
TRANSFORMERS ?= 4.51.3 5.4.0
test-transformers: export PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1
test-transformers: build $(TRANSFORMERS:%=build/transformers-%)
	@for version in $(TRANSFORMERS); do echo "transformers $$version"; \
		PYTHONPATH=build/transformers-$$version $(PY) -m pytest $(ANY_RELEASE) $(ARGS) || exit; done

# All the random cases, under a release for each pass order. They can share a GPU.
MATCHED_PILLOWS ?= 13.0.0 12.3.0 11.3.0
test-match: WORKERS = auto
test-match: build $(MATCHED_PILLOWS:%=build/pillow-%)
	@$(call under_pillows,$(MATCHED_PILLOWS),$(PARALLEL) -m "soak or not soak" $(SAME_BYTES) $(ARGS))

test-guards: build
	$(PY) -m pytest tests/capi/test_guards.py $(ARGS)

test-soak: build
	$(PY) -m pytest -m soak tests/functions/test_soak.py $(AUGMENTING) $(ARGS)

test-install: $(call installed,build)
	$(PY) tools/check_install.py

# Each torch that one build must run under: pip's arguments, or a Python that already has it.
TORCHES ?= 'torch==2.11.* torchvision==0.26.*' 'torch torchvision'
test-torches: $(call installed,build)
	$(PY) tools/check_install.py $(TORCHES)

# Python is not built for the sanitizers, so their runtime is preloaded, and it leaks on purpose.
CPU_TESTS ?= tests/core tests/cpu tests/capi/test_guards.py tests/fuse/test_augmenting_operations.py \
	$(addprefix tests/functions/test_,batch.py canvas.py patchify.py nearest.py correlate.py pillow.py)
RUNTIMES = $(foreach name,libasan.so libstdc++.so,$(shell $(CXX) -print-file-name=$(name)))
sanitize: build
	@$(MAKE) $(STANDALONE) VARIANT=sanitized
	ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$(RUNTIMES) $(abspath build/sanitized/libtvresize.so)" \
		$(PY) -m pytest --capture=sys -m "not gpu" $(CPU_TESTS) $(ARGS)

# The JPEG parser and the emulated kernels, beside the system's libjpeg-turbo. It needs clang.
FUZZ ?= -max_total_time=1200
fuzz: build $(call installed,test)
	@$(MAKE) --jobs=$(or $(MAX_JOBS),$(shell nproc)) -f tests/fuzz/Makefile
	PYTHONPATH=.:tests $(PY) tests/fuzz/seeds.py build/fuzz/corpus
	build/fuzz/jpeg build/fuzz/corpus -artifact_prefix=build/fuzz/ -max_len=40000 $(FUZZ)

# With torch's cache on, an overrun would land inside some larger allocation and go unseen.
GPU_TESTS ?= tests/cuda/test_every_kernel.py tests/cuda/test_fixed_point_kernels.py \
	tests/cuda/test_two_taps_kernel.py \
	tests/cuda/test_volume_kernels.py tests/decode/test_damaged_files.py::test_neighbours_are_unharmed \
	tests/decode/test_files_as_images.py::test_any_box_on_any_file \
	tests/fuse/test_augmenting_operations.py::test_long_programs \
	tests/fuse/test_augmenting_recipes.py::test_steps_after_an_augmentation \
	tests/core/test_strides.py::test_a_crop_that_ends_where_its_allocation_does
$(GPU_CHECKS): build
	PYTORCH_NO_CUDA_MEMORY_CACHING=1 TVRESIZE_REQUIRE_GPU=1 \
		compute-sanitizer --tool $@ --error-exitcode 1 $(PY) -m pytest $(GPU_TESTS) $(ARGS)

bench: build $(call installed,bench)
	$(PY) -m benchmarks $(ARGS)

lint: $(call installed,build test lint)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	clang-format --dry-run --Werror $(NATIVE)

format: $(call installed,lint)
	$(PY) -m ruff check --fix-only --quiet .
	$(PY) -m ruff format .
	clang-format -i $(NATIVE)

clean:
	rm -rf build tvresize_torch/lib tvresize_torch/include tvresize_torch/*.so
