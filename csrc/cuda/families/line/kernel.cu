// Filtering along lines, with each weight worked out where it is used. For a long recording in one
// or two channels a table would be larger than the result. The weights and the order of the sums
// are those of floating/tables.h.
#include "cuda/common/launch.cuh"
#include "cuda/families/line/task.h"
#include "cuda/floating/finish.cuh"
#include "cuda/floating/tables.h"

namespace tvr::cuda {
namespace {

template <class Real, class F>
__device__ __forceinline__ void visit_summed_in(tvr_dtype dtype, F f) {
  if constexpr (std::is_same_v<Real, float>) {
    visit_tuned(dtype, f);
  } else {
    visit(dtype, f);
  }
}

// Output `x` of `count` channels, which start at elements `from` and `to`.
template <class Real, int kChannels>
__device__ __forceinline__ void make(const Job& job, const Axis& axis, float top_up,
                                     tvr_dtype dtype, int32_t x, int64_t from, int64_t to,
                                     int32_t count) {
  const Window window = axis.window(x);
  const bool divides = axis.antialias && axis.transposed;
  const double reciprocal =
      axis.antialias && !axis.transposed
          ? reciprocal_of<Real>(axis, axis.total<std::is_same_v<Real, float>>(x), top_up)
          : 1;
  Real sums[kChannels] = {};
  TVR_ROLLED
  for (int32_t j = window.first; j < window.end(); ++j) {
    Real values[kChannels] = {};
    visit_summed_in<Real>(dtype, [&]<class T>(T) {
      const T* input = static_cast<const T*>(job.src.data) + from + j * job.src.x;
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        if (c < count) values[c] = widen<Real>(*as_global(input + c * job.src.c));
      }
    });
    const double raw = axis.raw_weight(x, j);
    const auto weight =
        WeightRounder<Real>(axis)(divides ? raw / axis.total(j) : unfused_product(raw, reciprocal));
#pragma unroll
    for (int c = 0; c < kChannels; ++c) {
      if (weight != 0) sums[c] = fma(weight, values[c], sums[c]);
    }
  }
  if (is_mean(axis)) {
#pragma unroll
    for (Real& sum : sums) {
      sum = std::is_same_v<Real, double> ? sum / mean_divisor(axis, x)
                                         : topped_up<float>(sum, top_up);
    }
  }
  visit_summed_in<Real>(dtype, [&]<class T>(T) {
    T* output = static_cast<T*>(job.dst.data) + to + x * job.dst.x;
#pragma unroll
    for (int c = 0; c < kChannels; ++c) {
      if (c < count) output[c * job.dst.c] = narrow<T>(sums[c]);
    }
  });
}

// The usual filter has code of its own, in which the compiler knows what it is.
enum class Known { kNothing, kLinear, kLinearTransposed };

template <class Real, int kChannels, Known kKnown>
__global__ void __launch_bounds__(kLineThreads)
    line_kernel(const __grid_constant__ LineTask task, tvr_dtype dtype) {
  const Job& job = task.job;
  uint32_t block = blockIdx.x;
  const uint32_t x = task.tiles.split(block) * uint32_t{kLineThreads} + threadIdx.x;
  const int32_t channel = task.groups.split(block) * kLineChannels;
  if (x >= static_cast<uint32_t>(job.x.out_size())) return;
  Axis axis = job.x;
  if (kKnown != Known::kNothing) {
    axis.sampler = Sampler::kFilter;
    axis.interpolation = TVR_LINEAR;
    axis.antialias = axis.closed = false;
    axis.transposed = kKnown == Known::kLinearTransposed;
  }
  make<Real, kChannels>(job, axis, task.top_up, dtype, x, block * job.src.n + channel * job.src.c,
                        block * job.dst.n + channel * job.dst.c, job.channels - channel);
}

template <int kChannels>
auto float_kernel(const Axis& x) {
  using enum Known;
  if (x.sampler != Sampler::kFilter || x.interpolation != TVR_LINEAR) {
    return line_kernel<float, kChannels, kNothing>;
  }
  return x.transposed ? line_kernel<float, kChannels, kLinearTransposed>
                      : line_kernel<float, kChannels, kLinear>;
}

}  // namespace

void launch_line(const Work& work, const Grid& grid) {
  const auto& task = work.host->as<LineTask>();
  const auto kernel = !is_tuned(work.store.from)
                          ? line_kernel<double, kLineChannels, Known::kNothing>
                      : task.job.channels <= 2 ? float_kernel<2>(task.job.x)
                                               : float_kernel<kLineChannels>(task.job.x);
  start("line", kernel, geometry_of(grid, kLineThreads, work), task, work.store.from);
}

}  // namespace tvr::cuda
