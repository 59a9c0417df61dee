// A vector of a row's bytes, or as much of one as the row has left. passes.h describes Simd.
#pragma once

#include "cpu/fixed/kernels.h"

namespace tvr::cpu {

template <class Simd>
struct RowAccess {
  using Vec = typename Simd::Vec;
  static constexpr int64_t kBytes = sizeof(Vec);

  [[gnu::always_inline]] static Vec load(const uint8_t* from, int64_t left) {
    if (left < kBytes) return load_first(from, left);
    Vec v;
    std::memcpy(&v, from, kBytes);
    return v;
  }

  [[gnu::always_inline]] static void store(Vec v, uint8_t* to, int64_t left) {
    if (left < kBytes) return store_first(v, to, left);
    std::memcpy(to, &v, kBytes);
  }

 private:
  static Vec load_first(const uint8_t* from, int64_t bytes) {
    if constexpr (Simd::kHasMasks) {
      return Simd::load_first(from, bytes);
    } else {
      Vec v{};
      std::memcpy(&v, from, bytes);
      return v;
    }
  }

  static void store_first(Vec v, uint8_t* to, int64_t bytes) {
    if constexpr (Simd::kHasMasks) {
      Simd::store_first(v, to, bytes);
    } else {
      std::memcpy(to, &v, bytes);
    }
  }
};

}  // namespace tvr::cpu
