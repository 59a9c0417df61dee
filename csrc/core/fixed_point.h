// The integer arithmetics: Pillow's and torchvision's weights, and the rounding that ends a pass.
//
// The windows are the axis's own, and only the weights differ from the floating ones. The order of
// every floating-point operation here is part of the result.
#pragma once

#include "core/axis.h"

namespace tvr {

// A weight is an integer with this many fractional bits, or for torchvision as few as the least.
inline constexpr int kMostFractionBits = 22, kLeastFractionBits = 14;

// What a pass makes of its sum.
TVR_HD uint8_t round_to_byte(int32_t sum, int bits) {
  return static_cast<uint8_t>(clamp((sum + (1 << (bits - 1))) >> bits, 0, 255));
}

// Rounds half away from zero.
TVR_HD int32_t to_fixed_point(double weight, int bits) {
  return static_cast<int32_t>(weight * (1 << bits) + (weight < 0 ? -0.5 : 0.5));
}

// Those who work out one pixel's weights together. On the GPU there can be several.
struct Alone {
  // term(begin) + ... + term(end - 1), from left to right.
  template <class Term>
  TVR_HD double sum(int32_t begin, int32_t end, Term term) const {
    double total = 0;
    TVR_ROLLED
    for (int32_t j = begin; j < end; ++j) total += term(j);
    return total;
  }
};

// The weights of one resized pixel, as the library has them before it rounds them.
class LibraryWeights {
 public:
  template <class Team = Alone>
  TVR_HD LibraryWeights(const Axis& axis, int32_t resized_index, Team team = {}) : axis_(axis) {
    centre_ = unfused_product(resized_index + 0.5, axis.scale);
    if (axis.picks()) {
      begin_ = axis.nearest(resized_index);
      end_ = begin_ + 1;
    } else if (axis.antialias) {
      set_range(centre_ - axis.support + 0.5, centre_ + axis.support + 0.5);
      total_ = team.sum(begin_, end_, [&](int32_t j) {
        const double weight = stretched(j);
        peak_ = weight > peak_ ? weight : peak_;
        return weight;
      });
    } else {
      // torch finds the pixel before the centre in float32.
      const double position = axis.support == 1 ? fmax(centre_ - 0.5, 0.0) : centre_ - 0.5;
      pixel_ = fmin(1.0 * floorf(static_cast<float>(position)), axis.box_size - 1.0);
      centre_ = clamp(position - pixel_, 0.0, 1.0);
      set_range(pixel_ + 1 - axis.support, pixel_ + 1 + axis.support);
    }
  }

  // Of a pixel of the box.
  TVR_HD double at(int32_t j) const { return undivided(j) / total_; }

  TVR_HD double undivided(int32_t j) const {
    const double weight = axis_.picks() ? 1 : (axis_.antialias ? stretched(j) : folded(j));
    return j < begin_ || j >= end_ ? 0 : weight;
  }
  TVR_HD double total() const { return total_; }

  // In a team, each knows only the largest of those that it summed.
  TVR_HD double largest() const {
    if (axis_.antialias && !axis_.picks()) return peak_ / total_;
    double most = 0;
    TVR_ROLLED
    for (int32_t j = begin_; j < end_; ++j) most = fmax(most, at(j));
    return most;
  }

 private:
  TVR_HD void set_range(double begin, double end) {
    begin_ = clamp(saturated(begin), 0, axis_.box_size - 1);
    end_ = clamp(saturated(end), 1, axis_.box_size);
  }

  TVR_HD double filter(double x) const {
    return filter_at(axis_.interpolation, {fabs(x), x < 0, axis_.antialias, true});
  }

  TVR_HD double stretched(int32_t j) const {
    return filter(unfused_product(j - centre_ + 0.5, axis_.sharpness));
  }

  // Taps beyond an edge add to the edge's weight.
  TVR_HD double folded(int32_t j) const {
    double sum = 0;
    TVR_ROLLED
    for (double tap = 1 - axis_.support; tap <= axis_.support; ++tap) {
      if (clamp(pixel_ + tap, 0.0, axis_.box_size - 1.0) == j) sum += filter(tap - centre_);
    }
    return sum;
  }

  const Axis& axis_;
  int32_t begin_, end_;
  double centre_;  // in the box; without antialias, past the centre of `pixel_`
  double pixel_ = 0, total_ = 1, peak_ = 0;
};

// Whether an axis's fractional bits depend on its weights. torchvision takes the most with which
// the largest weight of the whole resized box fits 16 bits. But the first pixel of an enlargement
// has a weight of 1 or a little more, and none reaches 2.
TVR_HD bool has_own_fraction_bits(const Axis& axis) {
  return axis.arithmetic != Arithmetic::kPillow && axis.resized < axis.box_size;
}

// No fewer than the axis has, and as many unless it has its own.
TVR_HD int most_fraction_bits(const Axis& axis) {
  const bool least = axis.arithmetic != Arithmetic::kPillow && !has_own_fraction_bits(axis);
  return least ? kLeastFractionBits : kMostFractionBits;
}

TVR_HD int fraction_bits_for(double largest) {
  int bits = kLeastFractionBits;
  while (bits < kMostFractionBits && to_fixed_point(largest, bits + 1) < 1 << 15) ++bits;
  return bits;
}

// The fractional bits of an axis's weights. `parts` callers can share the search by each passing
// its own `part` and taking the least of their results.
TVR_HD int fraction_bits(const Axis& axis, uint32_t part = 0, uint32_t parts = 1) {
  if (!has_own_fraction_bits(axis)) return most_fraction_bits(axis);
  double largest = 0;
  TVR_ROLLED
  for (uint32_t i = part; i < static_cast<uint32_t>(axis.resized); i += parts) {
    largest = fmax(largest, LibraryWeights(axis, static_cast<int32_t>(i)).largest());
  }
  return fraction_bits_for(largest);
}

// The weights of one output.
class FixedWeights {
 public:
  template <class Team = Alone>
  TVR_HD FixedWeights(const Axis& axis, int32_t output, int bits, Team team = {})
      : window(axis.window(output)),
        weights_(axis, axis.closest_resized(axis.resized_index(output)), team),
        box_start_(axis.box_start),
        bits_(bits) {}

  // Of any input. Outside the window it is zero.
  TVR_HD int32_t at(int32_t j) const {
    if (j < window.first || j >= window.end()) return 0;
    return to_fixed_point(weights_.at(j - box_start_), bits_);
  }

  const Window window;

 private:
  const LibraryWeights weights_;
  const int32_t box_start_;
  const int bits_;
};

}  // namespace tvr
