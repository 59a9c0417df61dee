// Where the gather takes each output from.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/gather/kernels.h"
#include "cpu/part.h"

namespace tvr::cpu {

struct RowTable {
  explicit RowTable(const Outputs& rows);

  size_t bytes() const { return sources.size() * sizeof(int32_t); }

  Outputs key;
  std::vector<int32_t> sources;  // of each output row, or -1 for one of zeros
};

// Sizes and offsets are in bytes.
struct ColumnTable {
  struct Key {
    Outputs columns;
    int64_t unit, source_step, target_step;
    bool may_shuffle;

    bool operator==(const Key&) const = default;
  };

  explicit ColumnTable(const Key& key);

  size_t bytes() const {
    return (offsets.size() + targets.size()) * sizeof(int64_t) + shuffles.size() * sizeof(Shuffle);
  }

  // Whether the whole row is one copy, with no padding.
  bool copies_all() const { return one_copy && std::ssize(offsets) == key.columns.count; }

  Key key;
  int64_t left = 0;              // the outputs of a row that are not padding start here...
  std::vector<int64_t> offsets;  // ...and come from these places in the source row
  std::vector<int64_t> targets;  // where they go, if there are gaps between them
  bool one_copy = false;         // they are contiguous on both sides
  std::vector<Shuffle> shuffles;
  int64_t shuffled = 0;  // how many of them the shuffles move

 private:
  void place_columns();
  void plan_shuffles();
};

}  // namespace tvr::cpu
