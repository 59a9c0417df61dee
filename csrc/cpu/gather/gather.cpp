#include "cpu/gather/gather.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/probe.h"
#include "cpu/gather/convert.h"

namespace tvr::cpu {
namespace {

constexpr int64_t kShuffleBytes = sizeof Shuffle{}.order;
// With fewer rows than this, shuffles take longer to plan than they save.
constexpr int64_t kRowsWorthPlanning = 16;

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

// The input that output `i` takes, or -1 if it is zero.
[[gnu::always_inline]] inline int32_t source_of(const Outputs& outputs, int32_t i) {
  if (outputs.axis.picks()) return outputs.axis.pick(outputs.begin + i);
  const Window window = outputs.window(i);
  return window.count > 0 ? window.first : -1;
}

}  // namespace

Gatherer::Gatherer(const Isa& isa, const Store& store)
    : kernel_(isa.gather), store_(store), element_(element_size(store.from)) {
  if (store.lookup != nullptr) lookup_.emplace(isa, store);
}

void Gatherer::prepare(const Part& part) {
  part_ = &part;
  const bool converts = store_.converts();
  unit_ = part.src.c == 1 && part.dst.c == 1 && !converts ? element_ * part.channels : element_;
  target_step_ = converts ? element_ : part.dst.x * element_;
  rows_.resize(part.y.count);
  for (int32_t y = 0; y < part.y.count; ++y) rows_[y] = source_of(part.y, y);
  place_columns();

  const bool dense = target_step_ == unit_ && !offsets_.empty() && targets_.empty();
  const auto apart = [&](int64_t a, int64_t b) { return b - a != unit_; };
  one_copy_ = dense && std::ranges::adjacent_find(offsets_, apart) == offsets_.end();
  shuffles_.clear();
  shuffled_ = 0;
  const int64_t rows = int64_t{part.images} * part.y.count * (part.channels * element_ / unit_);
  if (dense && !one_copy_ && 2 * unit_ <= kShuffleBytes && rows >= kRowsWorthPlanning &&
      kernel_.run != nullptr) {
    plan_shuffles();
  }
  probe::note(shuffles_.empty() ? "gather_portable" : kernel_.name);
}

// Padding lies only at the two ends of a row. A gradient can have zeros anywhere.
[[gnu::flatten]] void Gatherer::place_columns() {
  const Outputs columns = part_->x;
  const int64_t step = part_->src.x * element_;
  offsets_.resize(columns.count);
  targets_.resize(columns.axis.picks() ? 0 : columns.count);
  int64_t count = 0, left = 0;
  for (int32_t x = 0; x < columns.count; ++x) {
    const int32_t column = source_of(columns, x);
    if (column < 0) {
      left += count == 0;
      continue;
    }
    if (!columns.axis.picks()) targets_[count] = x * target_step_;
    offsets_[count++] = column * step;
  }
  offsets_.resize(count);
  left_ = left;
}

// Each shuffle takes as many outputs as lie within its reach. None loads outside the part of the
// row that is used or stores past its end, so the last few outputs are left to move().
void Gatherer::plan_shuffles() {
  const auto count = static_cast<int64_t>(offsets_.size());
  const int64_t last_load = std::max(offsets_.front(), offsets_.back()) + unit_ - kShuffleBytes;
  if (last_load < 0) return;
  const int64_t most = kShuffleBytes / unit_;
  shuffles_.reserve(count / most + 1);
  int64_t x = 0;
  while ((count - x) * unit_ >= kShuffleBytes) {
    int64_t taken = 1;
    while (taken < most && std::abs(offsets_[x + taken] - offsets_[x]) + unit_ <= kShuffleBytes) {
      ++taken;
    }
    Shuffle shuffle{{}, std::min({offsets_[x], offsets_[x + taken - 1], last_load}), x * unit_};
    for (uint8_t* byte = shuffle.order; taken > 0; --taken, ++x) {
      for (int64_t i = 0; i < unit_; ++i) *byte++ = offsets_[x] - shuffle.from + i;
    }
    shuffles_.push_back(shuffle);
  }
  shuffled_ = x;
}

void Gatherer::clear(char* target, int64_t begin, int64_t end) const {
  if (begin == end) return;
  if (target_step_ == unit_) {
    std::memset(target + begin * unit_, 0, (end - begin) * unit_);
  } else {
    for (int64_t x = begin; x < end; ++x) std::memset(target + x * target_step_, 0, unit_);
  }
}

void Gatherer::gather_row(const char* source, char* target) const {
  const auto count = static_cast<int64_t>(offsets_.size());
  if (!targets_.empty()) {
    clear(target, 0, part_->x.count);
    return move(source, offsets_.data(), count, unit_, target, targets_.data());
  }
  clear(target, 0, left_);
  clear(target, left_ + count, part_->x.count);
  target += left_ * target_step_;
  if (one_copy_) {
    std::memcpy(target, source + offsets_[0], count * unit_);
    return;
  }
  if (shuffled_ > 0) kernel_.run(shuffles_.data(), shuffles_.size(), source, target);
  move(source, offsets_.data() + shuffled_, count - shuffled_, unit_,
       target + shuffled_ * target_step_, Every{target_step_});
}

void Gatherer::run_converting(const Tile& tile) {
  const View &src = part_->src, &dst = part_->dst;
  const int64_t width = part_->x.count;
  const bool in_place = one_copy_ && std::ssize(offsets_) == width;
  char* copy = row_.reserve(width * element_);
  const auto row_of = [&](int64_t y, int64_t c) -> const char* {
    if (rows_[y] < 0) {
      clear(copy, 0, width);
      return copy;
    }
    const auto* source = static_cast<const char*>(
        element(src, store_.from, tile.image * src.n + c * src.c + rows_[y] * src.y));
    if (in_place) return source + offsets_[0];
    gather_row(source, copy);
    return copy;
  };
  for (int64_t y = tile.row_begin; y < tile.row_end; ++y) {
    for (int64_t c = tile.channel_begin; c < tile.channel_end; ++c) {
      void* target = element(dst, store_.to, tile.image * dst.n + c * dst.c + y * dst.y);
      if (lookup_) {
        lookup_->write(reinterpret_cast<const uint8_t*>(row_of(y, c)), width, c, target, dst.x);
      } else {
        convert_row(store_, row_of(y, c), width, c, target, dst.x);
      }
    }
  }
}

void Gatherer::run(const Tile& tile) {
  if (store_.converts()) return run_converting(tile);
  const View &src = part_->src, &dst = part_->dst;
  const int64_t width = part_->x.count, channels_in_unit = unit_ / element_;
  for (int64_t band = tile.row_begin; band < tile.row_end; band += kBandRows) {
    for (int64_t c = tile.channel_begin; c < tile.channel_end; c += channels_in_unit) {
      const char* source =
          static_cast<char*>(src.data) + (tile.image * src.n + c * src.c) * element_;
      char* plane = static_cast<char*>(dst.data) + (tile.image * dst.n + c * dst.c) * element_;
      for (int64_t y = band; y < std::min(band + kBandRows, tile.row_end); ++y) {
        char* target = plane + y * dst.y * element_;
        if (rows_[y] < 0) {
          clear(target, 0, width);
        } else if (y > tile.row_begin && rows_[y] == rows_[y - 1] && target_step_ == unit_) {
          std::memcpy(target, target - dst.y * element_, width * unit_);
        } else {
          gather_row(source + rows_[y] * src.y * element_, target);
        }
      }
    }
  }
}

}  // namespace tvr::cpu
