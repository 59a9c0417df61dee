// How a streaming kernel cuts its way into bands, each for a block of its own.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/portability.h"

namespace tvr::cuda {

// A launch has blocks to fill the GPU this many times. Each block has a start-up to pay.
inline constexpr double kWaves = 2;

// The height of a launch's last blocks, over the average.
inline constexpr double kTapered = 0.25, kEven = 1;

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

// The bands of one image of a batch, where `at_once` fill its share of the GPU. If that makes them
// short, a second wave would cost more in start-ups than it gains by an even end.
inline double bands_in_batch(int32_t height, double at_once) {
  return clamp(height / 14.0, at_once, kWaves * at_once);
}

// About `count` bands, of a few rows at least. The last has `last_share` of their average height.
inline Bands plan_bands(int32_t height, double count, double last_share) {
  constexpr int32_t kLeastRows = 4;
  const int32_t most = std::max(height / kLeastRows, 1);
  const auto n = static_cast<int32_t>(clamp(std::round(count), 1.0, 1.0 * most));
  const double average = 1.0 * height / n, last = clamp(kLeastRows / average, last_share, 1.0);
  return {n, height, static_cast<float>(last * average),
          static_cast<float>((1 - last) * average / n)};
}

}  // namespace tvr::cuda
