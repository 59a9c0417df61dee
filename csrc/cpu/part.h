// The pieces that a job is cut into. A route makes tables for one part, and then runs its tiles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/job.h"

namespace tvr::cpu {

// No instruction set has more 32-bit lanes in a vector.
inline constexpr int kMostLanes = 16;

// Outputs [begin, begin + count) of an axis.
struct Outputs {
  Axis axis;
  int32_t begin, count;

  bool operator==(const Outputs&) const = default;

  Window window(int32_t i) const { return axis.window(begin + i); }
};

inline Outputs all_outputs(const Axis& axis) { return {axis, 0, axis.out_size()}; }

// A job, or a rectangle of its outputs if the tables for all would be large. `dst` starts at the
// rectangle's corner, or with patches at the job's.
struct Part {
  View src, dst;
  int32_t images, channels;
  Outputs y, x;
  bool fixed_point;
  Pass first_pass;
  bool owns_gaps, ties_to_even;
  PatchAxis patch_y{}, patch_x{};  // if the store has patches
  int32_t repeats = 0;
  const Depth* depth = nullptr;  // if it is a volume
  bool blended = false;          // `src` holds a Blender's sums, and not the store's `from`

  int64_t planes() const { return depth != nullptr ? depth->axis.out_size() : 1; }
};

// Whole rows of a part, for some channels of one image: what one thread does at a time.
struct Tile {
  int64_t image;
  int64_t channel_begin, channel_end;
  int64_t row_begin, row_end;
  int32_t plane = 0;  // of a volume
};

// The most channels in a tile. Those that share cache lines stay together, and planes go in threes,
// which share each weight that is loaded.
inline int32_t tile_channels(const Part& part) {
  const bool planar = part.src.x < part.src.c && part.dst.x < std::abs(part.dst.c);
  return planar ? std::min(part.channels, 3) : part.channels;
}

// The inputs that any of `count` windows reads.
template <class WindowAt>
Window hull(int64_t count, WindowAt window_at) {
  int32_t first = INT32_MAX, end = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Window window = window_at(i);
    if (window.count == 0) continue;
    first = std::min(first, window.first);
    end = std::max(end, window.end());
  }
  return end > 0 ? Window{first, end - first} : Window{};
}

inline Window hull(const Window* windows, int64_t count) {
  return hull(count, [=](int64_t i) { return windows[i]; });
}

inline void* element(const View& view, tvr_dtype dtype, int64_t index) {
  return static_cast<char*>(view.data) + index * element_size(dtype);
}

}  // namespace tvr::cpu
