// How a streaming kernel cuts its way into bands, each for a block of its own.
#pragma once

#include <cmath>

#include "core/portability.h"

namespace tvr::cuda {

// Output rows [begin, end).
struct Band {
  int32_t begin, end;
};

// Blocks start in order, band after band. The bands get steadily shorter, so that the launch needs
// few of them and still ends evenly.
struct Bands {
  int32_t count, height;
  float linear, square;  // the rows in the last n bands are linear * n + square * n^2

  // A multiple of 4, or the height. A band may be empty.
  TVR_HD int32_t start(int32_t band) const {
    const auto n = static_cast<float>(count - band);
    const int32_t row = height + 2 - static_cast<int32_t>(fmaf(square, n, linear) * n);
    return band == count ? height : (band == 0 ? 0 : clamp(row & -4, 0, height & -4));
  }
  TVR_HD Band operator[](int32_t band) const { return {start(band), start(band + 1)}; }
};

}  // namespace tvr::cuda
