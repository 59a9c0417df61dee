// What the gather asks of an instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tvr::cpu {

// Loads 16 bytes of a source row, rearranges them, and stores 16 bytes in a target row. Those that
// are beyond its own units are overwritten by the next.
struct Shuffle {
  uint8_t order[16];
  int64_t from, to;
};

struct ShuffleKernel {
  const char* name;
  // Null if the set has no fast byte shuffle.
  void (*run)(const Shuffle* shuffles, size_t count, const char* source, char* target);
};

}  // namespace tvr::cpu
