// What the planes_first kernel is told.
//
// A row is one output row of one plane, of one channel if both tensors are planar. Rows are
// numbered through the whole job and go in fours, called quads. A block makes some rows of one
// stretch of columns, for one slice of `lanes` channels.
#pragma once

#include "cuda/floating/tables.h"

namespace tvr::cuda {

inline constexpr int kPlanesFirstThreads = 128;

// Quads that a thread of the second pass makes together.
inline constexpr int kThreadQuads = 2;

// How the first pass reads a source row.
enum class Reading : uint8_t {
  kVectors,   // a thread loads vector_length() neighbours at once
  kElements,  // it loads kThreadElements, a row of threads apart
  kListed,    // the same, but only the pixels in each output's window, one window after another
};

inline constexpr int kThreadElements = 4;
TVR_HD constexpr int vector_length(int size) { return size == 4 ? 4 : 8; }

// A blended value has a slot in shared memory, which holds it for the rows of a quad. Every ninth
// is left out, which keeps threads that are 2, 4 or 8 values apart in different banks.
TVR_HD constexpr uint32_t slot_for(uint32_t value) { return value + value / 8; }

struct alignas(16) RowAddresses {
  const char* from;  // the first of its source rows
  char* to;
};

struct PlanesFirstShape {
  int64_t all_rows;
  int32_t prefetch_bytes;
  int16_t columns;    // of a block
  int16_t slots;      // for each quad
  int16_t terms;      // source rows in an output row
  int16_t weights;    // of an output row
  uint8_t left_mask;  // a stretch starts at a pixel that has none of these bits
  Reading reading;
  bool packs;      // a thread stores a word of neighbouring values
  bool to_planes;  // neighbouring threads store neighbouring pixels of one lane
  SmallDivisor rows, lanes;
  SmallDivisor readers, writers;  // the threads along a row, in the two passes
  Divisor slices, stretches, height, depth, planes;

  // Four products of weights would not keep a float32 region flat, as two pairs do. So two rows in
  // each of two planes are summed plane by plane, and the planes' weights follow the terms'.
  TVR_HD bool by_planes() const { return weights > terms; }
};

struct PlanesFirstTask : VolumeTask {
  PlanesFirstShape shape;
};

void launch_planes_first(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
