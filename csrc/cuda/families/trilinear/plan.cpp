// Which jobs the trilinear kernel takes, and how many volumes share a thread's weights.
#include <algorithm>
#include <cmath>

#include "cuda/families/trilinear/task.h"

namespace tvr::cuda {
namespace {

// A thread's weights take as long as six outputs, and far longer on a card that is slow at float64.
// So it makes several, and there are few threads.
constexpr int32_t kMostVolumesPerThread = 16, kThreadsPerMultiprocessor = 768;

// Below both, that is still quicker than the planes_first kernel's tables and two passes.
constexpr double kFewThreads = 1 << 17, kFewOutputs = 1 << 20;

// So it is where the planes_first kernel would blend mostly columns that no output reads.
constexpr double kLeastReduction = 6, kLeastVolumes = 8;

// With more channels side by side, a warp uses little of what it loads.
constexpr int32_t kMostAdjacentChannels = 4;

double volumes_of(const Job& job) { return 1.0 * job.images * job.channels; }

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
         sums_in_float32(job, call) && std::max(volumes_of(job), voxels_of(job, call)) <= INT32_MAX;
}

bool should(const Job& job, const Call& call) {
  const double volumes = volumes_of(job), voxels = voxels_of(job, call);
  const double reduction = call.request.depth->axis.stride() * job.y.stride() * job.x.stride();
  const bool few = call.may_be_small && volumes * voxels <= kFewOutputs &&
                   voxels * std::ceil(volumes / kMostVolumesPerThread) <= kFewThreads;
  return adjacent_channels(job) <= kMostAdjacentChannels &&
         (few || (reduction >= kLeastReduction && volumes >= kLeastVolumes));
}

std::optional<Grid> plan(const Job& job, const Call& call, GpuShare gpu, Task& task, Arena&) {
  const auto voxels = static_cast<int32_t>(voxels_of(job, call));
  const int32_t volumes = job.images * job.channels;
  const double threads = kThreadsPerMultiprocessor * gpu.multiprocessors;
  const double most =
      std::min<double>(std::ceil(1.0 * volumes * voxels / threads), kMostVolumesPerThread);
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
