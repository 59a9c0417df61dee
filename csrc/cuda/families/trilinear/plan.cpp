// Which jobs the trilinear kernel takes, and how many volumes share a thread's weights.
#include <algorithm>

#include "cuda/families/trilinear/task.h"

namespace tvr::cuda {
namespace {

// Up to this many outputs, the blend kernel's tables and two passes take longer than the work.
constexpr double kFewOutputs = 1 << 21;

// Weights are worked out in float64, which most cards are slow at, so they need sharing.
constexpr int32_t kLeastVolumes = 8, kMostVolumesPerThread = 16;

// The blend kernel locates each row, which short ones do not repay.
constexpr int32_t kShortRow = 64;

constexpr int32_t kThreadsPerMultiprocessor = 2048;

double volumes_of(const Job& job) { return 1.0 * job.images * job.channels; }

double voxels_of(const Job& job, const Call& call) {
  return 1.0 * call.request.out_planes() * job.y.out_size() * job.x.out_size();
}

bool is_linear(const Axis& axis) {
  const bool filters = axis.sampler == Sampler::kFilter && axis.interpolation == TVR_LINEAR;
  return !axis.transposed && (axis.sampler == Sampler::kCopy || (filters && !axis.antialias));
}

bool can(const Job& job, const Call& call) {
  const std::optional<Depth>& depth = call.request.depth;
  return depth && is_linear(depth->axis) && is_linear(job.y) && is_linear(job.x) &&
         sums_in_float32(job, call) && std::max(volumes_of(job), voxels_of(job, call)) <= INT32_MAX;
}

bool should(const Job& job, const Call& call) {
  if (call.may_be_small && volumes_of(job) * voxels_of(job, call) <= kFewOutputs) return true;
  const bool shrinks = call.request.depth->axis.stride() * job.y.stride() * job.x.stride() >= 1;
  return shrinks && job.dst.x == 1 && job.x.out_size() <= kShortRow &&
         volumes_of(job) >= kLeastVolumes;
}

std::optional<Grid> plan(const Job& job, const Call& call, GpuShare gpu, Task& task, Arena&) {
  const auto voxels = static_cast<int32_t>(voxels_of(job, call));
  const int32_t volumes = job.images * job.channels;
  const double threads = kThreadsPerMultiprocessor * gpu.multiprocessors;
  const double most =
      std::clamp<double>(1.0 * volumes * voxels / threads, 1, kMostVolumesPerThread);
  const int32_t per_thread = even_share(volumes, static_cast<int32_t>(most));
  const int64_t tiles = ceil_div(voxels, kTrilinearThreads);
  task.set(TrilinearTask{job, *call.request.depth, voxels, volumes, per_thread,
                         Divisor::of(job.x.out_size()), Divisor::of(job.y.out_size()),
                         Divisor::of(tiles), Divisor::of(job.channels)});
  return Grid{tiles * ceil_div(volumes, per_thread), 0};
}

}  // namespace

extern const Family kTrilinear{.name = "cuda.trilinear",
                               .can = can,
                               .should = should,
                               .plan = plan,
                               .reserve = [](const Job&, const Call&, Arena&) {},
                               .write_tables = nullptr,
                               .launch = TVR_LAUNCHER(launch_trilinear),
                               .takes_volumes = true};

}  // namespace tvr::cuda
