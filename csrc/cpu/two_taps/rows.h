// The source rows of one output row.
#pragma once

#include <cstdint>

namespace tvr::cpu {

// A row of the source, and its horizontal sums. Those are aligned to a cache line, have room for
// whole groups of the table, and lie in any order that the kernel likes.
struct SourceRow {
  const uint8_t* pixels;
  uint16_t* sums;
  uint32_t weight;  // in the output row
};

// The sums of the first `fresh` of its rows are still to be made.
struct RowPair {
  SourceRow rows[2];
  int fresh;
  bool is_final;  // both are fresh, and their sums need not be stored
  int64_t ahead;  // from a row to one that will be read soon
};

}  // namespace tvr::cpu
