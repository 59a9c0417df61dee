// What the kernels that write fixed-point tables share.
//
// In their grids blockIdx.x is the task and blockIdx.z the pass. Blocks that differ only in
// blockIdx.y share the work.
#pragma once

#include "core/fixed_point.h"
#include "core/probe.h"
#include "cuda/common/instructions.cuh"
#include "cuda/common/launch.cuh"

namespace tvr::cuda {

// fraction_bits(), by a whole block.
__device__ __forceinline__ int shared_fraction_bits(const Axis& axis) {
  if (axis.arithmetic == Arithmetic::kPillow) return kMostFractionBits;
  __shared__ int of_warp[kThreads / kWarp];
  const int least = -warp_max(-fraction_bits(axis, threadIdx.x, kThreads));
  if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = least;
  __syncthreads();
  int bits = kMostFractionBits;
  for (const int each : of_warp) bits = min(bits, each);
  return bits;
}

// Writes `bits`, and calls write(index, bits, part, parts) for each index below `count`. An
// output's total is one chain of sums, which each of the threads that share an index must repeat.
// So they share only while threads are to spare, and then up to `pieces` of them.
template <class Write>
__device__ __forceinline__ void write_by_output(const Axis& axis, int32_t* bits, int32_t count,
                                                int32_t pieces, Write write) {
  const uint32_t threads = gridDim.y * kThreads, thread = blockIdx.y * kThreads + threadIdx.x;
  int shift = 0;
  while (1 << shift < pieces && threads >> (shift + 1) >= static_cast<uint32_t>(count)) ++shift;
  if (blockIdx.y * kThreads >> shift >= static_cast<uint32_t>(count)) return;
  const int fraction = shared_fraction_bits(axis);
  if (thread == 0) *bits = fraction;
  TVR_ROLLED
  for (uint32_t i = thread >> shift; i < static_cast<uint32_t>(count); i += threads >> shift) {
    write(static_cast<int32_t>(i), fraction, static_cast<int32_t>(thread & ((1 << shift) - 1)),
          1 << shift);
  }
}

// The grid for tasks that can each keep up to `threads` busy.
inline Geometry tables_geometry(const Work& work, int64_t threads) {
  probe::note("cuda.tables");
  const int64_t most = clamp(256 / work.count, 1, 64);
  const auto each = static_cast<unsigned>(std::min(ceil_div(threads, kThreads), most));
  return {dim3(work.count, each, 2), kThreads, 0, work.stream};
}

}  // namespace tvr::cuda
