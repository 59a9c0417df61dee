// What the planner tells the kernels.
#pragma once

#include <algorithm>

#include "core/job.h"
#include "cuda/divisor.h"
#include "cuda/tables.h"

namespace tvr::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kThreads = 256;

// Dynamic shared memory per block. With the little static memory, it fits the 64 KB of sm_75.
inline constexpr int32_t kMaxSharedBytes = 63 * 1024;

// ---- gather ----

enum class GatherKind : uint8_t {
  kPacked,  // a thread's units are neighbours, and one store
  kWords,   // the same for bytes so close together that two words nearly always hold all four
  kSpread,  // they lie a row of threads apart
  kSingle,  // it has one: for little work, and for lines too long for 32-bit offsets
};

// A line is one output row of one slice: a plane, or an interleaved image.
struct alignas(16) GatherLine {
  const char* from;  // null for padding
  char* to;
};

// A thread moves a few units, at the same places in several lines.
struct GatherShape {
  int64_t all_lines;
  const char* prefetch;  // block i asks for the ith share of `prefetch_bytes` from here
  int32_t prefetch_bytes;
  int32_t unit;        // bytes in one load
  int32_t line_units;  // in a line
  int32_t lines;       // per block
  GatherKind kind;
  bool plain;  // no output is padding, and positions are rounded down
  Divisor units, threads_across, tiles_across, height, slices;  // `units` in a pixel
};

inline constexpr int kGatherThreads = 128;

// Units per thread. More than 4 would spread a warp's loads over too many cache lines.
TVR_HD constexpr int gather_count(GatherKind kind, int unit) {
  return kind == GatherKind::kSingle ? 1 : (unit <= 4 ? 4 : 16 / unit);
}
// Lines per thread. All of their loads are in flight at once.
TVR_HD constexpr int gather_lines(int unit) { return unit <= 2 ? 8 : 4; }

// ---- The streaming kernels ----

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

// Output rows [begin, end).
struct Band {
  int32_t begin, end;
};

// Blocks start in order, band after band. The bands get steadily shorter, so that the launch needs
// few of them and still ends evenly.
struct Bands {
  int32_t count, height;
  float linear, square;  // the rows in the last n bands are linear * n + square * n^2

  // A multiple of 4, or the height. A band may be empty.
  TVR_HD int32_t start(int32_t band) const {
    const auto n = static_cast<float>(count - band);
    const int32_t row = height + 2 - static_cast<int32_t>(fmaf(square, n, linear) * n);
    return band == count ? height : (band == 0 ? 0 : clamp(row & -4, 0, height & -4));
  }
  TVR_HD Band operator[](int32_t band) const { return {start(band), start(band + 1)}; }
};

// A warp copies a chunk per thread at a time.
inline constexpr int kSweep = kWarp * kChunk;

// The stages in a warp's ring: one in use, and the rest on their way.
TVR_HD constexpr int ring_stages(int element_size) { return element_size == 4 ? 2 : 3; }

// A warp makes a strip of `values` neighbouring values, in one band. Values are counted
// through all slices, `period` to each, so a strip may run on from one into the next.
struct MarchShape {
  int32_t variant;
  int32_t row_values, values;
  int32_t pack_bits;  // a thread stores 1, 2 or 4 neighbouring values at once
  bool words;         // and loads them at once too, being one pixel's
  Bands bands;
  Divisor period, strips;
};

// The march kernel is compiled for these sizes. Of each kind, the cheapest come first.
struct MarchVariant {
  bool scatters;
  int taps, depth;  // along a row, and down the rows
};
inline constexpr MarchVariant kMarchVariants[] = {
    {false, 2, 2}, {false, 4, 4}, {false, 6, 6}, {false, 8, 4}, {false, 12, 6}, {false, 24, 6},
    {true, 3, 2},  {true, 4, 2},  {true, 5, 2},  {true, 6, 2},  {true, 8, 2},   {true, 4, 4},
    {true, 6, 4},  {true, 8, 4},  {true, 6, 6},  {true, 8, 6}};
inline constexpr int kMarchVariantCount = std::size(kMarchVariants);

// On a multiprocessor. That leaves a thread 128 registers, of which its columns may have these.
inline constexpr int kMarchWarps = 16, kMarchColumnRegisters = 88;

// Columns per thread, each of `lanes` values: as many as its registers hold. Larger elements need
// fewer to hide the instructions that each row costs.
TVR_HD constexpr int march_columns(MarchVariant variant, int element_size, int lanes,
                                   bool converts) {
  const int registers = variant.taps + (variant.depth + (lanes > 1)) * lanes + (converts ? 5 : 2);
  const int most = (element_size == 4 ? 4 : 8) / lanes;
  const int columns = clamp(kMarchColumnRegisters / registers, 1, most);
  return lanes == 1 && columns > 4 ? columns & -2 : columns;
}
// The most of a line that a warp reads.
TVR_HD constexpr int march_sweeps(int element_size) { return element_size == 1 ? 2 : 3; }

// A block makes `columns` pixels of `planes` slices, in one band. Its shared memory is
// a Quad of four rows for each slot of each lane, then the parts whose places are named here.
struct FunnelShape {
  CellTables tables;
  int32_t columns, planes, warps;
  int32_t lane_slots;
  int32_t run_bits;  // 1, 2, 4 or 8 neighbouring threads take neighbouring pixels of one lane
  int32_t weights_at, rings_at, items_at;
  Bands bands;
  Divisor strips, plane_groups;
  SmallDivisor lanes, runs;
};

// Source values per thread.
TVR_HD constexpr int funnel_values(int depth, bool wide) { return depth == 6 && wide ? 6 : 8; }
// As many as the registers of a multiprocessor hold.
TVR_HD constexpr int funnel_resident_warps(int depth, bool wide) {
  return depth + 2 * wide <= 4 ? 20 : 16;
}

// One value of an output row. The first two are bytes into shared memory.
struct alignas(8) FunnelItem {
  uint16_t slots, weights;
  int32_t dst;  // bytes from the block's first
};

// ---- direct, general and team ----

// A block makes a tile of outputs, in several planes. For the team kernel that is a single one.
struct DirectShape {
  int64_t all_planes;
  bool lanes_first;  // neighbouring threads take a pixel's channels, rather than a row's pixels
  bool along_rows_first;
  int32_t batch;  // taps of each axis to load at a time; 0 if a window is wide
  SmallDivisor columns, rows, planes;
  Divisor tiles_across, tiles_down, channels;
};

struct Task {
  Job job;  // for the streaming kernels with any flip turned into a negative stride of `dst`
  Tables tables;
  LineShape line;
  union {
    GatherShape gather;
    MarchShape march;
    FunnelShape funnel;
    DirectShape direct;
  };
};

}  // namespace tvr::cuda
