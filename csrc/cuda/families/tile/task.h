// What the tile kernel is told.
#pragma once

#include "cuda/floating/tables.h"

namespace tvr::cuda {

// A thread takes one pixel of this many planes, as a Quad.
inline constexpr int kQuadPlanes = 4;

// Deals out the items of a pass: a Quad of planes, a place on the axis that is filtered first, and
// one on the other. Neighbouring threads get what lies closest together in memory.
struct TileOrder {
  bool quads_fastest;  // or else slowest
  bool first_faster;   // than the other axis
  SmallDivisor quads, faster, slower;
  int32_t items;
};

// One axis of a tile.
struct TileAxis {
  int32_t outputs;
  int32_t src;  // stride, in bytes
  Divisor tiles;
};

// One channel of one image, in shared memory.
struct alignas(16) TilePlane {
  const char* corner;  // of the tile's source
  int64_t dst;         // in elements
  Quad finisher;       // the bits of a Finisher
};

// A block makes one tile in `rounds` sets of planes. Its shared memory holds the planes, and then
// the parts whose places are named here.
struct TileShape {
  int64_t all_planes;
  TileAxis first, second;
  bool rows_first;
  bool listed;  // the second axis has gaps, so each output has `lines` of its own
  int32_t rounds;
  int32_t line_pitch, quad_pitch;  // of the first pass's sums, in bytes
  int32_t first_windows_at, second_windows_at, sums_at;
  TileOrder reading, writing;
  SmallDivisor second_taps;
  Divisor channels;
};

struct TileTask : FloatTask {  // whose job has no flips, and which has no tables
  TileShape shape;
};

void launch_tile(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
