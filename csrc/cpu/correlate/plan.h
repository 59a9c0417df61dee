// A tile's inputs are copied to a dense float32 box that stays in cache. There every tap is a fixed
// offset, so all ranks are one flat sum, made for a strip of neighbouring positions at a time. A
// strip may run on over the end of a row; what it sums in the halo is dropped.
#pragma once

// tiles.h includes nothing else, so that the standard library keeps the baseline target.
#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "core/correlation.h"
#include "cpu/threads.h"

namespace tvr::cpu {

inline constexpr int kStrip = 64;

struct Tap {
  int64_t offset;
  float weight;
};

// The same tiling, and so the same buffers, for every tile of a job.
struct CorrelationPlan {
  explicit CorrelationPlan(const Correlation& correlation);

  int64_t tile_count() const { return int64_t{job.images} * tiles.z * tiles.y * tiles.x; }

  const Correlation& job;
  Zyx tile, tiles;
  int64_t pitch, plane;  // of the box
  std::vector<Tap> taps;
};

// What a correlation asks of an instruction set.
struct CorrelateKernel {
  const char* name;
  void (*run)(const CorrelationPlan& plan, Queue& tiles);
};

}  // namespace tvr::cpu
