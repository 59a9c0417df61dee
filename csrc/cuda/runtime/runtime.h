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

// What planning needs to know of a GPU.
struct Gpu {
  int32_t multiprocessors = 1;
  int32_t shared_bytes = 64 * 1024;  // of each
  // Of the code that it will run, as major * 10 + minor. An older build runs older code on it.
  int32_t capability = 75;
};

// A device that cannot be asked gets the defaults, so that arguments are checked first and
// DeviceGuard is left to report why.
#if defined(TVR_CUDA_ARCHITECTURES) || defined(__CUDACC__)
Gpu describe_gpu(int32_t device);
#else
inline Gpu describe_gpu(int32_t) { return {}; }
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
