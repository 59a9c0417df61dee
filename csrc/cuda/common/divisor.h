// Division by a number that is known before the launch, as a multiplication and a shift.
#pragma once

#include <bit>
#include <cstdint>

#include "core/portability.h"

namespace tvr::cuda {

struct Divisor {
  int32_t value, shift;
  uint32_t multiplier;

  // `value` is in [1, 2^31).
  static Divisor of(int64_t value) {
    const auto shift = static_cast<int32_t>(std::bit_width(static_cast<uint64_t>(value - 1)));
    const uint64_t excess = (uint64_t{1} << shift) - value;
    return {static_cast<int32_t>(value), shift, static_cast<uint32_t>((excess << 32) / value + 1)};
  }

  // Splits the fastest-running digit off `index`, which is below 2^31, and returns it.
  TVR_HD int32_t split(uint32_t& index) const {
    const uint32_t whole = index;
    index = (static_cast<uint32_t>(uint64_t{whole} * multiplier >> 32) + whole) >> shift;
    return static_cast<int32_t>(whole - index * value);
  }

  // The same for any index.
  TVR_HD int32_t split(uint64_t& index) const {
    const uint64_t whole = index;
    uint32_t small = static_cast<uint32_t>(whole);
    split(small);
    index = whole >> 31 ? whole / value : small;
    return static_cast<int32_t>(whole - index * value);
  }
};

// The same in fewer instructions, for a value and an index below 2^15.
struct SmallDivisor {
  uint32_t value, multiplier;

  static SmallDivisor of(int64_t value) {
    return {static_cast<uint32_t>(value), ceil_div(1u << 31, static_cast<uint32_t>(value))};
  }

  TVR_HD int32_t split(uint32_t& index) const {
    const uint32_t whole = index;
#ifdef __CUDA_ARCH__
    index = __umulhi(2 * whole, multiplier);
#else
    index = static_cast<uint32_t>(uint64_t{whole} * multiplier >> 31);
#endif
    return static_cast<int32_t>(whole - index * value);
  }
};

}  // namespace tvr::cuda
