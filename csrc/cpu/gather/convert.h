// The store step for values that were only picked, in loops for the compiler to vectorise. Each
// instruction set includes this file where its target is in force. `Set` is a type of its own, so
// that the linker cannot mix code for different targets.
#pragma once

#include "cpu/gather/kernels.h"

namespace tvr::cpu {

template <class Set>
class Converter {
 public:
  static ConvertRow* select(const Store& store) {
    ConvertRow* chosen = nullptr;
    visit(store.from, [&]<class From>(From) {
      visit(store.to, [&]<class To>(To) {
        if constexpr (!std::is_integral_v<To> && !std::is_same_v<To, Bool>) {
          chosen = convert<From, To>;
        }
      });
    });
    return chosen;
  }

 private:
  static constexpr int64_t kPiece = 512;

  // `given` is copied, so that the compiler can take the test of `mean` out of the loop.
  template <class From, class Real>
  [[gnu::noinline]] static void normalise(const Store& given, const From* from, int64_t count,
                                          int32_t channel, Real* __restrict numbers) {
    const Store store = given;
    using Exact = std::conditional_t<sizeof(From) <= 2, Real, double>;
    for (int64_t i = 0; i < count; ++i) {
      numbers[i] = store.normalise(static_cast<Real>(widen<Exact>(from[i])), channel);
    }
  }

  template <class Real, class To>
  [[gnu::noinline]] static void write(const Real* numbers, int64_t count, To* target,
                                      int64_t step) {
    for (int64_t i = 0; i < count; ++i) target[i * step] = narrow<To>(numbers[i]);
  }

  // Its loops are not inlined, so that each serves many pairs of types.
  template <class From, class To>
  static void convert(const Store& store, const void* elements, int64_t count, int32_t channel,
                      void* data, int64_t step) {
    using Real = std::conditional_t<std::is_same_v<To, double>, double, float>;
    const From* from = static_cast<const From*>(elements);
    To* target = static_cast<To*>(data);
    if constexpr (std::is_same_v<To, Real>) {
      if (step == 1) return normalise(store, from, count, channel, target);
    }
    for (int64_t first = 0; first < count; first += kPiece) {
      const int64_t piece = std::min(kPiece, count - first);
      Real numbers[kPiece];
      normalise(store, from + first, piece, channel, numbers);
      write(numbers, piece, target + first * step, step);
    }
  }
};

}  // namespace tvr::cpu
