#include "cpu/patcher.h"

#include <cstring>
#include <utility>

namespace tvr::cpu {
namespace {

constexpr int64_t kBandBytes = 1 << 20;

// The part of a patch that a band holds, in bytes. A unit is an element, or adjoining ones.
struct Piece {
  const char* from;
  char* to;
  int64_t rows, from_row, to_row;
  int64_t units, unit, from_unit, to_unit;
};

// Rows of patches are short, so a call of memcpy would cost more than the copy.
template <int kBytes>
void copy_in_steps(const Piece& piece) {
  for (int64_t y = 0; y < piece.rows; ++y) {
    for (int64_t x = 0; x < piece.units; ++x) {
      const char* from = piece.from + y * piece.from_row + x * piece.from_unit;
      char* to = piece.to + y * piece.to_row + x * piece.to_unit;
      const int64_t last = piece.unit - kBytes;  // this step may overlap the one before
      for (int64_t at = 0; at < last; at += kBytes) std::memcpy(to + at, from + at, kBytes);
      std::memcpy(to + last, from + last, kBytes);
    }
  }
}

void copy(Piece piece) {
  if (piece.from_unit == piece.unit && piece.to_unit == piece.unit) {
    piece.unit *= std::exchange(piece.units, 1);
  }
  if (piece.unit >= 16) return copy_in_steps<16>(piece);
  if (piece.unit >= 4) return copy_in_steps<4>(piece);
  copy_in_steps<1>(piece);
}

// Calls f(begin, end) for the outputs [first, last) of each patch.
template <class F>
void for_each_patch(const Outputs& outputs, int64_t side, int64_t first, int64_t last, F f) {
  for (int64_t begin = first, end; begin < last; begin = end) {
    end = std::min(last, begin + side - (outputs.begin + begin) % side);
    f(begin, end);
  }
}

}  // namespace

const Part& Patcher::prepare(const Part& part) {
  part_ = &part;
  in_rows_ = part;
  const int64_t channels = tile_channels(part), width = part.x.count;
  const bool interleaved = part.dst.c == 1 && channels == part.channels;
  in_rows_.dst = {nullptr, 0, interleaved ? 1 : width, channels * width,
                  interleaved ? channels : 1};
  return in_rows_;
}

int64_t Patcher::rows_at_a_time(int64_t band_rows) const {
  const int64_t fitting = kBandBytes / (in_rows_.dst.y * element_size(store_.to));
  // The filter makes a vector of rows at a time, and its tables have room only for whole ones.
  return std::min(round_up(fitting + 1, kMostLanes), band_rows);
}

void Patcher::make_room(const Tile& band) {
  View& rows = in_rows_.dst;
  rows.data = rows_.reserve((band.row_end - band.row_begin) * rows.y * element_size(store_.to));
  rows.advance(-(band.row_begin * rows.y + band.channel_begin * rows.c), store_.to);
}

void Patcher::deal(const Tile& band) const {
  const Part& part = *part_;
  const View &rows = in_rows_.dst, &dst = part.dst;
  const int64_t size = element_size(store_.to), side = store_.patches.side;
  const int64_t together = rows.c == 1 && dst.c == 1 ? band.channel_end - band.channel_begin : 1;
  for_each_patch(part.y, side, band.row_begin, band.row_end, [&](int64_t top, int64_t bottom) {
    const int64_t row = band.image * dst.n + part.patch_y.at(part.y.begin + top);
    for_each_patch(part.x, side, 0, part.x.count, [&](int64_t left, int64_t right) {
      const int64_t corner = row + part.patch_x.at(part.x.begin + left);
      for (int64_t c = band.channel_begin; c < band.channel_end; c += together) {
        const void* from = element(rows, store_.to, c * rows.c + top * rows.y + left * rows.x);
        for (int64_t k = 0; k <= part.repeats; ++k) {
          void* to = element(dst, store_.to, corner + c * dst.c + k * store_.patches.repeat_stride);
          copy({static_cast<const char*>(from), static_cast<char*>(to), bottom - top, rows.y * size,
                dst.y * size, right - left, together * size, rows.x * size, dst.x * size});
        }
      }
    });
  });
}

}  // namespace tvr::cpu
