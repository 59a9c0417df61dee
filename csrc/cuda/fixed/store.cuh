// The store step for a finished byte. Any conversion has been turned into a lookup by then.
#pragma once

#include "cuda/common/instructions.cuh"

namespace tvr::cuda {

// Calls write(finish), where finish(byte) is the element to store in `channel`.
template <bool kMayConvert, class Write>
__device__ __forceinline__ void with_byte_finisher(const Store& store, int32_t channel,
                                                   Write write) {
  if (!kMayConvert || store.lookup == nullptr) return write([](uint8_t byte) { return byte; });
  visit_bits(store.to, [&]<class Bits>(Bits) {
    const Bits* row =
        static_cast<const Bits*>(store.lookup) + int64_t{channel} * store.lookup_pitch;
    write([row](uint8_t byte) { return __ldg(row + byte); });
  });
}

}  // namespace tvr::cuda
