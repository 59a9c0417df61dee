// The two passes. Both are one weighted sum of 32-byte runs: the vertical pass takes its runs from
// rows as they lie, and the horizontal pass first turns a strip of rows into columns.
#pragma once

#include "cpu/pillow/weights.h"

namespace tvr::cpu::pillow {

constexpr int kRunBytes = 32;

// The pixels at one x in a strip of kRunBytes / pixel_bytes rows.
struct alignas(kRunBytes) Column {
  uint8_t bytes[kRunBytes];
};

struct Kernels {
  const char* name;

  // Makes one row from `rows`, which holds a pointer for each tap.
  void (*vertical)(const uint8_t* const* rows, std::span<const TapPair> window, uint8_t* out,
                   int bytes);

  // Resizes a strip. `columns` has room for in_width + weights.taps().
  void (*horizontal)(const uint8_t* const* in, int in_width, const Weights& weights,
                     uint8_t* const* out, Column* columns);
};

Kernels portable_kernels(int pixel_bytes);

#ifdef __x86_64__
// For rows of at least kRunBytes.
Kernels avx2_kernels(int pixel_bytes);
#endif

}  // namespace tvr::cpu::pillow
