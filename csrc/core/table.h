// An axis written out in host memory.
#pragma once

#include <cstdint>
#include <vector>

#include "core/axis.h"

namespace tvr {

// Output o is the sum over k < taps of weights[o * taps + k] * input[first[o] + k]. Every index is
// inside the input: narrower windows are padded with zero weights.
template <class Real>
struct Table {
  int32_t taps;
  std::vector<int32_t> first;
  std::vector<Real> weights;

  const Real* weights_of(int32_t o) const { return weights.data() + int64_t{o} * taps; }
};

template <class Real>
Table<Real> make_table(const Axis& axis) {
  std::vector<double> reciprocals(axis.outputs);
  for (int32_t o = 0; o < axis.outputs; ++o) reciprocals[o] = 1 / axis.total(o);

  const int32_t size = axis.out_size();
  Table<Real> table{axis.taps, std::vector<int32_t>(size),
                    std::vector<Real>(int64_t{size} * axis.taps)};
  for (int32_t o = 0; o < size; ++o) {
    const Window window = axis.window(o);
    const int32_t first = table.first[o] = axis.padded_first(window);
    for (int32_t j = window.first; j < window.end(); ++j) {
      table.weights[int64_t{o} * axis.taps + (j - first)] =
          static_cast<Real>(axis.raw_weight(o, j) * reciprocals[axis.normaliser(o, j)]);
    }
  }
  return table;
}

}  // namespace tvr
