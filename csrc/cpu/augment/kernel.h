// What augmenting asks of an instruction set.
#pragma once

// rows.h needs no other library header, so that those keep the baseline target.
#include <algorithm>
#include <cstring>
#include <span>

#include "augment/census.h"

namespace tvr::cpu {

// A buffer's pitch is a multiple of this, and it has as many spare pixels before and after it.
inline constexpr int kMostPixelLanes = 16;
// For a warp, each row's ends are repeated this many times beyond it.
inline constexpr int kRowMargin = 2;

// A step with its table at hand. All tables are of the kind kTable here.
struct PixelStep {
  augment::Step::Kind kind;
  float amount;
  augment::Table tables[3];
};

// A sweep with its memory.
struct AugmentPass {
  const augment::Sweep& sweep;
  View in;  // of its image
  const int16_t* indices;
  std::span<const PixelStep> steps;
  augment::Buffer from, to;  // in the last sweep, `to` is one row with a pitch of 0
  augment::Census* census;   // null, or to be added to
  uint8_t* planes;           // in the last sweep, gets the row's three channels one after another
};

struct AugmentKernel {
  const char* name;
  void (*row)(const AugmentPass& pass, int32_t y);
};

}  // namespace tvr::cpu
