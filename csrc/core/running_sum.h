// A float64 sum of equal steps, with all its roundings, without taking the steps one by one.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/portability.h"

namespace tvr {

// What `sum = step / 2` holds after `sum += step` has run `count` times.
//
// Between two powers of two the sums lie on one grid, so each step adds the same rounded amount.
// Only the first may differ: it settles a tie on an even neighbour, and later ties keep to those.
TVR_OUTLINED double running_sum(double step, int32_t count) {
  constexpr int32_t kQuickerThanLeaps = 64;  // steps: the first pass six powers of two
  double sum = step / 2;
  for (int32_t i = 0; i < kQuickerThanLeaps && count > 0; ++i, --count) sum += step;
  while (count > 2) {
    const double before = sum;
    sum += step;
    --count;
    const double next_power = ldexp(2.0, ilogb(before)), stride = (sum + step) - sum;
    const double leaps = fmin(floor((next_power - sum) / stride) - 1, 1.0 * count);
    if (leaps < 1) continue;
    sum += leaps * stride;  // exact, fused or not
    count -= static_cast<int32_t>(leaps);
  }
  for (; count > 0; --count) sum += step;
  return sum;
}

// The same, truncated. The roundings add up to less than `count` last places, so they matter only
// close to a whole number.
TVR_HD int32_t truncated_running_sum(double step, int32_t count) {
  const double closed = (count + 0.5) * step, doubt = closed * (count + 2.0) * 0x1p-52;
  return saturated(floor(fabs(closed - rint(closed)) > doubt ? closed : running_sum(step, count)));
}

}  // namespace tvr
