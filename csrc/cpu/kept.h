// Each thread keeps its last few small tables: for a small image they are a third of the work.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

namespace tvr::cpu {

// Points `table` to one that is made from `key`. A Table has a `key` and bytes().
template <class Table>
void fetch_table(std::shared_ptr<const Table>& table, const decltype(Table::key)& key) {
  constexpr size_t kKeptTables = 8;
  constexpr size_t kMostKeptBytes = 128 << 10;  // for each

  if (table != nullptr && table->key == key) return;
  thread_local std::array<std::shared_ptr<const Table>, kKeptTables> kept;  // latest first
  for (auto entry = kept.begin(); entry != kept.end() && *entry != nullptr; ++entry) {
    if ((*entry)->key != key) continue;
    table = *entry;
    std::rotate(kept.begin(), entry, entry + 1);
    return;
  }
  table = std::make_shared<const Table>(key);
  if (table->bytes() <= kMostKeptBytes) {
    std::shift_right(kept.begin(), kept.end(), 1);
    kept.front() = table;
  }
}

}  // namespace tvr::cpu
