// What the plans of the floating families share.
#pragma once

#include "cuda/families/family.h"
#include "cuda/floating/tables.h"

namespace tvr::cuda {

// The job is a floating filter, or needs a conversion.
inline bool sums_in_floating_point(const Job& job, const Call& call) {
  return !call.request.moves_bits(job) && !job.is_fixed_point();
}

// And float32 is enough for it. The first is the part that a request's jobs share.
bool allows_float32(const Request& request);
bool sums_in_float32(const Job& job, const Call& call);

// The same, for the families that take no volumes.
inline bool is_float32_image(const Job& job, const Call& call) {
  return !call.request.depth && sums_in_float32(job, call);
}

// The order of the two float32 filters. Crops, batching and strides do not change it. It is the
// rows_first kernel's to say, since that alone is bound to go along the rows first.
bool sums_along_rows_first(const Job& job, const Store& store);

// Whether a block can work out its weights without a pass over the whole of an axis.
inline bool has_own_totals(const Job& job) { return !needs_totals(job.y) && !needs_totals(job.x); }

// Fill in a task's start, but for the places of its tables.
void start_task(FloatTask& task, const Job& job, const Request& request, TableFormat format);
void start_task(VolumeTask& task, const Job& job, const Request& request, TableFormat format);

void place_float_tables(Task& task, const Store& store, Arena& arena);
inline constexpr Family::Tables kFloatTables{place_float_tables, TVR_LAUNCHER(write_float_tables)};

}  // namespace tvr::cuda
