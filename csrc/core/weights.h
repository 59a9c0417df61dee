// The weights that floating sums use. They differ from the formula's by roundings, which are made
// so that zero stays zero and a flat region of a whole number up to 255 stays exactly that number.
//
// Two weights keep it if they add up to exactly 1. The first product's rounding error is at most
// half of the number's last place, and a tie goes to the number, whose last bit is even.
//
// The many weights of a mean do not, since each sum rounds again. So its sums are made exact
// instead, and then divided: by mean_divisor() where that costs little, and elsewhere see Mean.
#pragma once

#include <bit>
#include <limits>

#include "core/axis.h"

namespace tvr {

// Rounds the weights of one axis to Real.
template <class Real>
class WeightRounder {
 public:
  TVR_HD explicit WeightRounder(const Axis& axis)
      : doubt_(0x1p-49 * clamp(axis.box_size, 0, 1 << 24) * axis.sharpness * axis.sharpness),
        in_pairs_(axis.interpolation == TVR_LINEAR && axis.support == 1 && !axis.transposed) {}

  TVR_HD Real operator()(double weight) const {
    // A pair adds up to 1 in float64, and still does once both are multiples of 2^-24.
    if (in_pairs_ && sizeof(Real) == 4) return static_cast<Real>(weight + 0x1p28 - 0x1p28);
    if (in_pairs_ && 1 - weight < doubt_) return 1;
    return fabs(weight) < doubt_ ? 0 : static_cast<Real>(weight);
  }

 private:
  // What the roundings of a position can add to a weight. A pixel that lies on a zero of the filter
  // must not get 1e-16, and so let a NaN through. On a vast axis it stops short of costing
  // accuracy.
  double doubt_;
  bool in_pairs_;
};

TVR_HD bool is_mean(const Axis& axis) { return axis.interpolation == TVR_AREA && !axis.transposed; }

// What output `o` is to be divided by, if the weights of a mean are left at 1.
TVR_HD double mean_divisor(const Axis& axis, int32_t o) {
  return is_mean(axis) ? axis.area_size(o) : 1;
}

// Means without a division. Each window shares the same number of `parts` equally among its pixels.
// A part is a power of two, so the sums are exact. All the parts come to more than a half and at
// most 1, so nothing overflows, and one multiply-add makes up the rest: sum += top_up() * sum.
//
// The rounding of top_up() is worth less than half of any mean's last place. So the result is the
// true mean wherever Real can hold that.
template <class Real>
struct Mean {
  uint64_t parts;

  // An area's windows have one size, or two that differ by 1. Any other axis needs no top-up.
  static Mean of(const Axis& axis) {
    if (!is_mean(axis)) return {1};
    const uint64_t least = ceil_div(axis.box_size, axis.resized);
    return {static_cast<uint64_t>(axis.width()) > least ? least * (least + 1) : least};
  }

  // Whether Real holds every sum over a flat region.
  bool is_exact() const {
    return parts <= (uint64_t{1} << std::numeric_limits<Real>::digits) / 255;
  }

  Real weight(int32_t pixels) const { return static_cast<Real>(parts / pixels) / whole(); }
  Real top_up() const { return (whole() - parts) / parts; }

 private:
  Real whole() const { return static_cast<Real>(std::bit_ceil(parts)); }
};

// Whether float32 sums keep the promise along `axis`. Rounding to a narrower dtype always does.
inline bool stays_flat_in_float32(const Axis& axis, tvr_dtype dtype) {
  return dtype != TVR_FLOAT32 || Mean<float>::of(axis).is_exact();
}

}  // namespace tvr
