// The order of every floating-point operation here is part of the result.
#include "cpu/pillow/weights.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tvr::cpu::pillow {
namespace {

int radius(Filter filter) {
  return filter == Filter::kBilinear ? 1 : filter == Filter::kBicubic ? 2 : 3;
}

double sinc(double x) {
  const double angle = x * std::numbers::pi;
  return x == 0 ? 1 : std::sin(angle) / angle;
}

double evaluate(Filter filter, double distance) {
  const double x = std::abs(distance);
  if (x >= radius(filter)) return 0;
  if (filter == Filter::kBilinear) return 1 - x;
  if (filter == Filter::kLanczos) return sinc(x) * sinc(x / 3);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * -0.5;
}

int to_fixed_point(double weight) {
  return static_cast<int>(weight * (1 << kFractionBits) + std::copysign(0.5, weight));
}

}  // namespace

Weights::Weights(int in_size, int out_size, Filter filter) : first_(out_size) {
  const double scale = static_cast<double>(in_size) / out_size;
  const double dilation = std::max(scale, 1.0), step = 1 / dilation;
  const double reach = radius(filter) * dilation;
  const auto centre = [&](int i) { return (i + 0.5) * scale; };
  const auto length = [&](int i) {
    return std::min(static_cast<int>(centre(i) + reach + 0.5), in_size) - first_[i];
  };
  for (int i = 0; i < out_size; ++i) {
    first_[i] = std::max(static_cast<int>(centre(i) - reach + 0.5), 0);
    pairs_ = std::max(pairs_, (length(i) + 1) / 2);
  }

  weights_.resize(static_cast<size_t>(out_size) * pairs_);
  std::vector<double> raw(taps());
  for (int i = 0; i < out_size; ++i) {
    const int count = length(i);
    double total = 0;
    for (int t = 0; t < count; ++t) {
      raw[t] = evaluate(filter, (first_[i] + t - centre(i) + 0.5) * step);
      total += raw[t];
    }
    for (int t = 0; t < count; ++t) {
      const int weight = to_fixed_point(raw[t] / total);
      TapPair& pair = weights_[static_cast<size_t>(i) * pairs_ + t / 2];
      pair.high[t % 2] = static_cast<int16_t>(weight >> kLowBits);
      pair.low[t % 2] = static_cast<int16_t>(weight & ((1 << kLowBits) - 1));
    }
  }
}

}  // namespace tvr::cpu::pillow
