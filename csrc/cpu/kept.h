// Each thread keeps its last few small tables: for a small image they are a third of the work.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "cpu/part.h"

namespace tvr::cpu {

// Table(outputs, format...), which has `outputs` and bytes(). A format must follow from the type.
template <class Table, class... Format>
std::shared_ptr<const Table> kept_table(const Outputs& outputs, const Format&... format) {
  constexpr size_t kKeptTables = 8;
  constexpr size_t kMostKeptBytes = 128 << 10;  // for each

  thread_local std::array<std::shared_ptr<const Table>, kKeptTables> kept;  // latest first
  for (auto entry = kept.begin(); entry != kept.end() && *entry != nullptr; ++entry) {
    if ((*entry)->outputs != outputs) continue;
    std::rotate(kept.begin(), entry, entry + 1);
    return kept.front();
  }
  const auto table = std::make_shared<const Table>(outputs, format...);
  if (table->bytes() <= kMostKeptBytes) {
    std::shift_right(kept.begin(), kept.end(), 1);
    kept.front() = table;
  }
  return table;
}

}  // namespace tvr::cpu
