// Where a value lies when a result is stored as patches. See tvr_patches.
//
// The address is still a sum of one term for the row and one for the column. A job's `dst` has the
// strides within a patch.
#pragma once

#include <cstdint>

#include "core/portability.h"

namespace tvr {

// One of those terms, in elements.
struct PatchAxis {
  int32_t side, merge;
  int64_t pixel, patch, block;  // strides

  TVR_HD int64_t at(int32_t output) const {
    const uint32_t patches = static_cast<uint32_t>(output) / side, blocks = patches / merge;
    return (output - patches * side) * pixel + (patches - blocks * merge) * patch + blocks * block;
  }
};

struct Patches {
  int32_t side = 0, merge = 0;
  int64_t stride = 0, repeat_stride = 0;  // in elements

  TVR_HD explicit operator bool() const { return side > 0; }

  // Mirroring an axis complements each digit of an output's number. So a negative `pixel` stands
  // for a flip, as it does without patches.
  TVR_HD PatchAxis columns(int64_t pixel) const {
    const int64_t step = pixel < 0 ? -stride : stride;
    return {side, merge, pixel, step, step * merge * merge};
  }
  TVR_HD PatchAxis rows(int64_t pixel, int32_t width) const {
    const int64_t step = (pixel < 0 ? -stride : stride) * merge;
    return {side, merge, pixel, step, step * (width / side)};
  }
};

}  // namespace tvr
