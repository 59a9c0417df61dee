// OpenCV's arithmetic: the bytes of cv2.resize with INTER_LINEAR, as its x86-64 builds make them.
//
// An output blends two columns of each of two rows, and then those two sums. That second step cuts
// each product short before adding it. So taps that fall on the same row cannot be merged into one
// weight, and an output has a pair of taps in place of a window.
#pragma once

#include "core/axis.h"

namespace tvr {

// Both inputs lie in the source, and move monotonically with the output. The second is the first
// again, or the one after it. Weights are in [0, 2048], and zero for padding.
struct TwoTaps {
  int32_t first, second;
  uint32_t first_weight, second_weight;
};

TVR_HD TwoTaps two_taps(const Axis& axis, int32_t output, Pass pass) {
  const int64_t resized = axis.resized_index(output);
  const double centre = unfused_product(axis.closest_resized(resized) + 0.5, axis.scale);
  const float position = static_cast<float>(centre - 0.5), below = floorf(position);
  const int32_t last = axis.box_size - 1, pixel = clamp(saturated(below), -1, last);
  const bool only_edge = pass == Pass::kHorizontal && (pixel < 0 || pixel == last);
  const float fraction = only_edge ? 0 : position - below;

  // Each is rounded alone, so they may add up to one more or less than 2048.
  const auto eleven_bits = [](float weight) { return static_cast<uint32_t>(rintf(weight * 2048)); };
  TwoTaps taps{0, 0, eleven_bits(1 - fraction), eleven_bits(fraction)};
  const auto place = [&](int32_t in_box, uint32_t& weight) {
    const int64_t wanted = int64_t{clamp(in_box, 0, last)} + axis.box_start;
    const int64_t closest = clamp<int64_t>(wanted, 0, axis.source - 1);
    if (closest != wanted || !axis.is_resized(resized)) weight = 0;
    return static_cast<int32_t>(closest);
  };
  taps.first = place(pixel, taps.first_weight);
  taps.second = place(pixel + (taps.second_weight != 0), taps.second_weight);
  return taps;
}

// The horizontal pass. Its result has 7 fractional bits, and 15 in all.
TVR_HD uint32_t blend_columns(uint32_t first, uint32_t second, const TwoTaps& x) {
  return (first * x.first_weight + second * x.second_weight) >> 4;
}

// The vertical pass: each product is cut to quarters of a level, and their sum is rounded.
TVR_HD uint32_t blend_rows(uint32_t first, uint32_t second, const TwoTaps& y, bool ties_to_even) {
  constexpr uint32_t kQuarter = 1 << 16;
  const uint32_t sum =
      ((first * y.first_weight + 2 * kQuarter) & -kQuarter) + second * y.second_weight;
  return sum / (4 * kQuarter) - (ties_to_even && sum / kQuarter % 8 == 4);
}

// OpenCV leaves an exact halving to its code for means. That gives the bytes above for 1, 3 and 4
// channels, and for any other count it sends ties to the even byte.
inline bool halves_with_ties_to_even(const Axis& y, const Axis& x, int32_t channels) {
  const auto halves = [](const Axis& axis) { return axis.box_size == int64_t{2} * axis.resized; };
  return halves(y) && halves(x) && (channels == 2 || channels > 4);
}

}  // namespace tvr
