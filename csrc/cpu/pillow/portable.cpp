// Plain loops over a fixed run length, which compilers vectorise.
#include <algorithm>
#include <cstring>

#include "cpu/pillow/kernels.h"

namespace tvr::cpu::pillow {
namespace {

// The weighted sum of the kBytes at `run(0)`, `run(1)` and so on.
template <int kBytes, class Run>
void weighted_sum(Run run, std::span<const TapPair> window, uint8_t* out) {
  uint32_t high[kBytes] = {}, low[kBytes] = {};  // these may wrap around, but their sum fits
  for (size_t p = 0; p < window.size(); ++p) {
    const uint8_t *a = run(2 * p), *b = run(2 * p + 1);
    const TapPair pair = window[p];
    for (int i = 0; i < kBytes; ++i) {
      high[i] += a[i] * pair.high[0] + b[i] * pair.high[1];
      low[i] += a[i] * pair.low[0] + b[i] * pair.low[1];
    }
  }
  for (int i = 0; i < kBytes; ++i) {
    const auto sum = static_cast<int32_t>((high[i] << kLowBits) + low[i] + kHalf);
    out[i] = static_cast<uint8_t>(std::clamp<int16_t>(sum >> kFractionBits, 0, 255));
  }
}

void vertical(const uint8_t* const* rows, std::span<const TapPair> window, uint8_t* out,
              int bytes) {
  int x = 0;
  const auto run = [&](size_t t) { return rows[t] + x; };
  for (; x + kRunBytes <= bytes; x += kRunBytes) weighted_sum<kRunBytes>(run, window, out + x);
  for (; x < bytes; ++x) weighted_sum<1>(run, window, out + x);
}

template <int kPixel>
void horizontal(const uint8_t* const* in, int in_width, const Weights& weights, uint8_t* const* out,
                Column* columns) {
  constexpr int kRows = kRunBytes / kPixel;
  for (int y = 0; y < kRows; ++y) {
    const uint8_t* row = in[y];
    for (int x = 0; x < in_width; ++x) {
      std::memcpy(columns[x].bytes + y * kPixel, row + x * kPixel, kPixel);
    }
  }
  for (int x = 0; x < weights.size(); ++x) {
    const Column* first = columns + weights.first(x);
    Column sum;
    weighted_sum<kRunBytes>([&](size_t t) { return first[t].bytes; }, weights.window(x), sum.bytes);
    for (int y = 0; y < kRows; ++y) {
      std::memcpy(out[y] + x * kPixel, sum.bytes + y * kPixel, kPixel);
    }
  }
}

}  // namespace

Kernels portable_kernels(int pixel_bytes) {
  return {"pillow-portable", vertical, pixel_bytes == 1 ? horizontal<1> : horizontal<4>};
}

}  // namespace tvr::cpu::pillow
