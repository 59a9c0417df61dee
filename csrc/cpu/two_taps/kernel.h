// What OpenCV's arithmetic asks of an instruction set.
#pragma once

#include <cstdint>

namespace tvr::cpu {

struct RowPair;
struct TapTable;

struct TwoTapsKernel {
  const char* name;
  // For a table that has groups, with ties rounded up. Null if the set has only plain loops.
  void (*blend)(const TapTable& table, const RowPair& pair, uint8_t* target);
};

}  // namespace tvr::cpu
