// How the two streaming kernels, rows_first and columns_first, see the source. `size` is that of
// its element.
#pragma once

#include <optional>

#include "cuda/common/bands.h"
#include "cuda/floating/rules.h"

namespace tvr::cuda {

// A job is cut into slices of `lanes` channels that lie side by side in memory: a plane, an
// interleaved image, or part of one with many channels. The last slice of an image may overlap the
// one before. The kernels see one row of consecutive slices as a single run of bytes, the line:
//
//   | slice 0                                  | slice 1
//   |..[lanes] [lanes] [lanes] [lanes] ........|.....[lanes] [lanes]
//      '-------' pixel_pitch                   '- slice_pitch
//
// Every value keeps its address modulo kChunk, so the line is filled by copying whole chunks. The
// gaps leave room for that.
struct LineShape {
  const char* src_end;  // one past the last element
  int32_t left;         // the first source pixel that is read
  int32_t pixels;       // of a slice in the line
  int32_t all_slices;
  int32_t skip;   // the bytes of a source pixel that the line leaves out
  int32_t shift;  // the most by which a later row's values lie further along
  Divisor lanes, slices, pixel_pitch, slice_pitch;  // `slices` in an image
};

struct StreamTask : FloatTask {  // whose job has no flips
  LineShape line;
  CellTables cells;  // for the columns_first kernel
};

inline StreamTask stream_task(const Job& job, const Store& store, const LineShape& line,
                              TableFormat format, const Steps& steps) {
  StreamTask task{float_task(job, store, format), line, {}};
  task.tables.gains = store.from == TVR_UINT8 || store.from == TVR_UINT16;
  task.tables.steps = steps;
  return task;
}

// A warp copies a chunk per thread at a time.
inline constexpr int kSweep = kWarp * kChunk;

// The stages in a warp's ring: one in use, and the rest on their way.
TVR_HD constexpr int ring_stages(int element_size) { return element_size == 4 ? 2 : 3; }

// With taller windows, outputs do not list their own rows.
inline constexpr int32_t kMaxListedTaps = 8;

// The widest window, however much of the box the image covers.
int32_t box_taps(const Axis& axis);

// The most outputs whose windows hold one input.
int32_t overlap(const Axis& axis);

// Whether the windows of neighbouring outputs leave inputs unread between them.
inline bool has_gaps(const Axis& axis) { return axis.stride() > box_taps(axis); }

// The same job with no flips, if its extents and strides are within the
// kernels' 32-bit arithmetic.
std::optional<Job> streamable(const Job& job, const Store& store);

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

// Steps of this kind, with the largest count and ring that they can have.
Steps bound_steps(const Axis& y, bool scatters, bool listed, int32_t depth);

// The same steps, fitted to the job's rows.
Steps plan_steps(const Job& job, int32_t size, Steps bound);

// Lays out a ring for rows of `bytes`.
void lay_out_ring(Steps& steps, int32_t size, int32_t bytes);

}  // namespace tvr::cuda
