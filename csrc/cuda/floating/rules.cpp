#include "cuda/floating/rules.h"

#include <algorithm>
#include <cmath>

namespace tvr::cuda {

namespace {

// Beyond this, even sums in blocks are too long for float32.
constexpr int32_t kMaxFloatTaps = 2048;

constexpr int32_t kMaxSmallTaps = 16, kMaxSmallLoads = 8'000'000;

constexpr int32_t kMaxLittleTaps = 64;

constexpr int64_t kFewLines = 8, kFewLineOutputs = 1 << 20;

// Finisher's short way of dividing needs the reciprocal and the quotient to be ordinary floats.
bool has_tame_statistics(const Store& store, int32_t channels) {
  for (int32_t c = 0; store.mean != nullptr && c < channels; ++c) {
    const double deviation = std::abs(store.std[c]);
    if (!(deviation < 1e30 && 1 + std::abs(store.mean[c]) < 1e30 * deviation)) return false;
  }
  return true;
}

}  // namespace

bool goes_without_tables(const Job& job, const Call& call) {
  const Store& store = call.request.store;
  const Axis& x = job.x;
  // The sum that normalises any other filter would be added in another order than a table's.
  const bool exact_totals = !x.antialias || x.interpolation == TVR_AREA;
  return call.may_be_small && is_lines(job, call) && !x.picks() && !job.is_fixed_point() &&
         !store.converts() && !store.patches && exact_totals && !is_wide(x) &&
         (int64_t{job.images} * job.channels < kFewLines || output_count(job) <= kFewLineOutputs ||
          is_sparse(x));
}

bool sums_in_float32(const Job& job, const Call& call) {
  const Store& store = call.request.store;
  const bool tuned_store =
      !store.converts() || store.lookup != nullptr || (is_floating(store.to) && is_tuned(store.to));
  return sums_in_floating_point(job, call) && is_tuned(store.from) && tuned_store &&
         has_tame_statistics(store, job.channels) &&
         std::max(job.y.taps, job.x.taps) <= kMaxFloatTaps &&
         stays_flat_in_float32(job.y, store.from) && stays_flat_in_float32(job.x, store.from);
}

bool is_small(const Job& job, const Call& call) {
  const int32_t down = std::min(job.y.taps, job.y.in_size()),
                across = std::min(job.x.taps, job.x.in_size());
  return call.may_be_small && !call.request.depth && std::max(down, across) <= kMaxSmallTaps &&
         is_forward_filter(job.y) && is_forward_filter(job.x) &&
         output_count(job) <= kMaxSmallLoads / ((down + 1) * (across + 1));
}

bool is_little(const Job& job, const Call& call) {
  // What it would take instead starts soonest for rows_first, later for columns_first or a
  // gradient's tables, and last for a batch, which may need several kernels.
  const bool rows_first = !job.y.transposed && sums_along_rows_first(job);
  const double most = !call.may_be_small ? 12e6 : (rows_first ? 2e6 : 7e6);
  return call.products <= most && !call.request.depth && has_own_totals(job) &&
         std::max(job.y.taps, job.x.taps) <= kMaxLittleTaps;
}

// The streaming kernels read every column, which is a waste between sparse windows.
bool should_stream(const Job& job, const Call& call) {
  return !is_sparse(job.x) && !is_small(job, call) && !is_little(job, call);
}

}  // namespace tvr::cuda
