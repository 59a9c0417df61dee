// What the plans of the two streaming kernels share. `size` is that of the source's element.
#pragma once

#include "cuda/floating/line.h"
#include "cuda/floating/plan.h"

namespace tvr::cuda {

// The widest window, however much of the box the image covers.
inline int32_t box_taps(const Axis& axis) {
  if (axis.transposed || axis.picks()) return axis.taps;
  return static_cast<int32_t>(std::min<int64_t>(axis.width(), axis.box_size));
}

// The most outputs whose windows hold one input.
inline int32_t overlap(const Axis& axis) {
  if (axis.transposed && axis.sampler != Sampler::kFilter) return 1;
  const double diameter = 2 * axis.support / (axis.transposed ? 1 : axis.scale);
  return static_cast<int32_t>(ceiling(clamp(diameter - 0x1p-30, 0.0, 1e9)));
}

// Whether the windows of neighbouring outputs leave inputs unread between them.
inline bool has_gaps(const Axis& axis) { return axis.stride() > box_taps(axis); }

// Whether its extents and strides are within the kernels' 32-bit arithmetic.
bool is_streamable(const Job& job, const Store& store);

// The channels that lie side by side in the source; or if there are more than `most`, an even share
// of them in whole chunks. `most` is whole chunks.
inline int32_t slice_lanes(const Job& job, int32_t size, int32_t most) {
  const int32_t adjacent = adjacent_channels(job);
  return adjacent <= most ? adjacent : round_up(even_share(adjacent, most), kChunk / size);
}

// All of a line but its extent. Nothing if it would be mostly gaps, or scraps of a transposed
// image.
std::optional<LineShape> lay_out_pixels(const Job& job, int32_t size, int32_t lanes);

// The bytes that a slice of `pixels` takes in that line.
int64_t slice_pitch(const Job& job, int32_t size, const LineShape& line, int64_t pixels);

// Whether the outputs in one row of this many consecutive slices lie within 2^31 bytes.
bool outputs_are_near(const Job& job, const Store& store, const LineShape& line, int64_t slices);

// The inputs from the first that is read to the last.
Window extent_read(const Axis& axis);

// The steps of this kind down the job's rows, with no ring yet.
Steps plan_steps(const Job& job, int32_t size, bool scatters, bool listed, int32_t depth);

// Lays out a ring for rows of `bytes`.
void lay_out_ring(Steps& steps, int32_t size, int32_t bytes);
void start_task(StreamTask& task, const Job& job, const Request& request, TableFormat format,
                const LineShape& line, const Steps& steps);

}  // namespace tvr::cuda
