// What the rows_first kernel is told.
#pragma once

#include "cuda/floating/line.h"

namespace tvr::cuda {

// A warp makes a strip of `values` neighbouring values, in one band. Values are counted
// through all slices, `period` to each, so a strip may run on from one into the next.
struct RowsFirstShape {
  int32_t variant;
  int32_t row_values, values;
  int32_t pack_bits;  // a thread stores 1, 2 or 4 neighbouring values at once
  bool words;         // and loads them at once too, being one pixel's
  Bands bands;
  Divisor period, strips;
};

// The rows_first kernel is compiled for these sizes. Of each kind, the cheapest come first.
struct RowsFirstVariant {
  bool scatters;
  int taps, depth;  // along a row, and down the rows
};
// clang-format off
inline constexpr RowsFirstVariant kRowsFirstVariants[] = {
    {false, 2, 2}, {false, 4, 4}, {false, 6, 6}, {false, 8, 4}, {false, 12, 6}, {false, 24, 6},
    {true, 3, 2}, {true, 4, 2}, {true, 5, 2}, {true, 6, 2}, {true, 8, 2},
    {true, 4, 4}, {true, 6, 4}, {true, 8, 4}, {true, 6, 6}, {true, 8, 6},
    // Only for bytes.
    {true, 10, 4}, {true, 12, 4}, {true, 14, 4}, {true, 16, 4},
    // Only for floating sums of triples: pixels of three bytes, of which a column takes all. Each
    // does the work of just as many taps as its job has, from kLeastTriples on.
    {true, 8, 2}, {true, 16, 4}};
// clang-format on
inline constexpr int kFirstOfBytes = 16, kFirstOfTriples = 20, kLeastTriples = 4;
inline constexpr int kRowsFirstVariantCount = std::size(kRowsFirstVariants);

// Those that take any layout.
TVR_HD constexpr int variant_count(int element_size) {
  return element_size == 1 ? kFirstOfTriples : kFirstOfBytes;
}

// On a multiprocessor. That leaves a thread 128 registers, of which its columns may have these.
inline constexpr int kResidentWarps = 16, kColumnRegisters = 88;

// Columns per thread, each of `lanes` values: as many as its registers hold. Larger elements need
// fewer to hide the instructions that each row costs.
TVR_HD constexpr int columns_per_thread(RowsFirstVariant variant, int element_size, int lanes,
                                        bool converts) {
  const int registers = variant.taps + (variant.depth + (lanes > 1)) * lanes + (converts ? 5 : 2);
  const int most = (element_size == 4 ? 4 : 8) / lanes;
  const int columns = clamp(kColumnRegisters / registers, 1, most);
  return lanes == 1 && columns > 4 ? columns & -2 : columns;
}
// The most of a line that a warp reads.
TVR_HD constexpr int sweeps_per_row(int element_size) { return element_size == 1 ? 2 : 3; }

struct RowsFirstTask : StreamTask {
  RowsFirstShape shape;
};

void launch_rows_first(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
