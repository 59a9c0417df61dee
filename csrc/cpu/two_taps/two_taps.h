// OpenCV's arithmetic. An output row is made in one sweep over its two source rows, whose
// horizontal sums are kept for the next.
#pragma once

#include <memory>
#include <optional>

#include "cpu/lookup/lookup.h"
#include "cpu/two_taps/rows.h"
#include "cpu/two_taps/table.h"

namespace tvr::cpu {

// One thread's tables and buffers.
class TwoTapFilter {
 public:
  TwoTapFilter(const Isa& isa, const Store& store) : isa_(isa), store_(store) {}

  static int64_t band_rows(const Isa& isa, const Part& part);
  void prepare(const Part& part);
  void run(const Tile& tile);

 private:
  void run_rows(int64_t image, int64_t channel, int64_t begin, int64_t end);
  RowPair next_pair(const uint8_t* source, const TwoTaps& taps);

  const Isa& isa_;
  const Store store_;
  std::optional<Lookup> lookup_;

  const Part* part_ = nullptr;
  std::shared_ptr<const RowTaps> rows_;
  std::shared_ptr<const TapTable> columns_;
  bool writes_in_place_ = false;
  int64_t ahead_ = 0;            // see RowPair
  const uint8_t* held_[2] = {};  // the rows whose sums are at hand
  uint16_t* sums_of_[2] = {};
  Scratch<uint16_t> sums_;
  Scratch<uint8_t> plane_;
};

}  // namespace tvr::cpu
