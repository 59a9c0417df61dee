// Fixed-point weights, written out as the kernels multiply them.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/part.h"

namespace tvr::cpu {

// A 32-bit word holds 1, 2 or 4 neighbouring inputs, or as many signed weights. Weights with more
// bits than their share of a word are split into limbs, low first, with a word for each:
//
//   weight = limb[0] + (limb[1] << 32 / taps_per_word) + ...
struct WordTable {
  struct Key {
    Outputs outputs;
    int taps_per_word;
    bool operator==(const Key&) const = default;
  };

  explicit WordTable(const Key& key);

  size_t bytes() const { return windows.size() * sizeof(Window) + weights.size() * 4; }
  const uint32_t* weights_of(int64_t output) const { return &weights[output * words * limbs]; }

  Key key;
  int bits;   // fractional ones, at least 1
  int limbs;  // enough for the largest weight, and for 16 bits
  int words;  // no window has more
  // In words of the input. None is empty, and the last repeats up to a multiple of 4.
  std::vector<Window> windows;
  std::vector<uint32_t> weights;  // by output, word and limb; zeros follow a window's own
};

}  // namespace tvr::cpu
