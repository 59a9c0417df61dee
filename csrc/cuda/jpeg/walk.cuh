// Passes over the symbols of one piece of the stream, to see where its blocks end.
#pragma once

#include "cuda/jpeg/huffman.cuh"

namespace tvr::cuda::decoder {

// All that a decoder has to know on entering a piece.
struct State {
  uint32_t offset;  // bits from the piece's start to the first symbol
  uint32_t index;   // values of the block that have been read
  uint32_t block;   // in the cycle of codes

  __device__ static State from(uint32_t packed) {
    return {packed & 63, packed >> 6 & 63, packed >> 12};
  }
  __device__ uint16_t packed() const { return offset | index << 6 | block << 12; }
};

class Walker {
 public:
  // `leaps` are the task's, in shared memory.
  __device__ Walker(const Task& task, const uint32_t* leaps)
      : task_(task),
        leaps_(leaps),
        pair_order_(__ldg(&task.tables->pair_order)),
        cycle_(__ldg(&task.tables->cycle)) {}

  // Returns the state in which the next piece is entered. From a wrong `entry` it reads nonsense,
  // but safely. `witness` is told what it meets.
  template <class Witness>
  __device__ uint16_t walk(uint32_t piece, uint16_t entry, Witness& witness) const {
    const uint32_t begin = piece * task_.piece_bits;
    const uint32_t end = min(begin + task_.piece_bits, task_.stream_bits);
    State state = State::from(entry);
    uint32_t position = begin + state.offset;
    for (int32_t segment = segment_at(position); position < end; ++segment) {
      const uint32_t segment_end = __ldg(task_.segment_ends + segment);
      position = walk_to(min(end, segment_end), position, segment_end, state, witness);
      if (position < segment_end) break;
      // The bits that fill a segment's last byte look like the start of a symbol. Forget that.
      position = segment_end;
      state = {};
      witness.segment_ends(segment);
    }
    state.offset = position - end;
    return state.packed();
  }

 private:
  __device__ int32_t segment_at(uint32_t position) const {
    int32_t low = 0;
    for (int32_t high = task_.frame.segments() - 1; low < high;) {
      const int32_t middle = (low + high) / 2;
      if (__ldg(task_.segment_ends + middle) > position) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  // Written with selects, because in a warp some lane would take each branch.
  template <class Witness>
  __device__ uint32_t walk_to(uint32_t stop, uint32_t position, uint32_t segment_end, State& state,
                              Witness& witness) const {
    Reader reader(task_.stream, position);
    uint32_t code = dc_code(pair_order_, state.block) + (state.index != 0);
    while (reader.position() < stop) {
      // Each step waits for the one before. These need not.
      const uint32_t next_block = state.block + 1 == cycle_ ? 0 : state.block + 1;
      const uint32_t next_code = dc_code(pair_order_, next_block);
      Leap leap{leaps_[code * kSlots + slot_of(reader.window())]};
      if (leap.packed == 0) [[unlikely]] {
        Symbol symbol = search(*task_.tables, code, reader.window());
        if (!symbol) {
          symbol = Symbol::of(16, 0, Symbol::kEndOfBlock);
          if (reader.position() + symbol.bits() <= segment_end) witness.no_such_code();
        }
        leap = Leap::of(symbol);
      }
      const uint32_t step = leap.step(state.index);
      reader.skip(step & 255);
      state.index += step >> 8;
      const bool ends = state.index >= 64;
      if (ends && reader.position() <= segment_end) witness.block_ends(reader.position());
      code = ends ? next_code : code | 1;
      state.block = ends ? next_block : state.block;
      state.index = ends ? 0 : state.index;
    }
    return reader.position();
  }

  const Task& task_;
  const uint32_t* leaps_;
  uint32_t pair_order_, cycle_;
};

}  // namespace tvr::cuda::decoder
