// Resizes 8-bit images to the very bytes that Pillow gives: two passes with 22-bit fixed-point
// weights, and a rounding to 8 bits after each. For PIL images only; not part of the C API.
#pragma once

#include <cstdint>
#include <span>

#include "tvresize.h"

namespace tvr::cpu::pillow {

enum class Filter { kBilinear, kBicubic, kLanczos };

// Pillow allocates a large image in several blocks, so rows have no common stride.
struct Image {
  std::span<uint8_t* const> rows;
  int width;

  int height() const { return static_cast<int>(rows.size()); }
};

// A pixel is 1 byte (grey) or 4 (red, green, blue and a spare one). Sides are in [1, 2^24]. The
// order of the passes shows in the result. Throws only std::bad_alloc.
TVR_API void resize(Image in, Image out, int pixel_bytes, Filter filter, bool vertical_first);

}  // namespace tvr::cpu::pillow
