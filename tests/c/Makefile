# The C library without its GPU kernels, and the C test programs, built without Python and run.
# Preloaded, the library stands in for the package's own. Run from the repository's root:
#   make -f tests/c/Makefile VARIANT=sanitized|clang|aarch64|vnni
VARIANT ?= sanitized
OUTPUT ?= build/$(VARIANT)

ifeq ($(VARIANT),sanitized)
FLAGS := -O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
DEFINES := -DTVR_EMULATE_VNNI
else ifeq ($(VARIANT),clang)
CC := clang
CXX := clang++
else ifeq ($(VARIANT),aarch64)
CC := aarch64-linux-gnu-gcc
CXX := aarch64-linux-gnu-g++
LAUNCHER := qemu-aarch64 -L /usr/aarch64-linux-gnu
else ifeq ($(VARIANT),vnni)
# The AVX-512 VNNI kernels, on a processor that has AVX-512 but perhaps no VNNI.
DEFINES := -DTVR_EMULATE_VNNI
ARGUMENTS := 3000 $(if $(shell grep -m1 avx512bw /proc/cpuinfo),avx512_vnni)
else
$(error VARIANT must be sanitized, clang, aarch64 or vnni)
endif
FLAGS ?= -O3 -fno-math-errno -fno-trapping-math -Wall -Wextra -Werror

SOURCES := $(filter-out csrc/python/% csrc/torch/%,$(shell find csrc -name '*.cpp'))
ifeq ($(filter x86_64-%,$(shell $(CXX) -dumpmachine)),)
SOURCES := $(filter-out csrc/cpu/isa/avx%,$(SOURCES))
endif
OBJECTS := $(SOURCES:%=$(OUTPUT)/%.o)
PROGRAMS := $(patsubst %.c,$(OUTPUT)/%,$(shell find tests -name '*.c'))

.PHONY: check
check: $(PROGRAMS)
	@for program in $^; do echo "running $$program"; $(LAUNCHER) $$program $(ARGUMENTS) || exit; done

$(PROGRAMS): $(OUTPUT)/%: %.c $(OUTPUT)/libtvresize.so
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -Icsrc/include $^ -Wl,-rpath,$(abspath $(OUTPUT)) -lm -o $@

$(OUTPUT)/libtvresize.so: $(OBJECTS)
	@$(CXX) -shared $(FLAGS) -Wl,-soname,libtvresize.so $^ -o $@

$(OUTPUT)/%.o: %
	@mkdir -p $(@D)
	@echo "$(CXX) $<"
	@$(CXX) $(FLAGS) $(DEFINES) -std=c++20 -fPIC -fvisibility=hidden -ffp-contract=off \
		-MMD -MP -Icsrc -Icsrc/include -c $< -o $@

-include $(OBJECTS:.o=.d)
