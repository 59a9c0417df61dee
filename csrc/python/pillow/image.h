// Reaches a PIL image's pixels in place, through the capsule that `Image.getim()` returns.
//
// The capsule points to Pillow's image record, whose table of rows reaches the pixels of any image
// without a copy. The Arrow interface does not: it refuses images over 16 MB, and begins at 11.2.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace tvr::python {

// An L or RGB image. Pillow allocates a large one in several blocks, so rows have no common stride.
struct PillowImage {
  std::span<uint8_t* const> rows;
  int32_t width, channels;

  int32_t height() const { return static_cast<int32_t>(rows.size()); }
  int32_t pixel_bytes() const { return channels == 1 ? 1 : 4; }  // RGB has a spare one
};

// The image in `record`, if it is laid out as one of this size and channel count must be.
std::optional<PillowImage> view_pillow_image(const void* record, int32_t height, int32_t width,
                                             int32_t channels);

}  // namespace tvr::python
