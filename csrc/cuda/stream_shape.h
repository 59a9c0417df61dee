// What the planners of the two streaming kernels share. `size` is that of a source element.
#pragma once

#include "cuda/shapes.h"

namespace tvr::cuda {

// With taller windows, outputs do not list their own rows.
inline constexpr int32_t kMaxListedTaps = 8;

// Leaves 32-bit sums of a few extents room to spare.
inline constexpr int32_t kMaxExtent = 1 << 27;

// The widest window, however much of the box the image covers.
int32_t box_taps(const Axis& axis);

// The most outputs whose windows hold one input.
int32_t overlap(const Axis& axis);

// Whether the windows of neighbouring outputs leave inputs unread between them.
inline bool has_gaps(const Axis& axis) { return axis.stride() > box_taps(axis); }

// The same job with no flips and nothing outside its box, if its extents and strides are within the
// kernels' 32-bit arithmetic.
std::optional<Job> streamable(const Job& job, const Store& store);

// The channels that lie side by side in the source; or if there are more than `most`, an even share
// of them in whole chunks. `most` is whole chunks.
inline int32_t slice_lanes(const Job& job, int32_t size, int32_t most) {
  const int32_t adjacent = job.src.c == 1 && job.src.x >= job.channels ? job.channels : 1;
  return adjacent <= most ? adjacent : round_up(even_share(adjacent, most), kChunk / size);
}

// All of a line but its extent. Nothing if it would be mostly gaps.
std::optional<LineShape> lay_out_pixels(const Job& job, int32_t size, int32_t lanes);

// The bytes that a slice of `pixels` takes in that line.
int64_t slice_pitch(const Job& job, int32_t size, const LineShape& line, int64_t pixels);

// Whether the outputs in one row of this many consecutive slices lie within 2^31 bytes.
bool outputs_are_near(const Job& job, const Store& store, const LineShape& line, int64_t slices);

// The inputs from the first that is read to the last.
Window extent_read(const Axis& axis);

// Steps of this kind, with the largest count and ring that they can have.
Steps bound_steps(const Axis& y, bool scatters, bool listed, int32_t depth);

// The same steps, fitted to the job's rows.
Steps plan_steps(const Job& job, int32_t size, Steps bound);

// Lays out a ring for rows of `bytes`.
void lay_out_ring(Steps& steps, int32_t size, int32_t bytes);

// A launch has blocks to fill the GPU this many times. Each block has a start-up to pay.
inline constexpr double kWaves = 2;

// About `count` bands, of a few rows at least. The last has `last_share` of their average height.
Bands plan_bands(const Axis& y, double count, double last_share);

}  // namespace tvr::cuda
