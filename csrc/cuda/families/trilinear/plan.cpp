// Which jobs the trilinear kernel can take, and how many volumes share a thread's weights.
#include "cuda/floating/plan.h"

#include <algorithm>
#include <cmath>

#include "cuda/families/trilinear/task.h"

namespace tvr::cuda {
namespace {

double voxels_of(const Job& job, const Call& call) {
  return 1.0 * call.request.out_planes() * job.y.out_size() * job.x.out_size();
}

bool is_linear(const Axis& axis) {
  const bool filters = axis.sampler == Sampler::kFilter && axis.interpolation == TVR_LINEAR;
  return !axis.transposed &&
         (axis.sampler == Sampler::kCopy || axis.box_size == 1 || (filters && !axis.antialias));
}

bool can(const Job& job, const Call& call) {
  const std::optional<Depth>& depth = call.request.depth;
  return depth && is_linear(depth->axis) && is_linear(job.y) && is_linear(job.x) &&
         sums_in_float32(job, call) &&
         std::max(1.0 * job.images * job.channels, voxels_of(job, call)) <= INT32_MAX;
}

std::optional<Grid> plan(const Job& job, const Call& call, GpuShare gpu, Task& task) {
  const auto voxels = static_cast<int32_t>(voxels_of(job, call));
  const int32_t volumes = job.images * job.channels;
  const double threads = kThreadsPerMultiprocessor * gpu.multiprocessors;
  const double most =
      std::min<double>(std::ceil(1.0 * volumes * voxels / threads), kMostVolumesPerThread);
  const int32_t per_thread = even_share(volumes, static_cast<int32_t>(most));
  const int64_t tiles = ceil_div(voxels, kTrilinearThreads);
  task.as<TrilinearTask>() = {job,
                              *call.request.depth,
                              voxels,
                              volumes,
                              per_thread,
                              Divisor::of(job.x.out_size()),
                              Divisor::of(job.y.out_size()),
                              Divisor::of(tiles),
                              Divisor::of(job.channels)};
  return Grid{tiles * ceil_div(volumes, per_thread), 0};
}

}  // namespace

const Family kTrilinear{"cuda.trilinear", can, plan, TVR_LAUNCHER(launch_trilinear)};

}  // namespace tvr::cuda
