// The integer kernels, written once for all instruction sets. Each set includes this file where its
// compiler target is in force, and supplies a class `Simd` with:
//
//   Vec, kLanes                  a vector of kLanes uint32_t, with operators
//   kTaps                        inputs in a word
//   kOrder                       byte i of a quad's word holds its input kOrder[i]...
//   part(quads, p)               ...and this makes the p-th word of kTaps inputs from them
//   in_register(v)               keeps the compiler from loading v again for each use
//   multiply_add(sum, v, w)      adds each word's inputs times its signed weights
//   shift_down(v, bits)          as signed numbers; all lanes of `bits` are equal
//   narrow(a, b), to_bytes(a, b) in each block, from 32 bits to 16, and from 16 to unsigned 8:
//   first
//                                those of a, then those of b. Both saturate
//   shuffle_bytes(v, order)      within blocks; an index of 128 or more gives zero
//   permute_words(v, order)      across the vector
//   transpose_words(v)           four vectors, as a 4x4 matrix in each block
//   transpose_blocks(v)          kLanes / 4 vectors, as a matrix of blocks
//   load_blocks(starts, at)      block b from starts[4 * b] + at
//   repeat_block(bytes)
//   kHasMasks                    if so, load_first(from, bytes) and store_first(v, to, bytes)
//
// Every function here is a template of Simd, so the linker cannot mix code for different targets.
#pragma once

#include "cpu/fixed/arrange.h"
#include "cpu/fixed/sums.h"

namespace tvr::cpu {

template <class Simd>
FixedKernels fixed_kernels_of(const char* name) {
  static_assert(kMostLanes % Simd::kLanes == 0);
  return {name,
          Simd::kLanes,
          Simd::kTaps,
          Arrange<Simd>::turn,
          Sums<Simd>::across,
          Arrange<Simd>::stack,
          Sums<Simd>::down};
}

}  // namespace tvr::cpu
