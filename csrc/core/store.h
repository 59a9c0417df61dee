// The store step: what happens to a filtered value on its way to memory.
#pragma once

#include "core/dtype.h"
#include "core/patches.h"

namespace tvr {

struct Store {
  tvr_dtype from, to;
  double scale;        // from one type's range to the other's
  const double* mean;  // per channel, or both null
  const double* std;
  // Null, or 256 elements of `to` for each channel, which take the place of scaling and
  // normalising.
  const void* lookup = nullptr;
  int32_t lookup_pitch = 0;  // elements from one channel's to the next: 256, or 0 if all share them
  Patches patches{};

  // If false, the value is rounded to `to` and that is all.
  TVR_HD bool converts() const { return from != to || mean != nullptr || lookup != nullptr; }

  // Scaling and normalising, each step rounded as torchvision's ToDtype and Normalize round it.
  template <class Real>
  TVR_HD Real normalise(Real value, int32_t channel) const {
    const Real scaled = unfused_product(value, static_cast<Real>(scale));
    if (mean == nullptr) return scaled;
    return (scaled - static_cast<Real>(mean[channel])) / static_cast<Real>(std[channel]);
  }

  // The whole step for any pair of types. Tuned kernels give the same result by shorter ways.
  TVR_HD void operator()(double value, int32_t channel, void* data, int64_t index) const {
    if (lookup != nullptr) {
      const int64_t entry = int64_t{channel} * lookup_pitch + narrow<uint8_t>(value);
      return visit(to, [=, this](auto element) {
        using T = decltype(element);
        static_cast<T*>(data)[index] = static_cast<const T*>(lookup)[entry];
      });
    }
    if (converts()) {
      value = visit(from,
                    [=](auto element) { return widen<double>(narrow<decltype(element)>(value)); });
      if (!is_floating(to)) {
        value = scale == 1 ? trunc(value) : floor(value * scale);
      } else if (to == TVR_FLOAT64) {
        value = normalise(value, channel);
      } else {
        value = normalise(static_cast<float>(value), channel);
      }
    }
    store_element(to, data, index, value);
  }
};

inline int64_t lookup_bytes(const Store& store, int32_t channels) {
  if (store.lookup == nullptr) return 0;
  return int64_t{store.lookup_pitch != 0 ? channels : 1} * 256 * element_size(store.to);
}

// The factor of torchvision's to_dtype(scale=True).
inline double range_scale(tvr_dtype from, tvr_dtype to) {
  const auto levels = [](tvr_dtype dtype) {  // the largest integer value, plus one
    return visit(dtype, [](auto element) {
      using T = decltype(element);
      return std::is_integral_v<T> ? std::ldexp(1.0, std::numeric_limits<T>::digits) : 2.0;
    });
  };
  if (is_floating(to)) return is_floating(from) ? 1 : 1 / (levels(from) - 1);
  return is_floating(from) ? levels(to) - 1e-3 : levels(to) / levels(from);
}

}  // namespace tvr
