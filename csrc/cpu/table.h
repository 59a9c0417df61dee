// An axis written out in host memory.
#pragma once

#include <cstdint>
#include <vector>

#include "core/axis.h"

namespace tvr::cpu {

// Output o is the sum over k < windows[o].count of weights[o * taps + k] * input[first + k]. The
// weights beyond the count are zero.
template <class Real>
class Table {
 public:
  // Empty windows follow the last output up to a multiple of this, so kernels need no tail loop.
  static constexpr int kPadding = 8;

  std::vector<Window> windows;
  std::vector<Real> weights;

  // Costs nothing if the table already holds this axis.
  void assign(const Axis& axis) {
    if (axis == axis_) return;
    const int64_t size = round_up(int64_t{axis.out_size()}, kPadding);
    windows.assign(size, Window{});
    weights.assign(size * axis.taps, 0);
    axis.transposed ? fill_transposed(axis) : fill_forward(axis);
    axis_ = axis;
  }

 private:
  // The axis comes by value, so that the compiler need not reload it after each store.
  void fill_forward(const Axis axis) {
    scratch_.resize(axis.taps);
    for (int32_t o = 0; o < axis.outputs; ++o) {
      const Window window = windows[o] = axis.window(o);
      if (window.count == 0) continue;
      double sum = 0;
      for (int32_t k = 0; k < window.count; ++k) {
        sum += scratch_[k] = axis.raw_weight(o, window.first + k);
      }
      // The sum is the total unless the edge of the image has cut the window short.
      const bool whole = axis.antialias && window.first > 0 && window.end() < axis.source;
      const double reciprocal = 1 / (whole ? sum : axis.total(o));
      Real* row = &weights[int64_t{o} * axis.taps];
      for (int32_t k = 0; k < window.count; ++k) row[k] = scratch_[k] * reciprocal;
    }
  }

  void fill_transposed(const Axis axis) {
    scratch_.resize(axis.outputs);
    for (int32_t j = 0; j < axis.outputs; ++j) scratch_[j] = 1 / axis.total(j);
    for (int32_t o = 0; o < axis.source; ++o) {
      const Window window = windows[o] = axis.window(o);
      Real* row = &weights[int64_t{o} * axis.taps];
      for (int32_t j = window.first; j < window.end(); ++j) {
        row[j - window.first] = axis.raw_weight(o, j) * scratch_[j];
      }
    }
  }

  Axis axis_{};
  std::vector<double> scratch_;
};

}  // namespace tvr::cpu
