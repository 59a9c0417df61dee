// Pillow's and torchvision's arithmetic, from tables of weights. Integer sums are exact, so every
// instruction set gives the bytes of the plain route.
#pragma once

#include "cpu/fixed/stage.h"

namespace tvr::cpu {

// One thread's tables and buffers. A part that goes down columns first takes two stages, with one
// pass each and a few rows between them.
class FixedPoint {
 public:
  FixedPoint(const Isa& isa, const Store& store);

  static int64_t band_rows(const Isa& isa, const Part& part);
  void prepare(const Part& part);
  void run(const Tile& tile);

 private:
  void prepare_two_stages();
  void run_two_stages(const Stage::Patch& patch);

  const Isa& isa_;
  tvr_dtype to_;
  const Part* part_ = nullptr;
  Stage last_;
  std::unique_ptr<Stage> first_;
  Window reads_{};           // the columns that the first stage makes; empty if there is only one
  int32_t middle_rows_ = 0;  // between the stages
  Scratch<uint8_t> middle_;
};

}  // namespace tvr::cpu
