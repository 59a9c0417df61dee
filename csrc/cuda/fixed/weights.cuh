// What the kernels that write fixed-point tables share.
//
// In their grids blockIdx.x is the task and blockIdx.z the table. Blocks that differ only in
// blockIdx.y share the work.
#pragma once

#include <span>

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

// For an axis that is neither flipped nor transposed: the same, with that known to the compiler.
__device__ __forceinline__ Axis plain(Axis axis) {
  axis.transposed = axis.flip = false;
  return axis;
}

// For the usual filters, calls f(axis) with all that is known of them as constants, and returns
// true. A kernel that runs once takes as long as fetching its code does, and that is quickest where
// nothing is skipped. `f` must be marked TVR_INLINED, and the axis be plain().
template <class F>
__device__ __forceinline__ bool if_known_filter(const Axis& axis, F f) {
  const auto is = [&](tvr_interpolation filter) {
    return axis.sampler == Sampler::kFilter && axis.antialias && axis.interpolation == filter;
  };
  const auto as = [&](tvr_interpolation filter) {
    Axis known = axis;
    known.sampler = Sampler::kFilter;
    known.antialias = true;
    known.closed = false;
    known.interpolation = static_cast<uint8_t>(filter);
    return known;
  };
  if (is(TVR_LINEAR)) {
    f(as(TVR_LINEAR));
  } else if (is(TVR_CUBIC)) {
    f(as(TVR_CUBIC));
  } else {
    return false;
  }
  return true;
}

// The same for any filter.
template <class F>
__device__ __forceinline__ void with_known_filter(const Axis& given, F f) {
  const Axis axis = plain(given);
  if (!if_known_filter(axis, f)) f(axis);
}

// Neighbouring lanes that share an output. All of a warp's teams work at the same time.
class Team {
 public:
  __device__ __forceinline__ explicit Team(int shift) : shift_(shift) {}

  // The largest that the taps keep busy, while the grid has one for each output.
  __device__ __forceinline__ explicit Team(const Axis& axis) {
    TVR_ROLLED
    while (size() < kWarp && size() < axis.taps &&
           static_cast<int32_t>(gridDim.y) * per_block() / 2 >= axis.outputs) {
      ++shift_;
    }
  }

  __device__ __forceinline__ int32_t size() const { return 1 << shift_; }
  __device__ __forceinline__ int32_t rank() const { return threadIdx.x & (size() - 1); }
  __device__ __forceinline__ int32_t per_block() const { return kThreads >> shift_; }
  __device__ __forceinline__ int32_t index() const { return threadIdx.x >> shift_; }

  // As Alone::sum.
  template <class Term>
  __device__ __forceinline__ double sum(int32_t begin, int32_t end, Term term) const {
    if (size() == 1) return Alone{}.sum(begin, end, term);
    double total = 0;
    TVR_ROLLED
    for (int32_t left = end - begin - rank(); __any_sync(~0u, left > 0); left -= size()) {
      const double mine = left > 0 ? term(end - left) : 0;
#pragma unroll 4
      for (int lane = 0; lane < size(); ++lane) total += __shfl_sync(~0u, mine, lane, size());
    }
    return total;
  }

  // Writes the weights of `output`, `step` apart, and returns its window.
  __device__ __forceinline__ Window write(const Axis& axis, int32_t output, int bits, int32_t* to,
                                          int64_t step) const {
    const FixedWeights weights(axis, output, bits, *this);
    TVR_ROLLED
    for (int64_t k = rank(); k < weights.window.count && to != nullptr; k += size()) {
      to[k * step] = weights.at(static_cast<int32_t>(weights.window.first + k));
    }
    return weights.window;
  }

 private:
  int shift_ = 0;
};

// Writes `bits`, and calls write(first, bits) for this block's share of the outputs: a run from
// `first` on, with one for each team.
template <class Write>
__device__ __forceinline__ void for_each_run(const Axis& axis, Team team, int32_t* bits,
                                             Write write) {
  const uint32_t count = axis.outputs;
  uint32_t first = blockIdx.y * team.per_block();
  if (first >= count) return;
  const int fraction = shared_fraction_bits(axis);
  if (first + threadIdx.x == 0) *bits = fraction;
  TVR_ROLLED
  for (; first < count; first += gridDim.y * team.per_block()) write(first, fraction);
}

// A grid with a team for each output, within reason.
inline Geometry tables_geometry(const Work& work) {
  probe::note("cuda.tables");
  int64_t threads = 1;
  for (const Task& task : std::span(work.host, work.count)) {
    for (const Axis* axis : {&task.as<Job>().y, &task.as<Job>().x}) {
      threads = std::max(threads, int64_t{2} * axis->outputs * axis->taps);
    }
  }
  const int64_t most = clamp(256 / work.count, 1, 128);
  const auto each = static_cast<unsigned>(std::min(ceil_div(threads, kThreads), most));
  return {dim3(work.count, each, 2), kThreads, 0, work.stream};
}

}  // namespace tvr::cuda
