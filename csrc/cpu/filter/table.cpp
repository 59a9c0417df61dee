#include "cpu/filter/table.h"

#include <algorithm>

#include "cpu/totals.h"

namespace tvr::cpu {
namespace {

// Between whole sizes a triangle's raw weights are fractions with this denominator. 0 if they are
// not, or if it is too large.
int32_t denominator(const Axis& axis) {
  if (axis.interpolation != TVR_LINEAR || axis.transposed || axis.taps > kMostWholeTaps) return 0;
  if (axis.shift != 0 || axis.scale != 1.0 * axis.box_size / axis.resized) return 0;
  const int32_t half = axis.antialias ? std::max(axis.box_size, axis.resized) : axis.resized;
  return half < 1 << 14 ? 2 * half : 0;
}

// Both take the axis by value, so that the compiler need not reload it after each store.
template <class Real>
[[gnu::flatten]] void fill_forward(const Axis axis, Table<Real>& table) {
  const int32_t parts = denominator(axis);
  const int32_t pitch = round_up(axis.taps, 2);
  if (parts > 0) {
    table.units.resize(table.windows.size());
    table.multiples.resize(table.windows.size() * pitch);
  }
  Real* weights = table.weights.data();
  std::vector<double> raw(axis.taps);
  for (int32_t i = 0; i < table.key.count; ++i, weights += axis.taps) {
    const int32_t o = table.key.begin + i;
    const Window window = table.windows[i] = axis.window(o);
    if (window.count == 0) continue;
    double sum = 0;
    for (int32_t k = 0; k < window.count; ++k) sum += raw[k] = axis.raw_weight(o, window.first + k);
    // The sum is the total unless the edge of the image has cut the window short.
    const bool whole = axis.antialias && window.first > 0 && window.end() < axis.source;
    const double reciprocal = 1 / (whole ? sum : axis.total(o));
    for (int32_t k = 0; k < window.count; ++k) weights[k] = raw[k] * reciprocal;
    if (parts == 0) continue;
    table.units[i] = reciprocal / parts;
    for (int32_t k = 0; k < window.count; ++k)
      table.multiples[i * pitch + k] = raw[k] * parts + 0.5;
  }
}

// Goes through the forward outputs, which is quicker than searching for those of each input.
template <class Real>
[[gnu::flatten]] void fill_transposed(Axis axis, Table<Real>& table) {
  const auto [_, begin, count] = table.key;
  const int32_t first = axis.window(begin).first, taps = axis.taps;
  axis.transposed = false;
  thread_local Totals totals;  // the parts of a long axis may all need the same few
  if (totals.axis() != axis) totals = Totals(axis);
  Window* windows = table.windows.data();
  Real* weights = table.weights.data();
  for (int32_t o = first; o < axis.outputs; ++o) {
    const Window reads = axis.window(o);
    if (reads.first >= begin + count) break;
    const double reciprocal = axis.antialias ? totals.reciprocal(o) : 1;
    const int32_t end = std::min(reads.end(), begin + count);
    for (int32_t j = std::max(reads.first, begin); j < end; ++j) {
      Window& window = windows[j - begin];
      if (window.count == 0) window.first = o;
      if (window.count == taps) continue;  // see Axis::transposed_window
      weights[int64_t{j - begin} * taps + window.count++] = axis.raw_weight(o, j) * reciprocal;
    }
  }
}

}  // namespace

template <class Real>
Table<Real>::Table(const Outputs& these)
    : key(these),
      windows(round_up(these.count, kMostLanes)),
      weights(windows.size() * these.axis.taps) {
  const auto fill = these.axis.transposed ? fill_transposed<Real> : fill_forward<Real>;
  fill(these.axis, *this);
}

template struct Table<float>;
template struct Table<double>;

}  // namespace tvr::cpu
