// A few neighbouring source values in registers, loaded from an address of any alignment.
#pragma once

#include "cuda/device.cuh"

namespace tvr::cuda {

// What the address is a multiple of.
enum class Alignment { kElement, kWord, kVector };

// The bytes of a word that lie in [begin, end), and zeros for the rest.
__device__ __forceinline__ uint32_t word_within(const char* word, const char* begin,
                                                const char* end) {
  uint32_t value = 0;
#pragma unroll 1
  for (const char* byte = word + 3; byte >= word; --byte) {
    value = value << 8 | (byte >= begin && byte < end ? static_cast<uint8_t>(__ldg(byte)) : 0);
  }
  return value;
}

template <class T, Alignment kAlignment>
struct Vector {
  static constexpr int kWords = kVectorValues * sizeof(T) / 4;

  // For kElement, the aligned words around the values are loaded: up to 3 bytes before them and 4
  // after. They are shifted into place only when used, so that nothing waits for the load.
  static constexpr bool kShifted = kAlignment == Alignment::kElement;
  uint32_t words[kWords + kShifted];
  uint32_t low_address;

  static __device__ __forceinline__ Vector load(const char* address) {
    Vector vector;
    vector.low_address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address));
    if constexpr (kAlignment == Alignment::kVector) {
      using Whole =
          std::conditional_t<kWords == 1, uint32_t, std::conditional_t<kWords == 2, uint2, uint4>>;
      const Whole whole = __ldg(reinterpret_cast<const Whole*>(address));
      memcpy(vector.words, &whole, sizeof whole);
    } else {
      const auto* first = reinterpret_cast<const uint32_t*>(first_word(address));
#pragma unroll
      for (int i = 0; i < kWords + kShifted; ++i) vector.words[i] = __ldg(first + i);
    }
    return vector;
  }

  // The same, but reads only what lies in [begin, end).
  static __device__ __forceinline__ Vector load_within(const char* address, const char* begin,
                                                       const char* end) {
    const char* first = first_word(address);
    if (first >= begin && first + sizeof(words) <= end) return load(address);
    Vector vector;
    vector.low_address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address));
#pragma unroll
    for (int i = 0; i < kWords + kShifted; ++i)
      vector.words[i] = word_within(first + 4 * i, begin, end);
    return vector;
  }

  // An unsigned integer's bits are read as a subnormal float; see Task::row_gain.
  __device__ __forceinline__ float value(int i) const {
    const int at = i * sizeof(T) / 4;
    uint32_t word = words[at];
    if constexpr (kShifted) word = __funnelshift_r(word, words[at + 1], low_address * 8);
    if constexpr (std::is_same_v<T, uint8_t>) {
      return bit_cast<float>(__byte_perm(word, 0, 0x4440 + i % 4));
    } else if constexpr (std::is_same_v<T, uint16_t>) {
      return bit_cast<float>(i % 2 ? word >> 16 : word & 0xffff);
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      return bit_cast<float>(i % 2 ? word & 0xffff0000 : word << 16);
    } else if constexpr (sizeof(T) == 2) {
      return widen<float>(bit_cast<T>(static_cast<uint16_t>(word >> (i % 2 * 16))));
    } else {
      return bit_cast<float>(word);
    }
  }

 private:
  static __device__ __forceinline__ const char* first_word(const char* address) {
    if (!kShifted) return address;
    return reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(address) & ~uintptr_t{3});
  }
};

}  // namespace tvr::cuda
