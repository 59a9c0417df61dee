# The JPEG decoder on the emulated GPU, under libFuzzer, ASan and UBSan. See `make fuzz`.
OUTPUT ?= build/fuzz
SOURCES := tests/fuzz/jpeg.cpp tests/emulator/runtime.cpp csrc/core/probe.cpp csrc/cpu/threads.cpp \
	$(addprefix csrc/api/,context.cpp jpeg.cpp tensor.cpp) csrc/cuda/runtime/upload.cu \
	$(wildcard csrc/jpeg/*.cpp csrc/cuda/jpeg/*.cpp csrc/cuda/jpeg/*.cu)
OBJECTS := $(SOURCES:%=$(OUTPUT)/%.o)
CHECKS := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS

$(OUTPUT)/jpeg: $(OBJECTS)
	@clang++ $(CHECKS) $^ -ljpeg -o $@

# The emulator switches stacks, and most of its time would go on watching itself.
$(OUTPUT)/tests/emulator/runtime.cpp.o: CHECKS :=
# Guidance by compared values helps with headers, but would make the kernels ten times slower.
$(OUTPUT)/%.cu.o: CHECKS += -fno-sanitize-coverage=trace-cmp

$(OUTPUT)/%.o: %
	@mkdir -p $(@D)
	@echo "clang++ $<"
	@clang++ -std=c++20 -O2 -g1 -fno-strict-aliasing -U_FORTIFY_SOURCE -Wno-pass-failed $(CHECKS) \
		-MMD -MP -Itests/emulator -Icsrc -Icsrc/include -x c++ -c $< -o $@

-include $(OBJECTS:.o=.d)
