// Axis::total() for neighbouring outputs, again and again. Each takes as long as a window is wide.
#pragma once

#include <array>

#include "core/axis.h"

namespace tvr::cpu {

class Totals {
 public:
  explicit Totals(const Axis& axis = {}) : axis_(axis) {}

  const Axis& axis() const { return axis_; }

  double reciprocal(int32_t o) {
    Entry& entry = entries_[o % entries_.size()];
    if (entry.output != o) entry = {o, 1 / axis_.total(o)};
    return entry.reciprocal;
  }

 private:
  struct Entry {
    int32_t output = -1;
    double reciprocal = 0;
  };

  Axis axis_;
  std::array<Entry, 16> entries_;  // more than the outputs of a reduction that share an input
};

}  // namespace tvr::cpu
