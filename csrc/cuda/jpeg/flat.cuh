// A flat area repeats a few bits, in which a decoder that is out of step may stay so for ever. But
// where it will stand later can be worked out. These are only guesses, which walks then check.
#pragma once

#include "cuda/jpeg/walk.cuh"

namespace tvr::cuda::decoder {

// The bits from a piece's start to the first place where the pattern begins, or -1 unless the
// piece does nothing but repeat it.
__device__ __forceinline__ int32_t find_pattern(const Task& task, uint32_t piece) {
  const jpeg::FlatPattern& flat = task.tables->flat;
  const uint32_t begin = piece * task.piece_bits, end = begin + task.piece_bits;
  const uint32_t length = flat.length;
  if (length == 0 || end > task.stream_bits) return -1;
  for (Reader here(task.stream, begin), later(task.stream, begin + length); later.position() < end;
       here.skip(32), later.skip(32)) {
    if (here.window() != later.window()) return -1;
  }
  Reader high(task.stream, begin), low(task.stream, begin + 32);
  for (uint32_t offset = 0; offset < length; ++offset, high.skip(1), low.skip(1)) {
    if ((uint64_t{high.window()} << 32 | low.window()) == flat.bits) return offset;
  }
  return -1;
}

// The state `bits` further on in a flat area.
__device__ __forceinline__ uint16_t across_flat(const jpeg::Tables& tables, uint16_t entry,
                                                uint32_t bits) {
  const jpeg::FlatPattern& flat = tables.flat;
  const State state = State::from(entry);
  const uint32_t phase =
      (flat.starts[2 * state.block + (state.index != 0)] + bits - state.offset) % flat.length;
  uint32_t block = 0;
  while (flat.starts[2 * block] < phase) ++block;
  return State{flat.starts[2 * block] - phase, 0, block % tables.cycle}.packed();
}

}  // namespace tvr::cuda::decoder
