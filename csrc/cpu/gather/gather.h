// Jobs that only move values: nearest, copies, crops and flips, and the gradient of a nearest mode
// that takes no value twice. They keep every bit, unless the store converts them.
//
// The unit that moves is a whole pixel if both images are interleaved, and else one element.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "cpu/gather/tables.h"
#include "cpu/isa/isa.h"
#include "cpu/lookup/lookup.h"
#include "cpu/part.h"
#include "cpu/scratch.h"

namespace tvr::cpu {

// Whether each output along `axis` is one input or zero.
inline bool only_moves(const Axis& axis) {
  return axis.picks() || (axis.sampler == Sampler::kNearest && axis.taps == 1);
}

// One thread's tables.
class Gatherer {
 public:
  Gatherer(const Isa& isa, const Store& store);

  static int64_t band_rows(const Isa&, const Part&) { return kBandRows; }
  void prepare(const Part& part);
  void run(const Tile& tile);

 private:
  static constexpr int64_t kBandRows = 8;

  int64_t rows_at_a_time() const;
  void move_band(const Tile& band, int64_t first_row) const;
  void convert_band(const Tile& band);
  void gather_rows(std::span<const Row> rows) const;
  void clear(char* target, int64_t begin, int64_t end) const;

  GatherKernels kernels_;
  Store store_;
  std::optional<Lookup> lookup_;   // if the store has one
  ConvertRow* convert_ = nullptr;  // if it converts without
  Scratch<char> row_;              // of one channel, if the store converts

  // Sizes are in bytes.
  int64_t element_;
  const Part* part_ = nullptr;
  int64_t unit_ = 0, target_step_ = 0;
  bool cleared_ = false;  // a band is cleared before its values are moved
  std::shared_ptr<const RowTable> rows_;
  std::shared_ptr<const ColumnTable> columns_;
};

}  // namespace tvr::cpu
