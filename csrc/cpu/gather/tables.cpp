#include "cpu/gather/tables.h"

#include <algorithm>

namespace tvr::cpu {
namespace {

constexpr int64_t kShuffleBytes = sizeof Shuffle{}.order;

// The input that output `i` takes, or -1 if it is zero.
[[gnu::always_inline]] inline int32_t source_of(const Outputs& outputs, int32_t i) {
  if (outputs.axis.picks()) return outputs.axis.pick(outputs.begin + i);
  const Window window = outputs.window(i);
  return window.count > 0 ? window.first : -1;
}

}  // namespace

RowTable::RowTable(const Outputs& rows) : key(rows), sources(rows.count) {
  for (int32_t y = 0; y < rows.count; ++y) sources[y] = source_of(rows, y);
}

ColumnTable::ColumnTable(const Key& these) : key(these) {
  place_columns();
  const bool dense = key.target_step == key.unit && !offsets.empty() && targets.empty();
  const auto apart = [&](int64_t a, int64_t b) { return b - a != key.unit; };
  one_copy = dense && std::ranges::adjacent_find(offsets, apart) == offsets.end();
  if (dense && !one_copy && 2 * key.unit <= kShuffleBytes && key.may_shuffle) plan_shuffles();
}

// Padding lies only at the two ends of a row. A gradient can have zeros anywhere.
[[gnu::flatten]] void ColumnTable::place_columns() {
  const auto [columns, unit, source_step, target_step, may_shuffle] = key;
  offsets.resize(columns.count);
  targets.resize(columns.axis.picks() ? 0 : columns.count);
  int64_t count = 0, padding = 0;
  for (int32_t x = 0; x < columns.count; ++x) {
    const int32_t column = source_of(columns, x);
    if (column < 0) {
      padding += count == 0;
      continue;
    }
    if (!columns.axis.picks()) targets[count] = x * target_step;
    offsets[count++] = column * source_step;
  }
  offsets.resize(count);
  left = padding;
}

// Each shuffle takes as many outputs as lie within its reach. None loads outside the part of the
// row that is used or stores past its end, so the last few outputs are left to be moved singly.
void ColumnTable::plan_shuffles() {
  const int64_t unit = key.unit, count = std::ssize(offsets);
  const int64_t last_load = std::max(offsets.front(), offsets.back()) + unit - kShuffleBytes;
  if (last_load < 0) return;
  const int64_t most = kShuffleBytes / unit;
  shuffles.reserve(count / most + 1);
  int64_t x = 0;
  while ((count - x) * unit >= kShuffleBytes) {
    int64_t taken = 1;
    while (taken < most && std::abs(offsets[x + taken] - offsets[x]) + unit <= kShuffleBytes) {
      ++taken;
    }
    Shuffle shuffle{
        {}, std::min({offsets[x], offsets[x + taken - 1], last_load}), (left + x) * unit};
    for (uint8_t* byte = shuffle.order; taken > 0; --taken, ++x) {
      for (int64_t i = 0; i < unit; ++i) *byte++ = offsets[x] - shuffle.from + i;
    }
    shuffles.push_back(shuffle);
  }
  shuffled = x;
}

}  // namespace tvr::cpu
