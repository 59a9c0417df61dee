# A library that, preloaded, sends the resizing and augmenting of CPU tensors, and decoding into them,
# through the CUDA back end's planner and kernels, compiled as plain C++. Run from the repository's root.
OUTPUT ?= build/emulator
SOURCES := $(wildcard tests/emulator/*.cpp) $(filter-out %/correlate.cpp,$(wildcard csrc/api/*.cpp)) \
	$(wildcard csrc/augment/*.cpp csrc/core/*.cpp csrc/jpeg/*.cpp) csrc/cpu/threads.cpp \
	$(filter-out %/runtime.cu csrc/cuda/correlate/%,$(shell find csrc/cuda -name "*.cpp" -o -name "*.cu"))
OBJECTS := $(SOURCES:%=$(OUTPUT)/%.o)
FLAGS := -std=c++20 -O2 -fPIC -fvisibility=hidden -ffp-contract=off -fno-strict-aliasing \
	-U_FORTIFY_SOURCE -fsanitize=alignment -fno-sanitize-recover=all $(EXTRA_FLAGS)

$(OUTPUT)/libemulator.so: $(OBJECTS)
	$(CXX) -shared $(FLAGS) -Wl,--no-undefined $^ -o $@

$(OUTPUT)/%.o: %
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) -MMD -MP '-DTVR_CUDA_ARCHITECTURES="emulated"' \
		-Itests/emulator -Icsrc -Icsrc/include -x c++ -c $< -o $@

-include $(OBJECTS:.o=.d)
