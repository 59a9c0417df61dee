#include "cpu/gather/gather.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "core/probe.h"
#include "cpu/clear.h"
#include "cpu/kept.h"

namespace tvr::cpu {
namespace {

// With fewer rows than this, shuffles take longer to plan than they save.
constexpr int64_t kRowsWorthPlanning = 16;
// A copy prefetches the source row that is this far below.
constexpr int64_t kRowsAhead = 3;
// A gradient is cleared this much at a time, so that its values find their places in the cache.
constexpr int64_t kClearedBytes = 256 << 10;

// Places in the target that are `step` bytes apart.
struct Every {
  int64_t step;
  int64_t operator[](int64_t i) const { return i * step; }
};

// Moves units of kPiece to 2 * kPiece bytes as one piece, or as two that may overlap.
template <int kPiece, class Places>
void move_units(const char* source, const int64_t* offsets, int64_t count, int64_t unit,
                char* target, Places places) {
  for (int64_t i = 0; i < count; ++i) {
    const char* from = source + offsets[i];
    char* to = target + places[i];
    std::memcpy(to, from, kPiece);
    if (unit > kPiece) std::memcpy(to + unit - kPiece, from + unit - kPiece, kPiece);
  }
}

template <class Places>
void move(const char* source, const int64_t* offsets, int64_t count, int64_t unit, char* target,
          Places places) {
  constexpr decltype(&move_units<1, Places>) by_size[] = {
      move_units<1>,  move_units<2>,  move_units<4>, move_units<8>,
      move_units<16>, move_units<32>, move_units<64>};
  if (unit < 128) {
    return by_size[std::bit_width<uint64_t>(unit) - 1](source, offsets, count, unit, target,
                                                       places);
  }
  for (int64_t i = 0; i < count; ++i) std::memcpy(target + places[i], source + offsets[i], unit);
}

}  // namespace

Gatherer::Gatherer(const Isa& isa, const Store& store)
    : kernels_(isa.gather), store_(store), element_(element_size(store.from)) {
  if (store.lookup != nullptr) {
    lookup_.emplace(isa, store);
  } else if (store.converts()) {
    convert_ = kernels_.converter(store);
  }
}

void Gatherer::prepare(const Part& part) {
  part_ = &part;
  const bool converts = store_.converts();
  unit_ = part.src.c == 1 && part.dst.c == 1 && !converts ? element_ * part.channels : element_;
  target_step_ = converts ? element_ : part.dst.x * element_;
  const int64_t rows = int64_t{part.images} * part.y.count * (part.channels * element_ / unit_);
  const bool may_shuffle = kernels_.shuffle != nullptr && rows >= kRowsWorthPlanning;
  fetch_table(rows_, part.y);
  fetch_table(columns_, {part.x, unit_, part.src.x * element_, target_step_, may_shuffle});
  cleared_ = !columns_->targets.empty() && !converts && has_dense_rows(part);
  const bool uses_kernel = !columns_->shuffles.empty() || columns_->copies_all() || convert_;
  probe::note(uses_kernel ? kernels_.name : "gather_portable");
}

void Gatherer::clear(char* target, int64_t begin, int64_t end) const {
  if (begin == end) return;
  if (target_step_ == unit_) {
    std::memset(target + begin * unit_, 0, (end - begin) * unit_);
  } else {
    for (int64_t x = begin; x < end; ++x) std::memset(target + x * target_step_, 0, unit_);
  }
}

void Gatherer::gather_rows(std::span<const Row> rows) const {
  const ColumnTable& table = *columns_;
  const int64_t* offsets = table.offsets.data();
  const int64_t count = std::ssize(table.offsets), shuffled = table.shuffled;
  if (shuffled > 0) kernels_.shuffle(table.shuffles, rows);
  for (const auto [source, target] : rows) {
    if (!table.targets.empty()) {
      if (!cleared_) clear(target, 0, part_->x.count);
      move(source, offsets, count, unit_, target, table.targets.data());
      continue;
    }
    clear(target, 0, table.left);
    clear(target, table.left + count, part_->x.count);
    char* rest = target + (table.left + shuffled) * target_step_;
    if (table.one_copy) {
      std::memcpy(rest, source + offsets[0], count * unit_);
    } else {
      move(source, offsets + shuffled, count - shuffled, unit_, rest, Every{target_step_});
    }
  }
}

void Gatherer::convert_band(const Tile& band) {
  const View &src = part_->src, &dst = part_->dst;
  const std::vector<int32_t>& rows = rows_->sources;
  const int64_t width = part_->x.count;
  const int64_t source_pitch = src.y * element_, target_pitch = dst.y * element_size(store_.to);
  const bool in_place = columns_->copies_all();
  const int64_t left = in_place ? columns_->offsets[0] : 0;
  const int64_t pitch = round_up(width * element_, kCacheLine);
  char* const copies = row_.reserve(kRowsAtOnce * pitch);
  for (int64_t c = band.channel_begin; c < band.channel_end; ++c) {
    const auto* from =
        static_cast<char*>(element(src, store_.from, band.image * src.n + c * src.c));
    auto* to = static_cast<char*>(element(dst, store_.to, band.image * dst.n + c * dst.c));
    for (int64_t first = band.row_begin; first < band.row_end; first += kRowsAtOnce) {
      const int64_t count = std::min<int64_t>(kRowsAtOnce, band.row_end - first);
      const char* picked[kRowsAtOnce];
      std::array<Row, kRowsAtOnce> waiting;
      size_t gathered = 0;
      for (int64_t i = 0; i < count; ++i) {
        char* const copy = copies + i * pitch;
        const int32_t row = rows[first + i];
        picked[i] = copy;
        if (row < 0) {
          clear(copy, 0, width);
        } else if (in_place) {
          picked[i] = from + row * source_pitch + left;
        } else {
          waiting[gathered++] = {from + row * source_pitch, copy};
        }
      }
      gather_rows({waiting.data(), gathered});
      for (int64_t i = 0; i < count; ++i) {
        char* const target = to + (first + i) * target_pitch;
        if (lookup_) {
          lookup_->write(reinterpret_cast<const uint8_t*>(picked[i]), width, c, target, dst.x);
        } else {
          convert_(store_, picked[i], width, c, target, dst.x);
        }
      }
    }
  }
}

// The rows from `first_row` to the band have been written, and may be copied.
void Gatherer::move_band(const Tile& band, int64_t first_row) const {
  const View &src = part_->src, &dst = part_->dst;
  const std::vector<int32_t>& rows = rows_->sources;
  const int64_t width = part_->x.count, channels_in_unit = unit_ / element_;
  const bool copies = columns_->copies_all();
  const int64_t left = copies ? columns_->offsets[0] : 0, pitch = src.y * element_;
  if (cleared_) clear_rows(*part_, store_.to, band);
  for (int64_t c = band.channel_begin; c < band.channel_end; c += channels_in_unit) {
    const char* source = static_cast<char*>(src.data) + (band.image * src.n + c * src.c) * element_;
    char* plane = static_cast<char*>(dst.data) + (band.image * dst.n + c * dst.c) * element_;
    std::array<Row, kRowsAtOnce> waiting;
    size_t count = 0;
    const auto flush = [&] { gather_rows({waiting.data(), std::exchange(count, 0)}); };
    for (int64_t y = band.row_begin; y < band.row_end; ++y) {
      char* target = plane + y * dst.y * element_;
      if (rows[y] < 0) {
        if (!cleared_) clear(target, 0, width);
      } else if (copies) {
        kernels_.copy(source + rows[y] * pitch + left, target, width * unit_, kRowsAhead * pitch);
      } else if (y > first_row && rows[y] == rows[y - 1] && target_step_ == unit_) {
        if (count > 0) flush();
        std::memcpy(target, target - dst.y * element_, width * unit_);
      } else {
        waiting[count++] = {source + rows[y] * pitch, target};
        if (count == waiting.size()) flush();
      }
    }
    flush();
  }
}

// Where channels share cache lines, they take turns while the rows are still in the cache.
int64_t Gatherer::rows_at_a_time() const {
  const Part& part = *part_;
  if (cleared_) return kClearedBytes / (element_ * part.x.count * tile_channels(part)) + 1;
  if (part.src.x == 1 && part.dst.x == 1) return part.y.count;
  return store_.converts() ? kRowsAtOnce : kBandRows;
}

void Gatherer::run(const Tile& tile) {
  const int64_t rows = rows_at_a_time();
  for (Tile band = tile; band.row_begin < tile.row_end; band.row_begin = band.row_end) {
    band.row_end = std::min(band.row_begin + rows, tile.row_end);
    if (store_.converts()) {
      convert_band(band);
    } else {
      move_band(band, tile.row_begin);
    }
  }
}

}  // namespace tvr::cpu
