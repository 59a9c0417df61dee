// Patches, for kernels with a thread per output. Those that take OneTask compile without them.
#pragma once

#include "cuda/common/launch.cuh"

namespace tvr::cuda {

template <class Tasks>
__device__ __forceinline__ Patches patches_of(const Store& store) {
  return Tasks::kMayConvert ? store.patches : Patches{};
}

// Calls write(index) for an output's element of `dst`, and for each of its repeats.
template <class Tasks, class Write>
__device__ __forceinline__ void with_repeats(const Job& job, const Store& store, int64_t index,
                                             Write write) {
  if constexpr (Tasks::kMayConvert) {
#pragma unroll 1
    for (int32_t k = job.repeats; k >= 0; --k) write(index + k * store.patches.repeat_stride);
  } else {
    write(index);
  }
}

}  // namespace tvr::cuda
