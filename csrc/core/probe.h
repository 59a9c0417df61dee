// Lets tests force or ban a kernel, and see which ones ran. Not part of the C API's promise: names
// change.
#pragma once

#include "tvresize.h"

extern "C" {

// Until the next call, planners use the kernel or instruction set `name` for all work that it can
// do, and kernels note that they ran. With "-name" the GPU's planner chooses as if that family did
// not exist. With "" planners choose and kernels still note; null ends both.
TVR_API void tvr_probe_begin(const char* name);

// The names noted since tvr_probe_begin, once each, separated by spaces.
TVR_API const char* tvr_probe_ran(void);
}

namespace tvr::probe {

// Each costs one atomic load while no test is watching.
bool watching();
bool forced(const char* name);
bool banned(const char* name);
void note(const char* name);

}  // namespace tvr::probe
