// The steps that make words from rows of bytes. passes.h describes Simd.
#pragma once

#include "cpu/fixed/row_access.h"

namespace tvr::cpu {

template <class Simd>
class Arrange {
  using Vec = typename Simd::Vec;
  static constexpr int kLanes = Simd::kLanes, kBlocks = kLanes / 4, kParts = 4 / Simd::kTaps;

 public:
  static void turn(const Rows& rows, uint32_t* columns) {
    Vec* out = reinterpret_cast<Vec*>(columns);
    const int64_t channels = rows.channels, quad = kParts * channels;
    if (rows.packing->step == 1) {
      for (int c = 0; c < channels; ++c)
        turn_runs<4>(rows, c * rows.plane, out + c, quad, 4 * quad);
    } else {
      constexpr decltype(&turn_runs<1>) by_runs[] = {turn_runs<1>, turn_runs<2>, turn_runs<3>,
                                                     turn_runs<4>};
      by_runs[channels - 1](rows, 0, out, 1, quad);
    }
  }

  static void stack(const Rows& rows, const Slots& to) {
    if (rows.packing->step == 1) {
      for (int c = 0; c < rows.channels; ++c) {
        stack_runs(rows, c * rows.plane, 4, to, c * to.channel, to.stretch, 4 * to.stretch);
      }
    } else {
      stack_runs(rows, 0, rows.channels, to, 0, to.channel, to.stretch);
    }
  }

 private:
  // A byte order for each block that takes byte from(word, i) as byte i of each word.
  template <class From>
  static Vec order_of(From from) {
    uint8_t order[kBlockBytes];
    for (int i = 0; i < kBlockBytes; ++i) order[i] = from(i / 4, Simd::kOrder[i % 4]);
    return Simd::repeat_block(order);
  }

  // The bytes of a row that one block of sorted words takes.
  static int64_t block_bytes(const Packing& packing) {
    return packing.step == 1 ? kBlockBytes : 4 * packing.step;
  }

  // Each step loads a block from every row, sorts it, and transposes the words:
  //
  //   v[0]   row 0: R G B . | row 4: R G B . | ...           R of rows 0 1 2 3 | 4 5 6 7 | ...
  //   v[1]   row 1: R G B . | row 5: R G B . | ...     ->    G of rows 0 1 2 3 | 4 5 6 7 | ...
  //   ...                                                    ...
  template <int kRuns>
  static void turn_runs(const Rows& rows, int64_t plane, Vec* out, int64_t run, int64_t stride) {
    const uint8_t* starts[kLanes];
    for (int i = 0; i < kLanes; ++i)
      starts[i] = rows.starts[i / 4 * 4 + Simd::kOrder[i % 4]] + plane;
    const int64_t part = rows.channels, ahead = rows.ahead, last = rows.bytes - kBlockBytes;
    const int64_t advance = block_bytes(*rows.packing), end = rows.pixels * rows.packing->step;
    const Vec sorted = Simd::shuffle_bytes(Simd::repeat_block(rows.packing->bytes),
                                           order_of([](int word, int i) { return 4 * word + i; }));
    Vec order = sorted;
    for (int64_t next = 0, step = 0; next < end; next += advance, ++step, out += stride) {
      int64_t at = next;
      if (at > last) [[unlikely]] {  // the load moves back to end with the row
        order = sorted + static_cast<uint32_t>(at - last) * 0x01010101u;
        at = last;
      }
      // A row's cache line lasts 4 steps, so a quarter of the rows take their turn.
      for (int b = 0; b < kBlocks; ++b)
        __builtin_prefetch(starts[(step & 3) + 4 * b] + ahead + at, 0, 2);
      Vec v[4];
      for (int i = 0; i < 4; ++i)
        v[i] = Simd::shuffle_bytes(Simd::load_blocks(starts + i, at), order);
      Simd::transpose_words(v);
      for (int k = 0; k < kRuns; ++k) {
        for (int p = 0; p < kParts; ++p) out[k * run + p * part] = Simd::part(v[k], p);
      }
    }
  }

  // Each step sorts a vector of each row and transposes the words. Each block of a run is then 4
  // rows of 4 pixels, and is transposed in its turn.
  static void stack_runs(const Rows& rows, int64_t plane, int runs, const Slots& to, int64_t index,
                         int64_t run, int64_t stride) {
    const Packing& packing = *rows.packing;
    const Vec bytes = Simd::repeat_block(packing.bytes);
    const Vec by_pixel = order_of([](int word, int i) { return 4 * i + word; });
    Vec words;
    std::memcpy(&words, packing.words, sizeof words);
    const int64_t advance = kBlocks * block_bytes(packing), end = rows.pixels * packing.step;
    for (int64_t at = 0; at < end; at += advance, index += stride) {
      Vec v[4];
      for (int i = 0; i < 4; ++i) {
        const uint8_t* from = rows.starts[i] + plane + at;
        __builtin_prefetch(from + rows.ahead, 0, 2);
        const Vec row = RowAccess<Simd>::load(from, rows.bytes - at);
        v[i] = Simd::shuffle_bytes(Simd::permute_words(row, words), bytes);
      }
      Simd::transpose_words(v);
      for (int k = 0; k < 4 && k < runs; ++k) {
        const Vec quads = Simd::shuffle_bytes(v[k], by_pixel);
        for (int p = 0; p < kParts; ++p) {
          reinterpret_cast<Vec*>(to.slots[p])[index + k * run] = Simd::part(quads, p);
        }
      }
    }
  }
};

}  // namespace tvr::cpu
