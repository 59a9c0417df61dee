# Every target sets up what it needs in $(VENV). Run `make demo` or `make test` on a fresh clone.
# With `VENV=`, nothing is installed and $(PYTHON) is used as it is.
PYTHON ?= python3
VENV ?= .venv
ifeq ($(VENV),)
PY := $(PYTHON)
else
PY := $(abspath $(VENV))/bin/python
INSTALLED := $(VENV)/.installed
export PATH := $(abspath $(VENV))/bin:$(PATH)
endif
NATIVE = $(shell find csrc -type f)

# A development build compiles for the GPUs at hand; without any, setup.py builds for all.
export TORCH_CUDA_ARCH_LIST ?= $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader \
	2>/dev/null | grep -E '^[0-9]+\.[0-9]$$' | sort -u)

GPU_CHECKS := memcheck racecheck initcheck
.PHONY: build demo test test-pillow test-guards test-soak test-install test-torches sanitize \
	$(GPU_CHECKS) lint format bench clean

$(INSTALLED): pyproject.toml
	test -x $(PY) || $(PYTHON) -m venv $(VENV)
	$(PY) -m pip install --quiet 'pip>=25.1'
	$(PY) -m pip install --group build --group test --group lint torch torchvision
	command -v nvcc || test -n "$(CUDA_HOME)" || test "$(TVRESIZE_CUDA)" = 0 || \
		$(PY) -m pip install 'cuda-toolkit[nvcc,cccl,cudart]==13.0.*' || true
	touch $@

build: $(INSTALLED)
	$(PY) setup.py --quiet build_ext --inplace

demo: build
	$(PY) -m examples.demo $(if $(IMAGE),"$(IMAGE)")

test: build
	$(PY) -m pytest $(ARGS)

# Releases that differ from the newest in pass order or in how they store an image.
PILLOWS ?= 10.4.0 11.3.0 12.3.0
test-pillow: build
	for version in $(PILLOWS); do \
		folder=build/pillow-$$version; \
		test -d $$folder || $(PY) -m pip install --target $$folder pillow==$$version || exit; \
		PYTHONPATH=$$folder $(PY) -m pytest tests/test_pillow.py $(ARGS) || exit; \
	done

test-guards: build
	$(PY) -m pytest tests/test_guards.py $(ARGS)

test-soak: build
	$(PY) -m pytest -m soak tests/test_soak.py $(ARGS)

test-install: $(INSTALLED)
	$(PY) tools/check_install.py routes

# Each torch that one build must run under: pip's arguments, or a Python that already has it.
TORCHES ?= 'torch==2.11.* torchvision==0.26.*' 'torch torchvision'
test-torches: $(INSTALLED)
	$(PY) tools/check_install.py torches $(TORCHES)

# Python is not built for the sanitizers, so their runtime is preloaded, and it leaks on purpose.
CPU_TESTS ?= $(addprefix tests/test_,cpu_kernels.py cpu_threads.py guards.py non_finite.py \
	numerics.py hard_cases.py batch.py nearest.py correlate.py pillow.py)
RUNTIMES = $(foreach name,libasan.so libstdc++.so,$(shell $(CXX) -print-file-name=$(name)))
sanitize: build
	$(MAKE) --silent -f tests/standalone.mk VARIANT=sanitized
	ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$(RUNTIMES) $(abspath build/sanitized/libtvresize.so)" \
		$(PY) -m pytest --capture=sys -m "not gpu" $(CPU_TESTS) $(ARGS)

# With torch's cache on, an overrun would land inside some larger allocation and go unseen.
GPU_TESTS ?= tests/test_every_kernel.py \
	tests/test_hard_cases.py::test_a_crop_that_ends_where_its_allocation_does
$(GPU_CHECKS): build
	PYTORCH_NO_CUDA_MEMORY_CACHING=1 TVRESIZE_REQUIRE_GPU=1 \
		compute-sanitizer --tool $@ --error-exitcode 1 $(PY) -m pytest $(GPU_TESTS) $(ARGS)

bench: build
	$(PY) -m pip install --quiet --group bench
	$(PY) -m benchmarks $(ARGS)

lint: $(INSTALLED)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	clang-format --dry-run --Werror $(NATIVE)

format: $(INSTALLED)
	$(PY) -m ruff check --fix-only --quiet .
	$(PY) -m ruff format .
	clang-format -i $(NATIVE)

clean:
	rm -rf build tvresize_torch/lib tvresize_torch/include tvresize_torch/*.so
