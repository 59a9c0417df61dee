#include "cpu/route.h"

#include <algorithm>
#include <utility>

#include "core/probe.h"
#include "core/weights.h"
#include "cpu/filter/kernels.h"
#include "cpu/gather/gather.h"

namespace tvr::cpu {
namespace {

// Going along rows first reads the source element by element, which is this much slower.
constexpr double kStridedPenalty = 8;

// These bound the tables and buffers, however long an axis is.
constexpr int64_t kMostTaps = 1 << 15;
constexpr int64_t kMostSpan = 1 << 16;  // the inputs of one vector of a row's outputs
constexpr int64_t kMostTableWords = 1 << 18;

// From the whole resized box, so that a centre crop cannot change the order of the passes.
bool better_along_rows_first(const Job& job) {
  const auto cost = [](const Axis& first, const Axis& second) {
    const auto in = [](const Axis& axis) { return axis.transposed ? axis.resized : axis.box_size; };
    const auto out = [](const Axis& axis) {
      return axis.transposed ? axis.box_size : axis.resized;
    };
    return out(first) * (1.0 * in(second) * first.taps + 1.0 * out(second) * second.taps);
  };
  return kStridedPenalty * cost(job.x, job.y) < cost(job.y, job.x);
}

void swap_axes(Part& part) {
  std::swap(part.y, part.x);
  std::swap(part.src.y, part.src.x);
  std::swap(part.dst.y, part.dst.x);
  std::swap(part.patch_y, part.patch_x);
}

// Lines as the rows of one image, which fill a band as a single row cannot.
Job with_lines_as_rows(Job job, const Request& request) {
  if (!job.is_lines() || job.is_fixed_point() || request.depth || request.store.converts() ||
      request.store.patches) {
    return job;
  }
  int32_t rows = 1;
  const auto take = [&](int32_t& count, int64_t View::* step) {
    if (rows == 1) {
      job.src.y = job.src.*step;
      job.dst.y = job.dst.*step;
    }
    const bool even = job.src.*step == rows * job.src.y && job.dst.*step == rows * job.dst.y;
    if (even && int64_t{count} * rows <= INT32_MAX) rows *= std::exchange(count, 1);
  };
  if (job.dst.c > job.dst.x) take(job.channels, &View::c);
  if (job.channels == 1) job.src.c = job.dst.c = 1;  // as check_tensor has it
  take(job.images, &View::n);
  job.y = make_axis(rows, rows, {}, {});
  return job;
}

// Whether the gather can do the store step, and sooner than the filter. It converts one channel at
// a time, and has no instructions for 16-bit floats.
bool gather_suits(const Job& job, const Store& store) {
  if (!store.converts() || store.lookup != nullptr) return true;
  if (!is_floating(store.to)) return false;
  const bool planar = job.src.x == 1 && job.dst.x == 1;
  return !is_tuned(store.from) || !is_tuned(store.to) ||
         (planar && store.from != TVR_FLOAT16 && store.to == TVR_FLOAT32);
}

RoutedPart route_job(const Job& job, const Request& request) {
  RoutedPart part{
      {job.src, job.dst, job.images, job.channels, all_outputs(job.y), all_outputs(job.x),
       job.is_fixed_point(), job.first_pass, job.owns_gaps, job.ties_to_even},
      Route::kGather};
  const Store& store = request.store;
  if (store.patches) {
    part.patch_y = store.patches.rows(job.dst.y, job.x.outputs);
    part.patch_x = store.patches.columns(job.dst.x);
    part.repeats = job.repeats;
  }
  if (request.depth) part.depth = &*request.depth;
  const bool moves =
      only_moves(job.y) && only_moves(job.x) && (!request.depth || request.depth->axis.picks());
  if (moves && gather_suits(job, store)) return part;

  // The filter always goes down columns first. For the other order it is shown the image on its
  // side.
  if (!part.fixed_point && !request.depth && better_along_rows_first(job)) swap_axes(part);
  const int32_t taps = std::max(job.y.taps, job.x.taps);
  if (job.has_two_taps()) {
    part.route = Route::kTwoTaps;
  } else if (taps > kMostTaps || part.x.axis.span(kMostLanes) > kMostSpan ||
             probe::forced("plain")) {
    part.route = Route::kPlain;
  } else if (part.fixed_point) {
    part.route = Route::kFixed;
  } else {
    // The pass through the planes has no stretches.
    const int32_t planes = request.depth ? request.depth->axis.taps : 1;
    const bool float32 = is_tuned(store.from) && planes <= kTapsPerStretch &&
                         stays_flat_in_float32(job.y, store.from) &&
                         stays_flat_in_float32(job.x, store.from);
    part.route = float32 ? Route::kFilter : Route::kFilterFloat64;
  }
  return part;
}

// The most outputs of an axis in one part.
int64_t part_size(const Axis& axis, Route route) {
  constexpr int64_t kWordsBesideWeights = 4;
  if (route == Route::kPlain) return axis.out_size();
  return round_up(kMostTableWords / (axis.taps + kWordsBesideWeights), kMostLanes);
}

}  // namespace

std::vector<RoutedPart> route_jobs(const Request& request) {
  std::vector<RoutedPart> parts;
  parts.reserve(request.jobs.size());
  for (const Job& job : request.jobs) {
    const RoutedPart whole = route_job(with_lines_as_rows(job, request), request);
    const int64_t rows = part_size(whole.y.axis, whole.route);
    const int64_t columns = part_size(whole.x.axis, whole.route);
    for (int64_t y = 0; y < whole.y.count; y += rows) {
      for (int64_t x = 0; x < whole.x.count; x += columns) {
        RoutedPart& part = parts.emplace_back(whole);
        part.y.begin = y;
        part.y.count = std::min(rows, whole.y.count - y);
        part.x.begin = x;
        part.x.count = std::min(columns, whole.x.count - x);
        if (request.store.patches) continue;
        part.dst.data = element(whole.dst, request.store.to, y * whole.dst.y + x * whole.dst.x);
      }
    }
  }
  return parts;
}

}  // namespace tvr::cpu
