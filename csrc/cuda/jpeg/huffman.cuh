// Reading the stream's symbols. A *window* is its next 32 bits, from the highest down.
#pragma once

#include <cuda_runtime.h>

#include "cuda/jpeg/task.h"

namespace tvr::cuda::decoder {

// Reads one word ahead, so that no symbol waits for memory.
class Reader {
 public:
  __device__ Reader(const uint32_t* stream, uint32_t bit)
      : source_(stream + bit / 32 + 3),
        high_(swapped(__ldg(source_ - 3))),
        low_(swapped(__ldg(source_ - 2))),
        next_(__ldg(source_ - 1)),
        position_(bit) {}

  __device__ uint32_t position() const { return position_; }
  __device__ uint32_t window() const { return __funnelshift_l(low_, high_, position_); }

  // At most 32.
  __device__ void skip(uint32_t bits) {
    const uint32_t before = position_;
    position_ += bits;
    if ((before ^ position_) & 32) {
      high_ = low_;
      low_ = swapped(next_);
      next_ = __ldg(source_++);
    }
  }

 private:
  __device__ static uint32_t swapped(uint32_t word) { return __byte_perm(word, 0, 0x0123); }

  const uint32_t* source_;
  uint32_t high_, low_, next_, position_;
};

// A code with the value that follows it, in 16 bits. Zero stands for none.
struct Symbol {
  static constexpr uint32_t kEndOfBlock = 64;  // as an advance
  uint32_t packed;

  __device__ static Symbol of(uint32_t code_bits, uint32_t value_bits, uint32_t advance) {
    return {(code_bits + value_bits) | value_bits << 5 | advance << 9};
  }

  __device__ explicit operator bool() const { return packed != 0; }
  __device__ uint32_t bits() const { return packed & 31; }
  __device__ uint32_t value_bits() const { return packed >> 5 & 15; }
  __device__ uint32_t code_bits() const { return bits() - value_bits(); }
  // How many of the block's 64 values it stands for: zeros, and then its own.
  __device__ uint32_t advance() const { return packed >> 9; }

  // A value that starts with a zero is negative, and has its other bits inverted.
  __device__ int32_t value(uint32_t window) const {
    const uint32_t field = window << code_bits(), negative = ~field >> 31;
    return static_cast<int32_t>(__funnelshift_l(field, 0 - negative, value_bits()) + negative);
  }
};

// Codes are numbered in pairs, DC first.
__device__ __forceinline__ bool is_ac(uint32_t code) { return code % 2 != 0; }

// The DC code of a block of the MCU.
__device__ __forceinline__ uint32_t dc_code(uint32_t pair_order, uint32_t block) {
  return 2 * (pair_order >> 2 * block & 3);
}

__device__ __forceinline__ Symbol search(const jpeg::Tables& tables, uint32_t code,
                                         uint32_t window) {
  constexpr uint32_t kMostDcBits = 11, kSixteenZeros = 0xf0;
  const jpeg::HuffmanTable& table = tables.codes[code];
  const uint32_t top = window >> 16;
  uint32_t shorter = 0;
#pragma unroll
  for (uint32_t step = 8; step > 0; step /= 2) {
    if (__ldg(&table.limits[shorter + step - 1]) <= top) shorter += step;
  }
  if (__ldg(&table.limits[shorter]) <= top) return {};
  const uint32_t index = (top >> (15 - shorter)) + __ldg(&table.offsets[shorter]);
  const uint32_t symbol = __ldg(&table.symbols[index % 256]), value_bits = symbol & 15;
  if (!is_ac(code)) return symbol <= kMostDcBits ? Symbol::of(shorter + 1, symbol, 1) : Symbol{};
  const bool ends = value_bits == 0 && symbol != kSixteenZeros;
  return Symbol::of(shorter + 1, value_bits, ends ? Symbol::kEndOfBlock : symbol / 16 + 1);
}

// A table has a slot for each window of 10 bits, but those that start with seven ones have one for
// each of 16 bits instead. That is where the long codes are, so nearly all codes have a slot.
inline constexpr int32_t kShortBits = 10, kShortSlots = 1016, kUsedSlots = kShortSlots + 512;
static_assert(kUsedSlots <= kSlots);

__device__ __forceinline__ int32_t slot_of(uint32_t window) {
  return max(static_cast<int32_t>(window >> (32 - kShortBits)),
             static_cast<int32_t>(window >> 16) - (0x10000 - kUsedSlots));
}

// `slots` are those of `code`.
__device__ __forceinline__ Symbol look_up(const uint16_t* slots, const jpeg::Tables& tables,
                                          uint32_t code, uint32_t window) {
  const Symbol symbol{slots[slot_of(window)]};
  if (symbol) [[likely]]
    return symbol;
  return search(tables, code, window);
}

// For passing over symbols whose values are not needed: the next one, or a leap over all whose
// codes the slot shows. Each half has the bits in its low byte and the advance in its high one.
struct Leap {
  // The advance of an end of block within a leap. It needs room for one value, and leaves none.
  static constexpr uint32_t kEndOfBlock = 128 + 1;
  uint32_t packed;

  __device__ static Leap of(Symbol first, uint32_t bits, uint32_t advance) {
    return {first.bits() | first.advance() << 8 | bits << 16 | advance << 24};
  }
  __device__ static Leap of(Symbol only) { return of(only, only.bits(), only.advance()); }

  // The whole leap if it stays in a block of which `index` values have been read.
  __device__ uint32_t step(uint32_t index) const {
    return (packed >> 24 & 127) <= 64 - index ? packed >> 16 : packed & 0xffff;
  }
};

}  // namespace tvr::cuda::decoder
