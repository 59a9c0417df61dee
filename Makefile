# Every target sets up what it needs in $(VENV). Run `make demo` or `make test` on a fresh clone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
NATIVE = $(shell find csrc -type f)

# A development build compiles for the GPUs at hand; without any, setup.py builds for all.
export TORCH_CUDA_ARCH_LIST ?= $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader \
	2>/dev/null | grep -E '^[0-9]+\.[0-9]$$' | sort -u)

.PHONY: build demo test test-pillow lint format bench clean

$(VENV)/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --group build --group test --group lint torch torchvision
	command -v nvcc || test -n "$(CUDA_HOME)" || test "$(TVRESIZE_CUDA)" = 0 || \
		$(BIN)/python -m pip install 'cuda-toolkit[nvcc,cccl,cudart]==13.0.*' || true
	touch $@

build: $(VENV)/.installed
	$(BIN)/python setup.py --quiet build_ext --inplace

demo: build
	$(BIN)/python -m examples.demo $(if $(IMAGE),"$(IMAGE)")

test: build
	$(BIN)/python -m pytest $(ARGS)

# Releases that differ from the newest in pass order or in how they store an image.
PILLOWS ?= 10.4.0 11.3.0 12.3.0
test-pillow: build
	for version in $(PILLOWS); do \
		folder=build/pillow-$$version; \
		test -d $$folder || $(BIN)/python -m pip install --target $$folder pillow==$$version || exit; \
		PYTHONPATH=$$folder $(BIN)/python -m pytest tests/test_pillow.py $(ARGS) || exit; \
	done

bench: build
	$(BIN)/python -m pip install --quiet --group bench
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)

format: $(VENV)/.installed
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(NATIVE)

clean:
	rm -rf build tvresize_torch/lib tvresize_torch/include tvresize_torch/*.so
