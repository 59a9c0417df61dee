// An axis written out in host memory.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/axis.h"

namespace tvr::cpu {

// Empty windows follow the last output up to a multiple of this, so kernels need no tail loop.
inline constexpr int kTablePadding = 8;

// No table with more taps has units, so that a sum of bytes times their multiples fits 31 bits.
inline constexpr int kMostWholeTaps = 256;

// Output o is the sum over k < windows[o].count of weights[o * axis.taps + k] times the input at
// windows[o].first + k. The weights beyond the count are zero.
template <class Real>
struct Table {
  Axis axis;
  std::vector<Window> windows;
  std::vector<Real> weights;
  // Empty, or for each output a number of which its weights are multiples, from 0 to 2^15 - 1
  // times.
  std::vector<Real> units{};
};

// Each thread keeps its last few small tables: for a small image they are a third of the work.
template <class Real>
std::shared_ptr<const Table<Real>> table_for(const Axis& axis);

}  // namespace tvr::cpu
