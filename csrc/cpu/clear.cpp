#include "cpu/clear.h"

#include <cstring>

namespace tvr::cpu {
namespace {

bool has_dense_pixels(const Part& part) { return part.dst.c == 1 && part.dst.x == part.channels; }

}  // namespace

bool has_dense_rows(const Part& part) { return part.dst.x == 1 || has_dense_pixels(part); }

// In runs that are as long as can be, because memset clears a long one without reading it first.
void clear_rows(const Part& part, tvr_dtype dtype, const Tile& tile) {
  const View& dst = part.dst;
  const int64_t together = has_dense_pixels(part) ? part.channels : 1;  // a tile has them all
  const int64_t width = part.x.count * together;
  const int64_t rows = dst.y == width ? tile.row_end - tile.row_begin : 1;
  for (int64_t c = tile.channel_begin; c < tile.channel_end; c += together) {
    for (int64_t y = tile.row_begin; y < tile.row_end; y += rows) {
      std::memset(element(dst, dtype, tile.image * dst.n + c * dst.c + y * dst.y), 0,
                  rows * width * element_size(dtype));
    }
  }
}

}  // namespace tvr::cpu
