// Where a kernel with a thread per output stores its value.
#pragma once

#include "cuda/common/launch.cuh"

namespace tvr::cuda {

// Calls write(index) for each element of `dst` that takes the output at `row` and `column` of the
// plane that starts at element `plane`.
template <class Tasks, class Write>
__device__ __forceinline__ void for_each_place(const Job& job, const Store& store, int64_t plane,
                                               int32_t row, int32_t column, Write write) {
  const Patches patches = Tasks::kMayConvert ? store.patches : Patches{};
  int64_t index = plane + job.place(patches, row, column);
#pragma unroll 1
  for (int32_t left = Tasks::kMayConvert ? job.repeats : 0; left >= 0; --left) {
    write(index);
    index += patches.repeat_stride;
  }
}

}  // namespace tvr::cuda
