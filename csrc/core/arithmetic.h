// How a filter's sums are made and rounded.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "tvresize.h"

namespace tvr {

enum class Arithmetic : uint8_t {
  kFloat,  // floating sums over both axes, rounded once
  // Two passes of integer sums over bytes, each rounded to a byte. fixed_point.h has their weights.
  kPillow,
  kTorchvision,
  kOpenCv,  // see two_taps.h
};

enum class Pass : uint8_t { kHorizontal, kVertical };

// What the ops and the Python package call each tvr_match. Pillow's are named by first release.
inline constexpr const char* kMatchNames[] = {"none",        "torchvision", "pillow-10",
                                              "pillow-12.2", "pillow-13",   "opencv"};
inline constexpr tvr_match kLastMatch = TVR_MATCH_OPENCV;
static_assert(std::size(kMatchNames) == kLastMatch + 1);

inline Arithmetic arithmetic_of(tvr_match match) {
  if (match == TVR_MATCH_NONE) return Arithmetic::kFloat;
  if (match == TVR_MATCH_OPENCV) return Arithmetic::kOpenCv;
  return match == TVR_MATCH_TORCHVISION ? Arithmetic::kTorchvision : Arithmetic::kPillow;
}

struct Sides {
  int64_t height, width;
  bool operator==(const Sides&) const = default;
};

// The pass that the library runs first. It shows in the result, since each pass rounds.
inline Pass first_pass(tvr_match match, Sides from, Sides to) {
  const int64_t rows_lost = from.height - to.height, columns_lost = from.width - to.width;
  const bool vertical =
      (match == TVR_MATCH_PILLOW_12_2 && rows_lost > 0 && from.height > 100 * from.width) ||
      (match == TVR_MATCH_PILLOW_13 && rows_lost > std::max<int64_t>(2 * columns_lost, 0));
  return vertical ? Pass::kVertical : Pass::kHorizontal;
}

}  // namespace tvr
