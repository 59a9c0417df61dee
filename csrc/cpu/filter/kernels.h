// What the filter asks of an instruction set. filter.h explains the steps.
//
// A buffer is an array of aligned vectors of `lanes` numbers. A vector holds one column of a band:
// the same pixel and channel from each of `lanes` output rows.
#pragma once

// The passes include nothing else, so that the standard library keeps the baseline target.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <limits>
#include <span>
#include <utility>

#include "core/axis.h"
#include "core/store.h"
#include "cpu/filter/table.h"
#include "cpu/scratch.h"

namespace tvr::cpu {

// Longer sums are made in blocks of this many terms. The blocks of a stretch are added in float32,
// and stretches in float64. That keeps rounding errors within the numerical promise.
inline constexpr int kTapsPerSum = 40;
inline constexpr int kTapsPerStretch = 32 * kTapsPerSum;

// The vertical pass makes a chunk of this many vectors of a row at a time.
inline constexpr int kChunkVectors = 4;

// The horizontal pass makes this many pixels at a time.
inline constexpr int kPixelsAtOnce = 4;

// The same `length` elements of several rows of an image. Strides are in elements.
struct Run {
  void* data;
  int64_t length, step, row_stride;
  int64_t ahead = 0;  // from an element that the vertical pass reads to one that it soon will
};

// Pixel x of channel c is vector x * pixel + c * channel of a buffer.
struct Order {
  int64_t pixel, channel;
};

// The terms that a pass sums if its windows have several blocks, the first of which starts at
// `begin`. They are rows of the source for the vertical pass, and taps of a window for the other.
struct Stretch {
  int64_t begin, end;
};

// Consecutive outputs of a Table.
template <class Real>
struct Taps {
  const Window* windows;
  const Real* weights;
  int64_t taps;
  Stretch stretch;
  const Real* units = nullptr;
  const int16_t* multiples = nullptr;
  Real top_up = 0;  // each pass ends with it
  // Whether a NaN or an infinity might meet a weight of zero, and must be kept from passing
  // through. That takes longer.
  bool skips_zeros = false;

  bool is_plain() const { return !skips_zeros && top_up == 0; }
};

template <class Real>
struct FilterKernels {
  const char* name;
  int lanes;

  // Sums rows of `source` for `lanes` outputs, and writes its length, rounded up to whole chunks,
  // to `columns`. The first `loadable` elements, which may be more than the length, can be read as
  // vectors. If it returns true, all the sums are finite.
  using VerticalPass = bool(const Run& source, int64_t loadable, const Taps<Real>& rows,
                            Real* columns);
  VerticalPass* vertical;
  VerticalPass* vertical_picking;   // faster for an axis that picks()
  VerticalPass* vertical_by_units;  // null, or faster for a table that has units

  // Sums pixels of `in` for `pixels` outputs, rounded up to a multiple of kPixelsAtOnce. It reads
  // all the taps of every window, whatever its count.
  void (*horizontal)(const Real* in, Order in_order, const Taps<Real>& taps, int64_t pixels,
                     int64_t channels, Real* out, Order out_order);

  // Rounds `count` vectors of one channel, `stride` apart, to the source's type and normalises
  // them. Null unless the store converts and `write` is set.
  void (*normalise)(Real* columns, int64_t count, int64_t stride, const Store& store,
                    int32_t channel);

  // Rounds columns into the first `rows` rows of `target`, or if there are `places`, into rows that
  // lie as far from its first as they do from theirs. Null for the conversions left to Store
  // itself.
  void (*write)(const Real* columns, const Run& target, int rows, const int32_t* places);

  // The passes for deep pixels: from the source to numbers, and from numbers to the target. Row o
  // of `to` is `zero` plus the rows of `from` in window o, which must fit in one block. Rows are
  // contiguous and at least a vector long. Null unless the type is floating and stays as it is.
  using DeepPass = void(const Run& from, const Taps<Real>& taps, int64_t outputs, Real zero,
                        const Run& to);
  DeepPass *deep_vertical, *deep_horizontal;

  // The first two passes again, for a source that is already numbers.
  VerticalPass* vertical_of_sums;
  DeepPass* deep_vertical_of_sums;

  // Sums a weighted row of `source` for each of the `taps` of `planes`, and writes its length,
  // rounded up to whole vectors, to `sums`.
  void (*blend)(const Run& source, const Taps<Real>& planes, Real* sums);
};

}  // namespace tvr::cpu
