// What the gather asks of an instruction set.
#pragma once

// convert.h includes nothing else, so that the standard library keeps the baseline target.
#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>

#include "core/store.h"

namespace tvr::cpu {

// Loads 16 bytes of a source row, rearranges them, and stores 16 bytes in a target row. Those that
// are beyond its own units are overwritten by the next.
struct Shuffle {
  uint8_t order[16];
  int64_t from, to;
};

// Shuffles are fastest on this many rows.
inline constexpr int kRowsAtOnce = 4;

struct Row {
  const char* source;
  char* target;
};

// Converts `count` adjoining elements of one channel, and writes them `step` elements apart.
using ConvertRow = void(const Store& store, const void* elements, int64_t count, int32_t channel,
                        void* target, int64_t step);

struct GatherKernels {
  const char* name;
  // Null if the set has no fast byte shuffle.
  void (*shuffle)(std::span<const Shuffle> shuffles, std::span<const Row> rows);
  // memcpy for a row that ends before the processor has learnt to prefetch it. It asks for the
  // source `ahead` bytes on.
  void (*copy)(const char* source, char* target, int64_t bytes, int64_t ahead);
  // For a store to a floating type that has no lookup.
  ConvertRow* (*converter)(const Store& store);
};

}  // namespace tvr::cpu
