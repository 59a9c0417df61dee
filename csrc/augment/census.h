// The tables that depend on a whole image.
#pragma once

#include "augment/plan.h"

namespace tvr::augment {

// Contrast needs only the first, and the other operations only the second.
struct alignas(16) Census {
  unsigned long long luma;  // summed over the image
  uint32_t counts[3][256];
};

TVR_HD void tabulate_contrast(uint64_t luma, uint64_t pixels, float amount, Table& table) {
  const auto mean = static_cast<float>((2 * luma + pixels) / (2 * pixels));
  for (int level = 0; level < 256; ++level) {
    const float blended = mean + unfused_product(amount, level - mean);
    table.entries[level] = static_cast<uint8_t>(clamp(blended, 0.0f, 255.0f));
  }
}

// In float64, as Python does it. The highest level can become 254.
TVR_HD void tabulate_autocontrast(int lowest, int highest, Table& table) {
  const double gain = highest > lowest ? 255.0 / (highest - lowest) : 1;
  const double offset = highest > lowest ? unfused_product(gain, 1.0 * lowest) : 0;
  for (int level = 0; level < 256; ++level) {
    const double stretched = unfused_product(gain, 1.0 * level) - offset;
    table.entries[level] = static_cast<uint8_t>(clamp(stretched, 0.0, 255.0));
  }
}

// `share` is the number of pixels that each new level is to get.
TVR_HD void tabulate_equalize(const uint32_t* counts, uint32_t share, Table& table) {
  for (uint32_t level = 0, below = share / 2; level < 256; below += counts[level++]) {
    table.entries[level] = share > 0 ? clamp(below / share, 0u, 255u) : level;
  }
}

// One channel's table.
TVR_HD void tabulate(const Measure& measure, const Census& census, int32_t pixels, int channel,
                     Table& table) {
  if (measure.kind == TVR_CONTRAST) {
    return tabulate_contrast(census.luma, pixels, measure.amount, table);
  }
  const uint32_t* counts = census.counts[channel];
  int lowest = 0, highest = 255;
  while (counts[lowest] == 0) ++lowest;
  while (counts[highest] == 0) --highest;
  if (measure.kind == TVR_AUTOCONTRAST) return tabulate_autocontrast(lowest, highest, table);
  tabulate_equalize(counts, (pixels - counts[highest]) / 255, table);
}

}  // namespace tvr::augment
