# The C library without its GPU kernels, and the C test programs, under AddressSanitizer and UBSan.
# Preloaded, the library stands in for the package's own. Run from the repository's root.
OUTPUT ?= build/sanitized
SOURCES := $(shell find csrc/api csrc/core csrc/cpu csrc/cuda -name '*.cpp')
OBJECTS := $(SOURCES:%=$(OUTPUT)/%.o)
PROGRAMS := $(patsubst tests/%.c,$(OUTPUT)/%,$(wildcard tests/*.c))
FLAGS := -O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -Icsrc/include

.PHONY: check
check: $(PROGRAMS)
	for program in $^; do $$program || exit; done

$(PROGRAMS): $(OUTPUT)/%: tests/%.c $(OUTPUT)/libtvresize.so
	$(CC) $(FLAGS) $^ '-Wl,-rpath,$$ORIGIN' -o $@

$(OUTPUT)/libtvresize.so: $(OBJECTS)
	$(CXX) -shared $(FLAGS) -Wl,-soname,libtvresize.so $^ -o $@

$(OUTPUT)/%.o: %
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) -std=c++20 -fPIC -fvisibility=hidden -ffp-contract=off -D_GLIBCXX_ASSERTIONS \
		-MMD -MP -Icsrc -c $< -o $@

-include $(OBJECTS:.o=.d)
