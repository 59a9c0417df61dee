#include "cpu/table.h"

#include <algorithm>
#include <array>

namespace tvr::cpu {
namespace {

constexpr size_t kKeptTables = 8;
constexpr size_t kMostKeptBytes = 128 << 10;  // for each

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
  if (parts > 0) table.units.resize(table.windows.size());
  Real* weights = table.weights.data();
  std::vector<double> raw(axis.taps);
  for (int32_t o = 0; o < axis.outputs; ++o, weights += axis.taps) {
    const Window window = table.windows[o] = axis.window(o);
    if (window.count == 0) continue;
    double sum = 0;
    for (int32_t k = 0; k < window.count; ++k) sum += raw[k] = axis.raw_weight(o, window.first + k);
    // The sum is the total unless the edge of the image has cut the window short.
    const bool whole = axis.antialias && window.first > 0 && window.end() < axis.source;
    const double reciprocal = 1 / (whole ? sum : axis.total(o));
    for (int32_t k = 0; k < window.count; ++k) weights[k] = raw[k] * reciprocal;
    if (parts > 0) table.units[o] = reciprocal / parts;
  }
}

template <class Real>
void fill_transposed(const Axis axis, Table<Real>& table) {
  Real* weights = table.weights.data();
  std::vector<double> reciprocals(axis.outputs);
  for (int32_t j = 0; j < axis.outputs; ++j) reciprocals[j] = 1 / axis.total(j);
  for (int32_t o = 0; o < axis.source; ++o, weights += axis.taps) {
    const Window window = table.windows[o] = axis.window(o);
    for (int32_t j = window.first; j < window.end(); ++j) {
      weights[j - window.first] = axis.raw_weight(o, j) * reciprocals[j];
    }
  }
}

}  // namespace

template <class Real>
std::shared_ptr<const Table<Real>> table_for(const Axis& axis) {
  thread_local std::array<std::shared_ptr<const Table<Real>>, kKeptTables> kept;  // latest first
  for (auto entry = kept.begin(); entry != kept.end() && *entry != nullptr; ++entry) {
    if ((*entry)->axis != axis) continue;
    std::rotate(kept.begin(), entry, entry + 1);
    return kept.front();
  }

  const size_t size = round_up(int64_t{axis.out_size()}, kTablePadding);
  const auto table = std::make_shared<Table<Real>>(
      Table<Real>{axis, std::vector<Window>(size), std::vector<Real>(size * axis.taps)});
  const auto fill = axis.transposed ? fill_transposed<Real> : fill_forward<Real>;
  fill(axis, *table);
  if (size * (sizeof(Window) + (axis.taps + size_t{1}) * sizeof(Real)) <= kMostKeptBytes) {
    std::shift_right(kept.begin(), kept.end(), 1);
    kept.front() = table;
  }
  return table;
}

template std::shared_ptr<const Table<float>> table_for(const Axis&);
template std::shared_ptr<const Table<double>> table_for(const Axis&);

}  // namespace tvr::cpu
