#include "cpu/filter/table.h"

#include <algorithm>

#include "core/weights.h"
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

// For an output that may have weights of zero in its window.
template <class Real>
void note_zeros(Table<Real>& table, int64_t output) {
  const Real* weights = &table.weights[output * table.key.axis.taps];
  int32_t& count = table.windows[output].count;
  while (count > 0 && weights[count - 1] == 0) --count;
  for (int32_t k = 0; k < count; ++k) table.has_zeros |= weights[k] == 0;
}

// These take the axis by value, so that the compiler need not reload it after each store.
template <class Real>
[[gnu::flatten]] void fill_forward(const Axis axis, Table<Real>& table) {
  const int32_t parts = denominator(axis);
  const int32_t pitch = round_up(axis.taps, 2);
  if (parts > 0) {
    table.units.resize(table.windows.size());
    table.multiples.resize(table.windows.size() * pitch);
  }
  Real* weights = table.weights.data();
  const WeightRounder<Real> rounded(axis);
  std::vector<double> raw(axis.taps);
  for (int32_t i = 0; i < table.key.count; ++i, weights += axis.taps) {
    const int32_t o = table.key.begin + i;
    const Window window = table.windows[i] = axis.window(o);
    if (window.count == 0) continue;
    double sum = 0;
    for (int32_t k = 0; k < window.count; ++k) sum += raw[k] = axis.raw_weight(o, window.first + k);
    // The sum is the total unless the edge of the image has cut the window short.
    const bool whole = axis.antialias && window.first > 0 && window.end() < axis.source;
    const double reciprocal = axis.antialias ? 1 / (whole ? sum : axis.total(o)) : 1;
    Real least = 1;
    for (int32_t k = 0; k < window.count; ++k) {
      weights[k] = rounded(raw[k] * reciprocal);
      least = std::min(least, std::abs(weights[k]));
    }
    if (least == 0) note_zeros(table, i);
    if (parts == 0) continue;
    table.units[i] = reciprocal / parts;
    for (int32_t k = 0; k < window.count; ++k)
      table.multiples[i * pitch + k] = raw[k] * parts + 0.5;
  }
}

template <class Real>
void fill_means(const Axis axis, Table<Real>& table) {
  const auto mean = Mean<Real>::of(axis);
  table.top_up = mean.top_up();
  for (int32_t i = 0; i < table.key.count; ++i) {
    const int32_t o = table.key.begin + i;
    table.windows[i] = axis.window(o);
    std::fill_n(&table.weights[int64_t{i} * axis.taps], table.windows[i].count,
                mean.weight(axis.area_size(o)));
  }
}

// Goes through the forward outputs, which is quicker than searching for those of each input.
template <class Real>
[[gnu::flatten]] void fill_transposed(Axis axis, Table<Real>& table) {
  const auto [_, begin, count] = table.key;
  const int32_t first = axis.window(begin).first, taps = axis.taps;
  const WeightRounder<Real> rounded(axis);
  bool zeros = false;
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
      const Real weight = rounded(axis.raw_weight(o, j) * reciprocal);
      weights[int64_t{j - begin} * taps + window.count++] = weight;
      zeros |= weight == 0;
    }
  }
  for (int32_t i = 0; zeros && i < count; ++i) note_zeros(table, i);
}

// The usual filters have code of their own, in which the compiler knows what they are.
template <class Real>
[[gnu::flatten]] void fill(const Axis axis, Table<Real>& table) {
  const auto as = [&](tvr_interpolation filter) {
    Axis known = axis;
    known.sampler = Sampler::kFilter;
    known.interpolation = filter;
    known.closed = false;
    axis.transposed ? fill_transposed(known, table) : fill_forward(known, table);
  };
  if (axis.interpolation == TVR_LINEAR) return as(TVR_LINEAR);
  if (axis.interpolation == TVR_CUBIC) return as(TVR_CUBIC);
  axis.transposed ? fill_transposed(axis, table) : fill_forward(axis, table);
}

}  // namespace

template <class Real>
Table<Real>::Table(const Outputs& these)
    : key(these),
      windows(round_up(these.count, kMostLanes)),
      weights(windows.size() * these.axis.taps) {
  const Axis& axis = these.axis;
  if (is_mean(axis) && Mean<Real>::of(axis).is_exact()) {
    fill_means(axis, *this);
    return;
  }
  fill(axis, *this);
}

template struct Table<float>;
template struct Table<double>;

}  // namespace tvr::cpu
