// Reads a JPEG file's markers, up to its scan. The bytes are a stranger's, and nothing is trusted.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "tvresize.h"

namespace tvr::jpeg {

using Bytes = std::span<const uint8_t>;

// Thrown for a file that is not for us. It never leaves csrc/jpeg/.
struct Refusal {
  tvr_jpeg_verdict verdict;
};

inline void refuse_unless(bool condition, tvr_jpeg_verdict verdict = TVR_JPEG_IRREGULAR_HEADER) {
  if (!condition) throw Refusal{verdict};
}

// A code as the file states it: how many codes have each length from 1 to 16, and their symbols.
struct Code {
  Bytes counts, symbols;
};

struct Header {
  tvr_jpeg jpeg;  // as far as `restart_interval`
  bool is_rgb;    // or else YCbCr or grey
  // For each channel: 64 values of one or two bytes, and its index in `pairs`.
  std::array<Bytes, 3> quantisers;
  std::array<int32_t, 3> pair_of;
  // The distinct pairs of a DC and an AC code.
  std::array<std::array<Code, 2>, 3> pairs;
  Bytes scan;  // to the end of the file
};

// It points into `file`. Every length has been checked, but not yet the tables' values.
Header read_header(Bytes file);

}  // namespace tvr::jpeg
