// The little of the CUDA runtime that host code needs, without its headers.
// TVR_CUDA_ARCHITECTURES is defined exactly when the .cu files are part of the build.
#pragma once

#include <cstdint>

#include "core/error.h"

namespace tvr::cuda {

[[noreturn]] inline void fail_not_built() {
  fail(
      TVR_ERROR_NOT_BUILT,
      "this build of tvresize has no CUDA kernels. With nvcc on the PATH or CUDA_HOME set, rebuild "
      "it in its source folder: TVRESIZE_CUDA=1 pip install --force-reinstall --no-deps .");
}

// For planning. It is 1 for a device that cannot be asked, so that arguments are checked first and
// DeviceGuard is left to report why.
#if defined(TVR_CUDA_ARCHITECTURES) || defined(__CUDACC__)
int multiprocessor_count(int32_t device);
#else
inline int multiprocessor_count(int32_t) { return 1; }
#endif

// Makes a device current for a scope, and then gives the thread back its context, or lack of one.
class DeviceGuard {
 public:
  explicit DeviceGuard(int32_t device);
  ~DeviceGuard();
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  void* previous_context_ = nullptr;
  bool switched_ = false;
};

// Throws if the launch just made was refused.
void check_launch(const char* kernel);

}  // namespace tvr::cuda
