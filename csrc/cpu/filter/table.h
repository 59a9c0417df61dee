// Floating-point weights, written out in memory.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/part.h"

namespace tvr::cpu {

// No table with more taps has units, so that a sum of bytes times their multiples fits 31 bits.
inline constexpr int kMostWholeTaps = 256;

// Output o is the sum over k < windows[o].count of weights[o * key.axis.taps + k] times the input
// at windows[o].first + k. The weights beyond the count are zero. Empty windows follow the last
// output up to a multiple of kMostLanes, so kernels need no tail loop. The last weight of a window
// is not zero.
template <class Real>
struct Table {
  explicit Table(const Outputs& outputs);

  size_t bytes() const {
    return windows.size() * sizeof(Window) + (weights.size() + units.size()) * sizeof(Real) +
           multiples.size() * sizeof(int16_t);
  }

  Outputs key;
  std::vector<Window> windows;
  std::vector<Real> weights;
  bool has_zeros = false;  // among the weights in its windows
  Real top_up = 0;         // see Mean
  // Both empty, or for each output a number of which its weights are whole multiples, and those.
  // Each output has an even count of them.
  std::vector<Real> units;
  std::vector<int16_t> multiples;
};

}  // namespace tvr::cpu
