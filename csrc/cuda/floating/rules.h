// What the floating families agree on when they accept a job.
#pragma once

#include "cuda/floating/tables.h"

namespace tvr::cuda {

// Whether its images are one row each, which is only resized along its length.
inline bool is_lines(const Job& job, const Call& call) {
  return job.is_lines() && !call.request.depth;
}

// A filter along lines that are too few, too short or too sparsely read to pay for a table of their
// weights. Only sizes count, as in is_small().
bool goes_without_tables(const Job& job, const Call& call);

// The job is a floating filter, or needs a conversion; and it takes its weights from tables.
inline bool sums_in_floating_point(const Job& job, const Call& call) {
  return !call.request.moves_bits(job) && !job.is_fixed_point() && !goes_without_tables(job, call);
}

// And float32 is enough for it.
bool sums_in_float32(const Job& job, const Call& call);

// The order of the two float32 filters. Crops, batching and strides do not change it. It is the
// rows_first kernel's to say, since that alone is bound to go along the rows first.
bool sums_along_rows_first(const Job& job);

// So little work that a second launch would cost more than it saves. Only sizes count, because a
// workspace query may know nothing else.
bool is_small(const Job& job, const Call& call);

// Whether a block can work out its weights without a pass over the whole of an axis.
inline bool has_own_totals(const Job& job) { return !needs_totals(job.y) && !needs_totals(job.x); }

// More than that, or a batch or a gradient; but the tile kernel would end before tables paid.
bool is_little(const Job& job, const Call& call);

// Whether the rows_first or the columns_first kernel is the way to go, if its strides suit.
bool should_stream(const Job& job, const Call& call);

}  // namespace tvr::cuda
