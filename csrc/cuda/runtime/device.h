// What a GPU and its driver allow.
#pragma once

#include <cstdint>

namespace tvr::cuda {

// What keeps this build's kernels off a GPU for good.
enum class Obstacle { kUnknown, kNone, kNoKernels, kOldDriver };

// The first call for a device loads the kernels there. Another fault, such as a lack of memory,
// leaves the answer unknown.
#if defined(TVR_CUDA_ARCHITECTURES) || defined(__CUDACC__)
Obstacle obstacle_on(int32_t device);
#else
inline Obstacle obstacle_on(int32_t) { return Obstacle::kNoKernels; }
#endif

// Whether a launch may have 32,764 bytes of arguments. Drivers before 530 allow 4,096.
bool takes_long_arguments();

}  // namespace tvr::cuda
