// Floating-point sums, from tables of weights.
//
// The output is made in bands of as many rows as a vector has lanes, and a band in strips narrow
// enough to stay in the cache. A strip takes three steps:
//
//   vertical     sums source rows, which are plain runs of numbers whatever the layout, and
//                transposes the sums, so that each vector holds one column of the band
//   horizontal   sums those vectors: a tap is one multiply-add, with no shuffle. A vector can be
//                put anywhere, so flips and changes of layout are free
//   write        normalises, transposes back and rounds
//
// Deep pixels, such as those of a channels-last feature map, fill vectors by themselves. They take
// the same two sums one row at a time, with no transpose.
//
// Each value is the same chain of operations wherever it falls in a band, a strip or a vector. So
// its bits do not depend on threads, batching, layout, centre crops or flips.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cpu/filter/kernels.h"
#include "cpu/filter/sparse.h"
#include "cpu/filter/stretches.h"
#include "cpu/filter/table.h"
#include "cpu/isa/isa.h"
#include "cpu/lookup/lookup.h"
#include "cpu/part.h"
#include "cpu/scratch.h"

namespace tvr::cpu {

template <class Real>
inline constexpr tvr_dtype kDtypeOf = std::is_same_v<Real, float> ? TVR_FLOAT32 : TVR_FLOAT64;

template <class Real>
FilterKernels<Real> choose_kernels(const Isa& isa, const Store& store, bool small = false) {
  if constexpr (std::is_same_v<Real, float>) {
    return (small ? isa.small_filter : isa.filter)(store);
  } else {
    return isa.filter_float64(store);
  }
}

// One thread's tables and buffers. Real is the type of the sums.
template <class Real>
class Filterer {
 public:
  Filterer(const Isa& isa, const Store& store);

  static int64_t band_rows(const Isa& isa, const Part& part);
  void prepare(const Part& part);
  void run(const Tile& tile);

 private:
  // Outputs [begin, begin + pixels) of a row, and the inputs that they read.
  struct Strip {
    int64_t begin, pixels;
    Window reads;
  };

  // The part of an image that is in a buffer at one time. Its rows are entries of `rows_`.
  struct Patch {
    int64_t image, channel, channels, row, rows;
  };

  void fetch_rows();
  void choose_first_passes();
  void cut_strips();
  void reserve_buffers();
  Taps<Real> row_taps(int64_t y) const;
  Taps<Real> column_taps(int64_t x, bool skips_zeros) const;
  int64_t place_of(int64_t row) const { return sparse_ ? sparse_->places[row] : row; }
  void run_sparse(const Tile& tile);
  void run_band(const Tile& tile, int64_t row, int64_t rows);
  void sum_rows(Run source, int64_t loadable, const Taps<Real>& rows, Real* columns);
  Order read(const Patch& patch, Window pixels);
  void finish(const Patch& patch, int64_t begin, int64_t pixels, Order in_order);
  bool is_deep(const Patch& patch) const;
  void run_deep(const Patch& patch, const Strip& strip);

  const Isa& isa_;
  Store store_;
  FilterKernels<Real> kernels_{};
  const Part* part_ = nullptr;
  tvr_dtype source_ = 0;  // the dtype that the first pass reads
  typename FilterKernels<Real>::VerticalPass* vertical_ = nullptr;
  typename FilterKernels<Real>::DeepPass* deep_vertical_ = nullptr;
  bool finite_ = true;  // all that the vertical pass has left in `in_`
  int64_t ahead_ = 0;   // see Run
  int64_t piece_ = 0;   // pixels that are finished at a time
  int64_t widest_ = 0;  // the most pixels that a strip reads
  int64_t group_ = 0;   // channels in a patch
  std::shared_ptr<const Table<Real>> rows_, columns_;
  std::shared_ptr<const SparseTable<Real>> sparse_;  // null, or the same as `rows_`
  std::vector<Strip> strips_;
  std::vector<Window> strip_windows_;  // those of columns_, each counted from its strip's first
  Stretches<Real> stretches_;
  Scratch<Real> memory_;
  Real *in_ = nullptr, *out_ = nullptr;  // before and after the horizontal pass
  std::optional<Lookup> lookup_;         // if the store has one. The kernels then write `bytes_`
  Scratch<uint8_t> bytes_;
};

}  // namespace tvr::cpu
