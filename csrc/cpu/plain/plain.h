// Two passes of plain loops, one after the other, with no table of weights.
//
// It takes the jobs whose windows are too wide for a table. For the integer arithmetics it is also
// the reference: tests force it, and compare the tuned kernels with it.
#pragma once

#include "cpu/isa/isa.h"
#include "cpu/part.h"

namespace tvr::cpu {

class Plain {
 public:
  Plain(const Isa&, const Store& store) : store_(store) {}

  static int64_t band_rows(const Isa&, const Part& part);
  void prepare(const Part& part);
  void run(const Tile& tile) const;

 private:
  Store store_;
  const Part* part_ = nullptr;
  int y_bits_ = 0, x_bits_ = 0;  // of fixed-point weights
};

}  // namespace tvr::cpu
