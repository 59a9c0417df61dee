// A validated call of tvr_correlate.
#pragma once

#include "core/job.h"

namespace tvr {

// A size or a position along depth (the C API's channels), height and width.
struct Zyx {
  int32_t z, y, x;
};

struct Correlation {
  Device device;
  tvr_dtype dtype;  // float16, bfloat16 or float32
  View in, kernel, out;
  int32_t images;
  Zyx taps, out_size;  // the input's size is out_size + taps - 1
};

// A float32 sum of n products can be off by n * 2^-24 of the sum of their magnitudes, and the
// promise is 2e-6, or 33 * 2^-24. So back ends sum blocks of at most this many products in float32,
// and join the blocks in higher precision.
inline constexpr int kBlockTaps = 32;

// Calls f(T{}) for the element type of a correlation's dtype.
TVR_CALLS_EITHER_SIDE
template <class F>
TVR_HD void visit_correlated(tvr_dtype dtype, F&& f) {
  switch (dtype) {
    case TVR_FLOAT16: return f(Half{});
    case TVR_BFLOAT16: return f(BFloat16{});
    default: return f(float{});
  }
}

}  // namespace tvr
