// What the integer passes ask of an instruction set. stage.h explains the steps.
//
// A buffer is an array of aligned vectors of `lanes` 32-bit words, and its strides are in vectors.
// A block is 16 bytes of a vector. A quad is 4 neighbouring pixels of a row, or 4 neighbouring
// rows.
#pragma once

// The passes include nothing else, so that the standard library keeps the baseline target.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "cpu/fixed/table.h"

namespace tvr::cpu {

inline constexpr int kBlockBytes = 16;
inline constexpr int kMostFixedChannels = 4;  // at a time

// How pixels lie in a row: in planes if `step` is 1, and else interleaved.
//
// One vector of a row's bytes holds up to 4 runs of `lanes` values: the channels of the same
// pixels, or neighbouring stretches of one plane. Kernels want it sorted, with quad b of run k in
// word k of block b. For RGB:
//
//   in the row      r0 g0 b0 r1  g1 b1 r2 g2  b2 r3 g3 b3  r4 g4 b4 r5 | g5 b5 ...
//   `words` gives   r0 g0 b0 r1  g1 b1 r2 g2  b2 r3 g3 b3  .  .  .  .  | r4 g4 b4 r5  g5 b5 ...
//   `bytes` gives   r0 r1 r2 r3  g0 g1 g2 g3  b0 b1 b2 b3  .  .  .  .  | r4 r5 r6 r7  g4 g5 ...
//
// For writing, `bytes` comes first and the two undo that.
struct Packing {
  int step;  // at most 4
  uint8_t bytes[kBlockBytes];
  uint32_t words[kMostLanes];
};

// The same stretch of several rows of an image.
struct Rows {
  const uint8_t* starts[kMostLanes];
  int64_t pixels;
  int64_t bytes;  // from a start to the end of its row, which has at least kBlockBytes in all
  int64_t plane;  // from one channel to the next, if they are planes
  int64_t ahead;  // from a row to one that will be read soon
  int channels;
  const Packing* packing;
};

// Where words of rows go: word w of `lanes` pixels, the i-th such, in channel c is vector
// i * stretch + c * channel of slots[w].
struct Slots {
  uint32_t* slots[kMostLanes];
  int64_t stretch, channel;
};

// One output's window of rows.
struct RowWindow {
  const uint32_t* const* slots;
  const uint32_t* weights;
  int words, limbs, bits;
};

struct FixedKernels {
  const char* name;
  int lanes, taps_per_word;

  // Transposes `lanes` rows. Vector w * channels + c of `columns` gets word w of channel c, from
  // each row. It may write 3 quads more than there are.
  void (*turn)(const Rows& rows, uint32_t* columns);

  // The horizontal pass for `outputs` of a table, which start on a multiple of `lanes`. `columns`
  // starts at `first_word` of the input. It reads the table's `words` for every window.
  void (*across)(const uint32_t* columns, int32_t first_word, int channels, const WordTable& table,
                 Window outputs, const Slots& to);

  // Makes words of 4 rows as they are. It may write 3 stretches more than there are.
  void (*stack)(const Rows& rows, const Slots& to);

  // The vertical pass. It sums `runs` vectors at a time, from vector `first` of each slot on, and
  // packs them, until it has written `bytes`.
  void (*down)(const RowWindow& window, int64_t first, int runs, const Packing& packing,
               uint8_t* target, int64_t bytes);
};

}  // namespace tvr::cpu
