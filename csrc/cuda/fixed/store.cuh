// The store step for a finished byte. Any conversion has been turned into a lookup by then.
#pragma once

#include "cuda/common/instructions.cuh"

namespace tvr::cuda {

// Calls write(finish), where finish(byte) is the element to store: the byte itself if `lookup` is
// null, or else its entry in the row that starts `row` elements in. Adding 256 to the byte
// gives its entry in the next row.
template <class Write>
__device__ __forceinline__ void with_byte_finisher(const void* lookup, tvr_dtype dtype, int64_t row,
                                                   Write write) {
  if (lookup == nullptr) return write([](uint32_t byte) { return static_cast<uint8_t>(byte); });
  visit_bits(dtype, [&]<class Bits>(Bits) {
    const Bits* entries = static_cast<const Bits*>(lookup) + row;
    write([entries](uint32_t byte) { return entries[byte]; });
  });
}

}  // namespace tvr::cuda
