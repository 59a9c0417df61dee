// Trilinear resizing straight from global memory, with each weight worked out where it is used.
// The weights and the order of the sums are the planes_first kernel's, and so are the bits.
#include "core/weights.h"
#include "cuda/common/launch.cuh"
#include "cuda/families/trilinear/task.h"
#include "cuda/floating/finish.cuh"

namespace tvr::cuda {
namespace {

// An output's window along one axis. An input beyond it has no weight.
struct Pair {
  int32_t first;
  float weights[2] = {};

  __device__ __forceinline__ Pair(Axis axis, int32_t output) {
    // For the compiler. A copy also repeats a side of one pixel.
    axis.sampler = axis.sampler == Sampler::kFilter ? Sampler::kFilter : Sampler::kCopy;
    axis.interpolation = TVR_LINEAR;
    axis.antialias = axis.closed = axis.transposed = false;
    const Window window = axis.window(output);
    first = window.first;
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      if (k < window.count)
        weights[k] = WeightRounder<float>(axis)(axis.raw_weight(output, first + k));
    }
  }
};

template <class T>
__global__ void __launch_bounds__(kTrilinearThreads)
    trilinear_kernel(const __grid_constant__ TrilinearTask task) {
  const Job& job = task.job;
  uint32_t group = blockIdx.x;
  uint32_t z = task.tiles.split(group) * uint32_t{kTrilinearThreads} + threadIdx.x;
  if (z >= static_cast<uint32_t>(task.voxels)) return;
  const int32_t x = task.width.split(z), y = task.height.split(z);
  const Pair across(job.x, x), down(job.y, y), deep(task.depth.axis, z);

  float weights[4];
  const T* rows[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    weights[i] = deep.weights[i / 2] * down.weights[i % 2];
    rows[i] = static_cast<const T*>(job.src.data) + (deep.first + i / 2) * task.depth.src +
              (down.first + i % 2) * job.src.y + across.first * job.src.x;
  }
  T* const to = static_cast<T*>(job.dst.data) + z * task.depth.dst + y * job.dst.y + x * job.dst.x;

  // Gives where the volume's output goes. An input of no weight is not read, and stays zero.
  const auto load = [&](uint32_t image, T(&values)[8]) {
    const int32_t channel = task.channels.split(image);
    const int64_t from = image * job.src.n + channel * job.src.c;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (across.weights[i / 4] != 0 && weights[i % 4] != 0) {
        values[i] = *as_global(rows[i % 4] + from + i / 4 * job.src.x);
      }
    }
    return image * job.dst.n + channel * job.dst.c;
  };
  const auto sum = [&](const T(&values)[8]) {
    float columns[2] = {};
    if constexpr (std::is_same_v<T, float>) {  // see PlanesFirstShape::by_planes()
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float plane =
            fmaf(down.weights[1], values[2 * i + 1], fmaf(down.weights[0], values[2 * i], 0));
        columns[i / 2] = fmaf(deep.weights[i % 2], plane, columns[i / 2]);
      }
    } else {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        columns[i / 4] = fmaf(weights[i % 4], widen<float>(values[i]), columns[i / 4]);
      }
    }
    return round_to<T>(fmaf(across.weights[1], columns[1], fmaf(across.weights[0], columns[0], 0)));
  };
  const uint32_t begin = group * task.volumes_per_thread;
  const uint32_t end = min(begin + task.volumes_per_thread, static_cast<uint32_t>(task.volumes));
  T even[8] = {}, odd[8] = {};  // two volumes, to have more loads in flight
  TVR_ROLLED
  for (uint32_t volume = begin; volume < end; volume += 2) {
    const int64_t first = load(volume, even), second = load(min(volume + 1, end - 1), odd);
    to[first] = sum(even);
    to[second] = sum(odd);
  }
}

}  // namespace

void launch_trilinear(const Work& work, const Grid& grid) {
  const auto kernel = visit_tuned(work.store.from, []<class T>(T) { return trilinear_kernel<T>; });
  start("trilinear", kernel, geometry_of(grid, kTrilinearThreads, work),
        work.host->as<TrilinearTask>());
}

}  // namespace tvr::cuda
