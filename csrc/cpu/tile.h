// The unit of work that one thread does at a time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/job.h"

namespace tvr::cpu {

// Tiles start on a multiple of this many rows, which every vector width divides.
inline constexpr int kBandRows = 8;

// Whole output rows of some channels of one image.
struct Tile {
  int64_t image;
  int64_t channel_begin, channel_end;
  int64_t row_begin, row_end;
};

// The most channels in a tile. Those that share cache lines stay together, and planes go in threes,
// which share each weight that is loaded.
inline int32_t tile_channels(const Job& job) {
  const bool planar = job.src.x < job.src.c && job.dst.x < job.dst.c;
  return planar ? std::min(job.channels, 3) : job.channels;
}

}  // namespace tvr::cpu
