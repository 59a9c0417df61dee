#include "cpu/gather/gather.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/probe.h"

namespace tvr::cpu {
namespace {

constexpr int64_t kShuffleBytes = sizeof Shuffle{}.order;
// With fewer rows than this, shuffles take longer to plan than they save.
constexpr int64_t kRowsWorthPlanning = 16;

// Moves units of kPiece to 2 * kPiece bytes as one piece, or as two that may overlap.
template <int kPiece>
void move_units(const char* source, const int64_t* offsets, int64_t count, int64_t unit,
                char* target, int64_t step) {
  for (int64_t i = 0; i < count; ++i) {
    const char* from = source + offsets[i];
    char* to = target + i * step;
    std::memcpy(to, from, kPiece);
    if (unit > kPiece) std::memcpy(to + unit - kPiece, from + unit - kPiece, kPiece);
  }
}

void move(const char* source, const int64_t* offsets, int64_t count, int64_t unit, char* target,
          int64_t step) {
  constexpr decltype(&move_units<1>) by_size[] = {move_units<1>, move_units<2>,  move_units<4>,
                                                  move_units<8>, move_units<16>, move_units<32>,
                                                  move_units<64>};
  if (unit < 128) {
    return by_size[std::bit_width<uint64_t>(unit) - 1](source, offsets, count, unit, target, step);
  }
  for (int64_t i = 0; i < count; ++i) std::memcpy(target + i * step, source + offsets[i], unit);
}

}  // namespace

Gatherer::Gatherer(const Isa& isa, const Store& store)
    : kernel_(isa.gather), to_(store.to), element_(element_size(store.from)) {
  if (store.lookup != nullptr) lookup_.emplace(isa, store);
}

void Gatherer::prepare(const Part& part) {
  part_ = &part;
  unit_ = part.src.c == 1 && part.dst.c == 1 && !lookup_ ? element_ * part.channels : element_;
  target_step_ = lookup_ ? 1 : part.dst.x * element_;
  rows_.resize(part.y.count);
  for (int32_t y = 0; y < part.y.count; ++y) rows_[y] = part.y.axis.pick(part.y.begin + y);

  // Padding lies only at the two ends of a row.
  left_ = 0;
  offsets_.clear();
  offsets_.reserve(part.x.count);
  for (int32_t x = 0; x < part.x.count; ++x) {
    const int32_t column = part.x.axis.pick(part.x.begin + x);
    if (column >= 0) offsets_.push_back(column * part.src.x * element_);
    if (offsets_.empty()) ++left_;
  }

  const bool dense = target_step_ == unit_ && !offsets_.empty();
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

// Each shuffle takes as many outputs as lie within its reach. None loads outside the part of the
// row that is used or stores past its end, so the last few outputs are left to move().
void Gatherer::plan_shuffles() {
  const auto count = static_cast<int64_t>(offsets_.size());
  const int64_t last_load = std::max(offsets_.front(), offsets_.back()) + unit_ - kShuffleBytes;
  if (last_load < 0) return;
  const int64_t most = kShuffleBytes / unit_;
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
  clear(target, 0, left_);
  clear(target, left_ + count, part_->x.count);
  target += left_ * target_step_;
  if (one_copy_) {
    std::memcpy(target, source + offsets_[0], count * unit_);
    return;
  }
  if (shuffled_ > 0) kernel_.run(shuffles_.data(), shuffles_.size(), source, target);
  move(source, offsets_.data() + shuffled_, count - shuffled_, unit_,
       target + shuffled_ * target_step_, target_step_);
}

void Gatherer::run_with_lookup(const Tile& tile) {
  const View &src = part_->src, &dst = part_->dst;
  const int64_t width = part_->x.count;
  uint8_t* bytes = row_.reserve(width);
  char* row = reinterpret_cast<char*>(bytes);
  for (int64_t y = tile.row_begin; y < tile.row_end; ++y) {
    for (int64_t c = tile.channel_begin; c < tile.channel_end; ++c) {
      if (rows_[y] < 0) {
        clear(row, 0, width);
      } else {
        gather_row(static_cast<char*>(src.data) + tile.image * src.n + c * src.c + rows_[y] * src.y,
                   row);
      }
      lookup_->write(bytes, width, c, element(dst, to_, tile.image * dst.n + c * dst.c + y * dst.y),
                     dst.x);
    }
  }
}

void Gatherer::run(const Tile& tile) {
  if (lookup_) return run_with_lookup(tile);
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
