// Which jobs the tensor-core kernel can take, and which way of cutting them it prefers.
#include "cuda/families/banded/plan.h"

#include <algorithm>
#include <cmath>

#include "cuda/families/family.h"

namespace tvr::cuda::banded {
namespace {

// Whether 32 bits count the pixels, and the weights of a tile or a band.
bool is_within_reach(const Axis& axis) {
  constexpr int64_t kMostSpan = 1 << 15;
  const int64_t offset = axis.offset;
  return std::max<int64_t>({axis.source, axis.resized, axis.outputs, offset, -offset}) <=
             kMaxExtent &&
         axis.span(kTileColumns) <= kMostSpan;
}

// Pixels take no more than a word, and those that take a whole one are aligned.
bool suits_kernel(const Job& job) {
  const bool aligned = slice_alignment(job, job.src, 1, adjacent_channels(job), job.src.y) >= 4;
  return job.src.x <= (aligned ? 4 : 3) && is_within_reach(job.x) && is_within_reach(job.y) &&
         int64_t{job.images} * job.channels <= INT32_MAX;
}

// All that does not depend on how the job is cut.
BandedTask describe(const Job& given, const Store& store) {
  BandedTask task{};
  Job& job = task.job = without_flips(given, store);
  task.source_bytes = elements_spanned(job);
  task.patches = store.patches;
  task.element_bytes = element_size(store.to);
  task.lookup_pitch = job.channels > 1 ? store.lookup_pitch : 0;
  // A window may start anywhere in a word of four inputs, and zeros follow its last.
  task.column_bytes = (ceil_div(job.x.taps + 3, 4) + 1) * 4 * kLimbs;

  // Planar channels go a few at a time, and so do images that have only one.
  const bool planar = job.src.x == 1;
  if (planar && job.channels == 1) {
    job.channels = std::exchange(job.images, 1);
    job.src.c = job.src.n;
    job.dst.c = job.dst.n;
  }
  task.channels = planar ? even_share(job.channels, kMostPlanarPlanes) : adjacent_channels(job);
  task.planes = planar ? task.channels : task.pixel_bytes();
  task.image_slices = Divisor::of(ceil_div(job.channels, task.channels));
  task.slices = job.images * task.image_slices.value;
  task.channel_bytes = job.dst.c * task.element_bytes;
  return task;
}

// `residents` of them fill a multiprocessor's registers and shared memory. One warp cannot start
// the copies of planar rows as quickly as 14 filter them.
BlockShape block_shape(const Gpu& gpu, int32_t residents) {
  constexpr int32_t kReserved = 2048;
  const int32_t copiers = residents == 1 ? 2 : 1;
  return {.residents = residents,
          .filters = kMostWarps / residents - copiers,
          .copiers = copiers,
          .shared_bytes = gpu.shared_bytes / residents - kReserved,
          .most_shared_bytes = gpu.shared_bytes - kReserved,
          .most_blocks = gpu.multiprocessors * residents};
}

// Takes the quickest of the ways to cut the job. A batch's tasks share a launch, and so all have
// the largest block. Tiles are as wide as a patch, which makes their stores runs of memory, or else
// as wide as they can be. They are narrower only if that saves parts, or if nothing else fits.
std::optional<Grid> plan(const Job& job, const Call& call, GpuShare gpu, Task& any) {
  if (!suits_kernel(job)) return std::nullopt;
  const Store& store = call.request.store;
  BandedTask task = describe(job, store);
  const int32_t side = store.patches.side;
  const int32_t widest = side > kTileColumns / 2 && side < kTileColumns ? side : kTileColumns;
  std::optional<Grid> grid;
  double least = INFINITY;
  for (int32_t residents = 1; residents <= (gpu.alone ? 4 : 1); residents *= 2) {
    for (int32_t columns = widest; columns > 0; columns -= columns > 2 ? 2 : 1) {
      task.block = block_shape(call.gpu, residents);
      if (!cut_into_panels(job, store, columns, task)) continue;
      if (const auto time = share_among_blocks(gpu.alone, task); time && *time < least) {
        least = *time;
        any.as<BandedTask>() = task;
        grid = {task.ticks, task.block.shared_bytes};
      }
      if (task.parts == 1) break;
    }
  }
  return grid;
}

bool can(const Job& job, const Call& call) {
  return job.is_fixed_point() && !job.has_two_taps() && call.gpu.capability >= 80;
}

}  // namespace
}  // namespace tvr::cuda::banded

const tvr::cuda::Family tvr::cuda::kBanded{"cuda.banded", banded::can, banded::plan,
                                           TVR_LAUNCHER(banded::launch)};
