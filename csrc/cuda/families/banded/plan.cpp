// Which jobs the tensor-core kernel can take, and which way of cutting them it prefers.
#include "cuda/families/banded/plan.h"

#include <algorithm>
#include <cmath>

#include "core/fixed_point.h"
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

// An axis's own fraction bits if its first output settles them, and else 0. The last output mirrors
// it. Any other has a total close to the scale, and no filter exceeds 1. The ends have less, since
// the box cuts their windows short, so from a scale of 8 on they always have the largest weight.
int bits_from_the_first(const Axis& axis) {
  if (!axis.antialias || axis.picks()) return 0;
  constexpr double kMirrored = 1 + 1e-6;  // allows for rounding
  const double of_first = LibraryWeights(axis, 0).largest();
  const double of_others =
      std::max(of_first * kMirrored, 1 / (0.97 * axis.scale - 0.34 / axis.scale));
  const int bits = fraction_bits_for(of_first);
  return bits == fraction_bits_for(of_others) ? bits : 0;
}

// For a task's `fraction_bits`. A piece must otherwise look at every output of the axis. That costs
// little more than its own outputs do, and less than it would here, if the job is small.
uint8_t known_fraction_bits(const Axis& axis, bool alone) {
  constexpr int64_t kFewWeights = 4096;
  if (!has_own_fraction_bits(axis)) return most_fraction_bits(axis);
  return alone || int64_t{axis.resized} * axis.taps > kFewWeights ? bits_from_the_first(axis) : 0;
}

// All that does not depend on how the job is cut.
BandedTask describe(const Job& given, const Store& store, bool alone) {
  BandedTask task{};
  Job& job = task.job = without_flips(given, store);
  task.source_bytes = elements_spanned(job);
  task.patches = store.patches;
  task.element_bytes = element_size(store.to);
  task.lookup_pitch = job.channels > 1 ? store.lookup_pitch : 0;
  if (task.lookup_pitch != 0 && task.lookup_fits()) task.lookup_pitch = kLookupPitch;
  task.fraction_bits[0] = known_fraction_bits(job.x, alone);
  task.fraction_bits[1] = known_fraction_bits(job.y, alone);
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
BlockShape block_shape(const Gpu& gpu, int32_t residents, int32_t lookup_bytes) {
  constexpr int32_t kReserved = 2048;
  const int32_t copiers = residents == 1 ? 2 : 1;
  return {.residents = residents,
          .filters = kMostWarps / residents - copiers,
          .copiers = copiers,
          .shared_bytes = gpu.shared_bytes / residents - kReserved,
          .most_shared_bytes = gpu.shared_bytes - kReserved,
          .ring_at = kLookupAt + lookup_bytes,
          .most_blocks = gpu.multiprocessors * residents};
}

// Takes the quickest of the ways to cut the job. A batch's tasks share a launch, and so all have
// the largest block. Tiles are as wide as a patch, which makes their stores runs of memory, or else
// as wide as they can be. They are narrower only if that saves parts, or if nothing else fits.
std::optional<Grid> plan(const Job& job, const Call& call, GpuShare gpu, Task& any) {
  if (!suits_kernel(job)) return std::nullopt;
  const Store& store = call.request.store;
  BandedTask task = describe(job, store, gpu.alone);
  const bool copies_lookup = store.lookup != nullptr && task.lookup_fits();
  const int32_t lookup_bytes = copies_lookup ? kMostPlanes * kLookupPitch * task.element_bytes : 0;
  const int32_t side = store.patches.side;
  const int32_t widest = side > kTileColumns / 2 && side < kTileColumns ? side : kTileColumns;
  constexpr int32_t kFewBands = 12;
  std::optional<Grid> grid;
  double least = INFINITY;
  const auto try_tiles = [&](int32_t residents, Cut cut) {
    for (cut.columns = widest; cut.columns > 0; cut.columns -= cut.columns > 2 ? 2 : 1) {
      task.block = block_shape(call.gpu, residents, lookup_bytes);
      if (!cut_into_panels(job, store, cut, task)) continue;
      const double time = share_among_blocks(cut.sharing, task).value_or(INFINITY);
      if (time < least) {
        least = time;
        any.as<BandedTask>() = task;
        grid = {task.ticks, task.block.shared_bytes};
      }
      if (task.parts == 1 || time > 1.6 * least) break;
    }
  };
  if (!gpu.alone) try_tiles(1, {Sharing::kInBatch});
  for (int32_t residents = 1; gpu.alone && residents <= 4; residents *= 2) {
    try_tiles(residents, {Sharing::kBySections});
    try_tiles(residents, {Sharing::kByTime});
    if (needs_sines(job.y)) try_tiles(residents, {Sharing::kByTime, kFewBands});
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
