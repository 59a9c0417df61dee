// Every decision between families.
#include "cuda/choose.h"

#include <algorithm>
#include <cmath>

#include "core/probe.h"
#include "cuda/families/banded/task.h"
#include "cuda/families/tile/task.h"
#include "cuda/families/trilinear/task.h"
#include "cuda/floating/stream.h"

namespace tvr::cuda {
namespace {

// ---- How much work there is ----

// In the tile kernel, if the columns are filtered first. The other order takes about as many.
double products_of(const Job& job) {
  const double rows =
      1.0 * round_up(int64_t{job.images} * job.channels, kQuadPlanes) * job.y.out_size();
  return rows *
         (1.0 * job.x.span(job.x.out_size()) * job.y.taps + 1.0 * job.x.out_size() * job.x.taps);
}

// So little that a second launch would cost more than it saves.
bool is_small(const Job& job) {
  constexpr int32_t kMostTaps = 16, kMostLoads = 8'000'000;
  const int32_t down = std::min(job.y.taps, job.y.in_size()),
                across = std::min(job.x.taps, job.x.in_size());
  return std::max(down, across) <= kMostTaps && is_forward_filter(job.y) &&
         is_forward_filter(job.x) && output_count(job) <= kMostLoads / ((down + 1) * (across + 1));
}

// More than that, or a batch or a gradient; but the tile kernel would end before the host had got a
// workspace and launched two kernels.
constexpr double kLittle = 13e6;

bool is_little(const Job& job, const Call& call) {
  constexpr int32_t kMostTaps = 64;
  // Many channels side by side make it slower, though a gradient stays within that time.
  const bool slow = adjacent_channels(job) > kQuadPlanes && !job.y.transposed;
  return call.products <= (slow ? kLittle / 2 : kLittle) && has_own_totals(job) &&
         std::max(job.y.taps, job.x.taps) <= kMostTaps;
}

// ---- Where a family is worth its cost ----

// Lines that are too few, too short or too sparsely read to pay for a table of their weights.
bool suits_line(const Job& job, const Call& call) {
  constexpr int64_t kFewLines = 8, kFewOutputs = 1 << 20;
  return call.may_be_small && (int64_t{job.images} * job.channels < kFewLines ||
                               output_count(job) <= kFewOutputs || is_sparse(job.x));
}

// Volumes too small to pay for the tables and two passes of planes_first, or where that would blend
// mostly columns that no output reads. With many channels side by side, a warp would use little of
// what it loads.
bool suits_trilinear(const Job& job, const Call& call) {
  constexpr double kFewThreads = 1 << 17, kFewOutputs = 1 << 20;
  const double volumes = 1.0 * job.images * job.channels;
  const double voxels = 1.0 * call.request.out_planes() * job.y.out_size() * job.x.out_size();
  const double reduction = call.request.depth->axis.stride() * job.y.stride() * job.x.stride();
  const bool few = call.may_be_small && volumes * voxels <= kFewOutputs &&
                   voxels * std::ceil(volumes / kMostVolumesPerThread) <= kFewThreads;
  return adjacent_channels(job) <= 4 && (few || (reduction >= 6 && volumes >= 8));
}

// The tensor cores are quicker for wider windows, unless the height grows or channels thin their
// bands out. They also take a batch of photos in one launch, whatever its ratios and pass orders.
bool beats_tensor_cores(const Job& job, const Call& call) {
  const bool light = box_taps(job.x) <= 6 || job.y.stride() < 1;
  return (call.request.jobs.size() == 1 && light) || adjacent_channels(job) > 4;
}

// The banded kernel would spend most of a band and of a line on nothing, for a smaller slice.
bool suits_banded(const Job& job) {
  constexpr int64_t kLeastBytes = 2048;
  const int64_t lanes = adjacent_channels(job);
  const double pixels = 1.0 * job.y.source * job.x.source + 1.0 * job.y.outputs * job.x.outputs;
  return std::min<int64_t>(lanes * job.x.outputs, job.y.outputs) >= banded::kBandRows &&
         pixels * lanes >= kLeastBytes;
}

// Whether a thread per output would leave the GPU idle while a few add up windows of more than
// `side` squared.
bool has_few_huge_windows(const Job& job, const Request& request, int32_t side) {
  const double planes = request.depth ? request.depth->axis.taps : 1;
  return planes * job.y.taps * job.x.taps > side * side &&
         output_count(job) * request.out_planes() < 1 << 17;
}

bool suits_tile(const Job& job, const Call& call, bool little) {
  const bool dense = !is_sparse(job.x);
  // The direct kernel starts sooner, but works out its weights again for each plane.
  if (call.small) return little && dense && int64_t{job.images} * job.channels >= 16;
  // Of what the streaming kernels have left, the direct one would repeat too many sums or sectors.
  return little || job.src.y < job.src.x || (dense && int64_t{job.y.taps} * job.x.taps > 4);
}

// ---- The table: the first row that holds, and whose family `can` take the job ----

template <class Can>
const Family* first_choice(const Job& job, const Call& call, Can can) {
  const Request& request = call.request;
  if (call.forced != nullptr && can(*call.forced)) return call.forced;
  if (request.moves_bits(job)) return can(kGather) ? &kGather : nullptr;
  if (job.has_two_taps()) return can(kTwoTaps) ? &kTwoTaps : nullptr;

  // rows_first, columns_first and banded read every column: a waste between sparse windows.
  const bool dense = !is_sparse(job.x);
  if (job.is_fixed_point()) {
    if (dense && beats_tensor_cores(job, call) && can(kRowsFirst)) return &kRowsFirst;
    if (dense && suits_banded(job) && can(kBanded)) return &kBanded;
    if (dense && can(kRowsFirst)) return &kRowsFirst;
    return can(kInteger) ? &kInteger : nullptr;
  }

  if (request.depth) {
    if (suits_trilinear(job, call) && can(kTrilinear)) return &kTrilinear;
    if (can(kPlanesFirst)) return &kPlanesFirst;
  } else if (job.is_lines()) {
    if (suits_line(job, call) && can(kLine)) return &kLine;
    if (!call.small && can(kPlanesFirst)) return &kPlanesFirst;
  }

  if (!request.depth && sums_in_float32(job, call)) {
    const bool little = is_little(job, call);
    if (dense && !call.small && !little) {
      // Only one of these two can: see sums_along_rows_first().
      if (can(kRowsFirst)) return &kRowsFirst;
      if (can(kColumnsFirst)) return &kColumnsFirst;
      // It sums in float64, which changes the last bit, so the limit is higher than below.
      if (has_few_huge_windows(job, request, 128) && can(kBlockPerOutput)) return &kBlockPerOutput;
    }
    if (suits_tile(job, call, little) && can(kTile)) return &kTile;
    if (can(kDirect)) return &kDirect;
  }

  if (has_few_huge_windows(job, request, 32) && can(kBlockPerOutput)) return &kBlockPerOutput;
  return can(kGeneral) ? &kGeneral : nullptr;
}

const Family* family_that_is(bool (*probed)(const char*)) {
  const auto found = std::ranges::find_if(kFamilies, probed, &Family::name);
  return found != kFamilies.end() ? *found : nullptr;
}

}  // namespace

Call call_for(const Request& request, Gpu gpu) {
  Call call{.request = request, .gpu = gpu, .float32 = allows_float32(request)};
  if (probe::watching()) {
    call.forced = family_that_is(probe::forced);
    call.banned = family_that_is(probe::banned);
    if (call.forced != nullptr || probe::forced("cuda.tables")) {
      call.products = INFINITY;
      return call;
    }
  }
  call.may_be_small = request.jobs.size() == 1;
  call.small = call.may_be_small && !request.depth && is_small(request.jobs[0]) &&
               !probe::banned("cuda.small");
  for (const Job& job : request.jobs) {
    call.products += products_of(job);
    if (call.products > kLittle) break;  // more makes no difference
  }
  return call;
}

const Family& choose(const Job& job, const Call& call, std::span<const Family* const> refused) {
  const Family* const chosen = first_choice(job, call, [&](const Family& family) {
    return &family != call.banned && std::ranges::count(refused, &family) == 0 &&
           family.can(job, call);
  });
  if (chosen == nullptr) fail(TVR_ERROR_INTERNAL, "only a banned GPU kernel takes this job");
  return *chosen;
}

bool goes_without_tables(const Job& job, const Call& call) {
  return call.request.moves_bits(job) || job.has_two_taps() ||
         (call.small && !job.is_fixed_point()) ||
         (suits_line(job, call) && call.banned != &kLine && kLine.can(job, call));
}

}  // namespace tvr::cuda
