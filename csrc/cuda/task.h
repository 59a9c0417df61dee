// What the planner tells the kernels.
#pragma once

#include "core/job.h"
#include "cuda/divisor.h"

namespace tvr::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kThreads = 256;

// Dynamic shared memory per block. With the little static memory, it fits the 64 KB of sm_75.
inline constexpr int32_t kMaxSharedBytes = 63 * 1024;

// ---- Weight tables ----
//
// Output rows go in groups of four, which share their loads. A group's record lists the source rows
// that any of the four needs, in rising order, each with four weights:
//
//   RowHeader, int32_t rows[capacity], Real weights[capacity][4]
//
// Entries past `count` repeat the last row with zero weights. A column's record is its first source
// column, in a slot of a Real's size, then `taps` weights, padded to an odd number of slots so that
// neighbouring threads read different banks.
//
// Float32 sums go by rising index: along the rows first where suits_march(), and otherwise down the
// columns first. So a pixel has the same bits whether it is made alone, cropped or in a batch. The
// exception is more than four channels, where the tile kernel also takes what march refuses.

inline constexpr int kGroup = 4;

// A wide window is summed in blocks of this many source pixels, counted from the start of the box,
// and then block by block. That keeps float32's rounding errors within the promise.
inline constexpr int kSumBlock = 32;
TVR_HD bool is_wide(const Axis& axis) {
  return axis.transposed ? axis.taps > 2 * kSumBlock : axis.support > kSumBlock;
}

struct alignas(16) RowHeader {
  int32_t count;
  int32_t block_end;    // the entry at which the first block of the sum ends
  int32_t first, last;  // source rows
};

TVR_HD int64_t row_record_bytes(int32_t capacity, int real_size) {
  return sizeof(RowHeader) + int64_t{capacity} * (4 + kGroup * real_size);
}
TVR_HD int64_t window_record_bytes(int32_t taps) { return sizeof(Window) + taps * sizeof(float); }
TVR_HD int64_t column_record_slots(int32_t taps) { return (int64_t{taps} + 1) | 1; }

struct Tables {
  char* rows;  // null for a task without tables
  char* columns;
  double* y_totals;  // Axis::total of each forward output; only where needs_totals()
  double* x_totals;
  int32_t capacity;  // a multiple of 4
  bool doubles;
  bool windows;  // `rows` holds a Window and `taps` weights for each output instead of groups
};

TVR_HD bool needs_totals(const Axis& axis) { return axis.transposed && axis.antialias; }

// ---- How each kernel divides a job ----

// A job as images, each cut into slices of `lanes` channels that lie side by side in memory. A
// planar image has a slice per channel, and an interleaved one usually one for all.
struct Slices {
  int64_t src_stride, dst_stride;
  int32_t images, count, lanes;
  int32_t channel_step;  // `lanes`; or 0 where the images have been merged into one run of slices
};

// A line is one output row of one slice. A thread moves `pack` units, at one place in several
// lines.
struct GatherShape {
  int32_t unit, pack;  // bytes in one load, and loads for one store
  int32_t packs;       // in a line
  int32_t lines;       // per block
  int64_t all_lines;
  Divisor units, threads_across, tiles_across, height, slices;  // `units` in a pixel
};

// A block makes `planes` slices x `passes` x `groups` row groups x `columns` pixels. In each pass
// it filters the rows into shared memory, and from there the columns.
struct TileShape {
  const char* src_end;                               // one past the last element
  uint32_t src_row, src_plane, src_pixel;            // strides in bytes
  uint32_t dst_row, dst_plane, dst_pixel, dst_lane;  // likewise
  int32_t dst_size;                                  // of an element
  int32_t height, width, columns, planes, passes;
  int32_t run_bits;     // a thread takes a run of 1, 2 or 4 row groups along the columns
  int32_t pixel_pitch;  // shared-memory columns per source pixel
  int32_t pitch;        // shared-memory slots per row group
  int32_t grain;        // the source's row and slice strides are multiples of this many bytes
  int32_t row_record, column_record;  // bytes
  int32_t columns_at;                 // where the column table starts in shared memory
  bool segmented;                     // a slice's pixels lie apart, so each is loaded on its own
  bool lanes_first;  // neighbouring threads take a pixel's channels, rather than a row's pixels
  bool wide_rows, wide_columns;
  Divisor tiles_across, tiles_down, plane_tiles;
  SmallDivisor vectors, groups, pixel_vectors;  // the row filter's work items
  SmallDivisor inner, outer, runs;              // the column filter's
};

// A warp makes a strip of `values` neighbouring values, in a band of `rows` rows of one slice.
struct MarchShape {
  const char* src_end;                    // one past the last element
  uint32_t src_row, src_pixel;            // strides in bytes
  uint32_t dst_row, dst_pixel, dst_lane;  // likewise
  int32_t dst_size;                       // of an element
  int32_t variant, depth;
  int32_t row_values, values, height, rows;
  int32_t pitch;  // bytes of a row in the ring
  bool scatters;
  Divisor strips, bands, slices, lanes;
};

// The march kernel is compiled for these sizes, the cheapest first. With wider windows, its
// loads from shared memory collide and the tile kernel wins.
struct MarchVariant {
  bool scatters;
  int taps, depth, columns;  // along a row; down the rows; per thread
};
inline constexpr MarchVariant kMarchSizes[] = {
    {false, 2, 2, 4}, {false, 4, 4, 4}, {false, 4, 4, 2}, {false, 6, 6, 2}, {false, 8, 6, 2},
    {true, 3, 2, 4},  {true, 4, 2, 4},  {true, 4, 2, 2},  {true, 5, 2, 4},  {true, 6, 2, 4},
    {true, 8, 2, 2},  {true, 6, 4, 2},  {true, 8, 4, 2},  {true, 8, 6, 2}};
inline constexpr int kMarchVariants = sizeof kMarchSizes / sizeof *kMarchSizes;

// Its shared memory: the schedule of a band, then a ring of kMarchStages x kMarchStage source rows.
inline constexpr int32_t kMarchStage = 4, kMarchStages = 3;
inline constexpr int32_t kMarchMaxRows = 64, kMarchMaxTaps = 32, kMarchRingAt = 1808;
inline constexpr int32_t kMarchMaxWeights = 384;

// A thread, or for the team kernel a block, makes one value of each row in a group.
struct DirectShape {
  int64_t items;
  bool lanes_first;
  bool columns_first;  // add in the march kernel's order
  Divisor width, groups, channels;
};

struct Task {
  Job job;
  Slices slices;
  Tables tables;
  union {
    GatherShape gather;
    MarchShape march;
    TileShape tile;
    DirectShape direct;
  };
  // The weights are multiplied by these. They are 1, except where a kernel reads an unsigned
  // integer's bits as a subnormal float, which saves converting it. That is its value times 2^-149,
  // and kFirstGain and kSecondGain make up the difference exactly.
  float row_gain, column_gain;
};

inline constexpr float kFirstGain = 0x1p126f, kSecondGain = 0x1p23f;

// Values in one of the tile kernel's loads.
inline constexpr int kVectorValues = 4;

// The tile kernel's shared memory has a spare slot after every eight, so that threads which each
// write a vector's columns reach different banks.
TVR_HD constexpr int32_t slot_of(int32_t column) { return column + (column >> 3); }

// Source columns times row groups in one pass. Their slots, a float per row, start shared memory.
inline constexpr int32_t kTileValues = 8 * kThreads;
inline constexpr int32_t kTileSlotBytes = slot_of(kTileValues) * kGroup * sizeof(float);

}  // namespace tvr::cuda
