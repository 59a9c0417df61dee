// Pillow's windows and fixed-point weights for one axis. core/axis.h gives the same filters, but
// equal bytes need Pillow's own roundings.
#pragma once

#include <cstddef>
#include <vector>

#include "cpu/pillow/resize.h"

namespace tvr::cpu::pillow {

constexpr int kFractionBits = 22;
constexpr int kHalf = 1 << (kFractionBits - 1);
constexpr int kLowBits = 11;

// The weights of two neighbouring taps, each split as (high << kLowBits) + low, so that 16-bit
// multiplications give the exact sum.
struct TapPair {
  int16_t high[2];
  int16_t low[2];
};

class Weights {
 public:
  Weights(int in_size, int out_size, Filter filter);

  int size() const { return static_cast<int>(first_.size()); }

  // Every window has this even length. Zero weights fill it, and may lie past the source's end.
  int taps() const { return 2 * pairs_; }

  // Where the window of output i starts in the source. It never decreases with i.
  int first(int i) const { return first_[i]; }

  std::span<const TapPair> window(int i) const {
    return {weights_.data() + static_cast<size_t>(i) * pairs_, static_cast<size_t>(pairs_)};
  }

 private:
  int pairs_ = 0;
  std::vector<int> first_;
  std::vector<TapPair> weights_;
};

}  // namespace tvr::cpu::pillow
