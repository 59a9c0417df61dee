#include "python/pillow/image.h"

#include <algorithm>
#include <cstring>

namespace tvr::python {
namespace {

// Pillow's sizes are float32 when it resizes, which ours equal only this far.
constexpr int32_t kLongestSide = 1 << 24;

// How the record starts. Pillow does not promise this, so `view` trusts only what it can confirm.
template <class Mode>
struct Record {
  Mode mode;
  int type, depth, bands, width, height;
  void* palette;
  uint8_t **rows_if_1_byte, **rows_if_4_bytes, **rows;
  void* storage[2];
  int pixel_bytes, row_bytes;
};

// Follows no pointer in the record unless all its fields are what such an image must have.
template <class Mode>
std::optional<PillowImage> view(const void* address, int32_t height, PillowImage image) {
  Record<Mode> record;
  std::memcpy(&record, address, sizeof record);
  if (record.bands != image.channels || record.width != image.width || record.height != height ||
      record.pixel_bytes != image.pixel_bytes() ||
      record.row_bytes != image.width * image.pixel_bytes() || record.rows == nullptr ||
      record.rows != (image.channels == 1 ? record.rows_if_1_byte : record.rows_if_4_bytes)) {
    return std::nullopt;
  }
  image.rows = {record.rows, static_cast<size_t>(height)};
  return image;
}

}  // namespace

std::optional<PillowImage> view_pillow_image(const void* record, int32_t height, int32_t width,
                                             int32_t channels) {
  if (std::min(height, width) < 1 || std::max(height, width) > kLongestSide) return std::nullopt;
  const PillowImage expected{{}, width, channels};
  // The mode is a number since Pillow 12, and was a string before.
  if (const auto found = view<int>(record, height, expected)) return found;
  return view<char[7]>(record, height, expected);
}

}  // namespace tvr::python
