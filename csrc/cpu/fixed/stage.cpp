#include "cpu/fixed/stage.h"

#include "core/probe.h"
#include "cpu/kept.h"

namespace tvr::cpu {
namespace {

// Rows are cut into strips, so that the ring stays in the second-level cache...
constexpr int64_t kRingBytes = 256 << 10;
// ...and strips into pieces, so that words of pixels stay in the first.
constexpr int64_t kTurnedBytes = 16 << 10;
// A piece is widened until the pixels that it shares with the next are this small a part of it.
constexpr int64_t kOverlapShare = 8;
constexpr int64_t kMostPiecePixels = 1 << 15;

constexpr uint8_t kZeroByte = 0x80;

// Whether a Packing describes the rows of a view.
bool is_packed(const View& view) { return view.x == 1 || (view.c == 1 && view.x <= 4); }

Packing packing_of(int step, int lanes, bool for_writing) {
  Packing packing{step, {}, {}};
  if (for_writing) std::ranges::fill(packing.bytes, kZeroByte);
  const auto pair = [=](auto* order, int sorted, int in_row) {
    order[for_writing ? in_row : sorted] = for_writing ? sorted : in_row;
  };
  const int blocks = lanes / 4;
  for (int k = 0; k < (step == 1 ? 4 : step); ++k) {
    for (int i = 0; i < 4; ++i)
      pair(packing.bytes, 4 * k + i, step == 1 ? 4 * k + i : i * step + k);
    for (int b = 0; b < blocks; ++b) {
      pair(packing.words, 4 * b + k, step == 1 ? k * blocks + b : b * step + k);
    }
  }
  return packing;
}

// The bytes from the first of `pixels` to the end of the last.
int64_t row_bytes(int64_t pixels, int step, int channels) {
  return step == 1 ? pixels : (pixels - 1) * step + channels;
}

// The size of the fewest equal cuts of `total` that have about `most` at most.
int64_t even_cut(int64_t total, double most, int64_t multiple) {
  const auto limit = static_cast<int64_t>(std::clamp<double>(most, multiple, INT32_MAX));
  return round_up(ceil_div(total, ceil_div(total, limit / multiple * multiple)), multiple);
}

}  // namespace

Stage::Stage(const Isa& isa, const Store& store) : isa_(isa), store_(store), kernels_(isa.fixed) {
  probe::note(kernels_.name);
}

void Stage::prepare(const Part& part) {
  part_ = part;
  const Axis& x = part.x.axis;
  stacks_ = x.sampler == Sampler::kCopy && !x.flip && x.pick(part.x.begin) >= 0 &&
            x.pick(part.x.begin + part.x.count - 1) >= 0;
  fetch_table(rows_, {part.y, kernels_.taps_per_word});
  if (!stacks_) fetch_table(columns_, {part.x, kernels_.taps_per_word});
  choose_layouts();
  size_buffers();
}

void Stage::choose_layouts() {
  const View &src = part_.src, &dst = part_.dst;
  reads_in_place_ =
      is_packed(src) && row_bytes(part_.x.axis.source, src.x, part_.channels) >= kBlockBytes;
  writes_in_place_ = !store_.converts() && is_packed(dst) &&
                     (dst.x == 1 || dst.x == part_.channels || part_.owns_gaps);
  in_ = packing_of(reads_in_place_ ? src.x : 1, kernels_.lanes, false);
  out_ = packing_of(writes_in_place_ ? dst.x : 1, kernels_.lanes, true);
  if (!writes_in_place_ && !lookup_) lookup_.emplace(isa_, store_);
}

void Stage::size_buffers() {
  const int64_t lanes = kernels_.lanes, taps = kernels_.taps_per_word, width = part_.x.count;
  const int64_t channels = std::min(part_.channels, kMostFixedChannels);
  band_words_ = (stacks_ ? 4 : lanes) / taps;
  slot_count_ = rows_->words + band_words_ - 1;
  strip_ = even_cut(width, 1.0 * kRingBytes / (slot_count_ * channels * 4), 4 * lanes);
  plane_vectors_ = strip_ / lanes;
  slot_vectors_ = plane_vectors_ * channels | 1;  // odd, so that slots fall on all sets of a cache
  uint32_t* ring = ring_.reserve(slot_count_ * slot_vectors_ * lanes);
  slots_.resize(2 * slot_count_);
  for (int64_t i = 0; i < slot_count_; ++i) {
    slots_[i] = slots_[slot_count_ + i] = ring + i * slot_vectors_ * lanes;
  }
  if (!writes_in_place_) plane_out_.reserve(strip_);
  if (stacks_) return;

  const Axis& x = part_.x.axis;
  const double fitting = 1.0 * kTurnedBytes * taps / (lanes * channels * 4);
  const double pixels = std::max<double>(fitting, kOverlapShare * x.taps);
  piece_ = even_cut(std::min(strip_, width),
                    std::min<double>(pixels, kMostPiecePixels) / x.stride(), lanes);
}

// The pixels that some outputs read, from the start of a quad.
Window Stage::reads_of(Window outputs) const {
  const int64_t a = columns_->windows[outputs.first].first;
  const int64_t b = columns_->windows[outputs.end() - 1].first;
  const int64_t first = std::min(a, b) * kernels_.taps_per_word / 4 * 4;
  const int64_t end = (std::max(a, b) + columns_->words) * kernels_.taps_per_word;
  return {static_cast<int32_t>(first),
          static_cast<int32_t>(std::min<int64_t>(end, part_.x.axis.source) - first)};
}

void Stage::run(const Patch& patch) {
  for (int64_t x = 0; x < part_.x.count; x += strip_) {
    run_strip(patch,
              {static_cast<int32_t>(x), static_cast<int32_t>(std::min(strip_, part_.x.count - x))});
  }
}

void Stage::run_strip(const Patch& patch, Window strip) {
  const WordTable& table = *rows_;
  const auto slots_from = [&](uint32_t word) {
    return &slots_[word % static_cast<uint32_t>(slot_count_)];
  };
  Slots slots{{}, 1, plane_vectors_};
  if (out_.step > 1) slots = {{}, patch.channels, 1};

  int64_t filled = 0;  // the ring holds the words before this one
  for (int32_t i = 0; i < patch.rows.count; ++i) {
    const int32_t row = part_.y.axis.flip ? patch.rows.count - 1 - i : i;
    const Window window = table.windows[patch.rows.first + row];
    for (filled = std::max<int64_t>(filled, window.first); filled < window.end();
         filled += band_words_) {
      std::copy_n(slots_from(filled), band_words_, slots.slots);
      fill_slots(patch, strip, filled, slots);
    }
    write_row(patch, strip, row,
              {slots_from(window.first), table.weights_of(patch.rows.first + row), window.count,
               table.limbs, table.bits});
  }
}

// Past the image's end the last row repeats, and meets weights of zero.
Rows Stage::rows_at(const Patch& patch, int64_t first, int count, Window pixels) {
  const View& src = part_.src;
  const int64_t last = part_.y.axis.source - 1;
  const int64_t bytes = row_bytes(part_.x.axis.source - pixels.first, in_.step, patch.channels);
  Rows rows{{}, pixels.count, bytes, src.c, count * src.y, patch.channels, &in_};
  for (int i = 0; i < count; ++i) {
    rows.starts[i] = patch.source + std::min(first + i, last) * src.y + pixels.first * src.x;
  }
  if (reads_in_place_) return rows;

  rows.bytes = rows.plane = round_up(int64_t{pixels.count}, kCacheLine);
  rows.ahead = 0;
  uint8_t* planes = planes_in_.reserve(count * patch.channels * rows.plane);
  for (int64_t i = 0, step = src.x; i < count; ++i) {
    const uint8_t* row = std::exchange(rows.starts[i], planes);
    for (int c = 0; c < patch.channels; ++c, planes += rows.plane) {
      const uint8_t* from = row + c * src.c;
      for (int64_t x = 0; x < pixels.count; ++x) planes[x] = from[x * step];
    }
  }
  return rows;
}

void Stage::fill_slots(const Patch& patch, Window strip, int64_t first_word, const Slots& slots) {
  const int lanes = kernels_.lanes, taps = kernels_.taps_per_word;
  const int64_t row = first_word * taps;
  if (stacks_) {
    const Window pixels{part_.x.axis.pick(part_.x.begin + strip.first), strip.count};
    return kernels_.stack(rows_at(patch, row, 4, pixels), slots);
  }
  Slots to = slots;
  for (int64_t x = strip.first; x < strip.end(); x += piece_) {
    const Window outputs{static_cast<int32_t>(x),
                         static_cast<int32_t>(std::min(piece_, strip.end() - x))};
    const Window reads = reads_of(outputs);
    const int64_t words = (reads.count + kBlockBytes) / taps + columns_->words;
    uint32_t* turned = turned_.reserve(words * patch.channels * lanes);
    kernels_.turn(rows_at(patch, row, lanes, reads), turned);
    for (int w = 0; w < band_words_; ++w)
      to.slots[w] = slots.slots[w] + (x - strip.first) * to.stretch;
    kernels_.across(turned, reads.first / taps, patch.channels, *columns_, outputs, to);
  }
}

void Stage::write_row(const Patch& patch, Window strip, int64_t row, const RowWindow& window) {
  const View dst{patch.target, 0, part_.dst.c, part_.dst.y, part_.dst.x};
  const int64_t start = row * dst.y + strip.first * dst.x;
  uint8_t* const bytes = static_cast<uint8_t*>(patch.target);
  if (out_.step > 1) {
    return kernels_.down(window, 0, patch.channels, out_, bytes + start,
                         row_bytes(strip.count, out_.step, patch.channels));
  }
  for (int c = 0; c < patch.channels; ++c) {
    uint8_t* plane = writes_in_place_ ? bytes + start + c * dst.c : plane_out_.data();
    kernels_.down(window, c * plane_vectors_, 4, out_, plane, strip.count);
    if (writes_in_place_) continue;
    lookup_->write(plane, strip.count, patch.channel + c,
                   element(dst, store_.to, start + c * dst.c), dst.x);
  }
}

}  // namespace tvr::cpu
