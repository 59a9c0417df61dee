#include "cpu/gather/convert.h"

#include <algorithm>
#include <type_traits>

namespace tvr::cpu {
namespace {

constexpr int64_t kPiece = 512;

// `store` is a copy, so that the compiler can take its test of `mean` out of the loop.
template <class Real>
void normalise(const Store store, const void* elements, int64_t first, int64_t count,
               int32_t channel, Real* __restrict numbers) {
  visit(store.from, [&]<class T>(T) {
    const T* from = static_cast<const T*>(elements) + first;
    using Exact = std::conditional_t<sizeof(T) <= 2, Real, double>;
    for (int64_t i = 0; i < count; ++i) {
      numbers[i] = store.normalise(static_cast<Real>(widen<Exact>(from[i])), channel);
    }
  });
}

template <class T>
void convert_to(const Store& store, const void* elements, int64_t count, int32_t channel, T* target,
                int64_t step) {
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
  for (int64_t first = 0; first < count; first += kPiece) {
    const int64_t piece = std::min(kPiece, count - first);
    if constexpr (std::is_same_v<T, Real>) {
      if (step == 1) {
        normalise(store, elements, first, piece, channel, target + first);
        continue;
      }
    }
    Real numbers[kPiece];
    normalise(store, elements, first, piece, channel, numbers);
    for (int64_t i = 0; i < piece; ++i) target[(first + i) * step] = narrow<T>(numbers[i]);
  }
}

}  // namespace

void convert_row(const Store& store, const void* elements, int64_t count, int32_t channel,
                 void* target, int64_t step) {
  visit(store.to, [&]<class T>(T) {
    if constexpr (!std::is_integral_v<T> && !std::is_same_v<T, Bool>) {
      convert_to(store, elements, count, channel, static_cast<T*>(target), step);
    }
  });
}

}  // namespace tvr::cpu
