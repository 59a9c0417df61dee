// What the gather kernel is told.
#pragma once

#include "cuda/task.h"

namespace tvr::cuda {

enum class GatherKind : uint8_t {
  kPacked,  // a thread's units are neighbours, and one store
  kWords,   // the same for bytes so close together that two words nearly always hold all four
  kSpread,  // they lie a row of threads apart
  kSingle,  // it has one: for little work, and for lines too long for 32-bit offsets
};

// A line is one output row of one slice: a channel, or all of them if they are interleaved.
struct alignas(16) GatherLine {
  const char* from;  // null for padding
  char* to;
};

// A thread moves a few units, at the same places in several lines.
struct GatherShape {
  int64_t all_lines;
  int32_t prefetch_bytes;
  int32_t unit;        // bytes in one load
  int32_t line_units;  // in a line
  int32_t lines;       // per block
  GatherKind kind;
  bool plain;  // no output is padding, and positions are float32 and rounded down
  Divisor units, threads_across, tiles_across, height, depth, slices;  // `units` in a pixel
};

inline constexpr int kGatherThreads = 128;

// Units per thread. More than 4 would spread a warp's loads over too many cache lines.
TVR_HD constexpr int gather_count(GatherKind kind, int unit) {
  return kind == GatherKind::kSingle ? 1 : (unit <= 4 ? 4 : 16 / unit);
}
// Lines per thread. All of their loads are in flight at once.
TVR_HD constexpr int gather_lines(int unit) { return unit <= 2 ? 8 : 4; }

struct GatherTask {
  Job job;
  Depth depth;  // zero for an image
  GatherShape shape;
};

void launch_gather(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
