// The filter's kernels, written once for all instruction sets. Each set includes this file where
// its compiler target is in force, and supplies a class `Simd` with:
//
//   Real, Vec, kLanes                    a vector of kLanes numbers, with operators and indexing
//   splat(x), multiply_add(a, b, c)
//   load(elements), store(v, elements)   kLanes elements; integers only if Real is double
//   rounded<T>(v)                        the numbers that storing as T and loading again would give
//   transpose(at, rows)                  the kLanes vectors at(0), at(1)..., which may be unaligned
//   store_columns(v, elements, stride)   kStoreColumns<T> vectors, as columns of kLanes rows
//
// Every function here is a template of Simd, so the linker cannot mix code for different targets.
#pragma once

#include "cpu/filter/blend.h"
#include "cpu/filter/deep.h"
#include "cpu/filter/horizontal.h"
#include "cpu/filter/kernels.h"
#include "cpu/filter/vertical.h"

namespace tvr::cpu {

template <class Simd>
class Passes {
  using Real = typename Simd::Real;
  using Vec = typename Simd::Vec;
  static constexpr int kLanes = Simd::kLanes;
  static_assert(kMostLanes % kLanes == 0);

 public:
  static FilterKernels<Real> select(const char* name, const Store& store) {
    FilterKernels<Real> kernels{};
    kernels.name = name;
    kernels.lanes = kLanes;
    kernels.horizontal = Horizontal<Simd>::run;
    kernels.vertical_of_sums = Vertical<Simd, Real>::run;
    kernels.deep_vertical_of_sums = Deep<Simd, Real, Real>::run;
    const auto set_source = [&]<class T>(T) {
      kernels.vertical = Vertical<Simd, T>::run;
      kernels.vertical_picking = Vertical<Simd, T>::pick;
      kernels.blend = Blend<Simd, T>::run;
    };
    const auto set_target = [&]<class T>(T) {
      kernels.write = write<T>;
      if constexpr (!std::is_integral_v<T> && !std::is_same_v<T, Bool>) {
        if (store.converts()) return;
        kernels.deep_vertical = Deep<Simd, T, Real>::run;
        kernels.deep_horizontal = Deep<Simd, Real, T>::run;
      }
    };
    if constexpr (std::is_same_v<Real, double>) {
      visit(store.from, set_source);
      if (!store.converts()) visit(store.to, set_target);
    } else {
      visit_tuned(store.from, set_source);
      if (store.converts() && !(is_tuned(store.to) && is_floating(store.to))) return kernels;
      visit_tuned(store.to, set_target);
      if (store.converts()) {
        visit_tuned(store.from, [&]<class T>(T) { kernels.normalise = normalise<T>; });
      }
    }
    return kernels;
  }

 private:
  template <class T>
  static void normalise(Real* columns, int64_t count, int64_t stride, const Store& store,
                        int32_t channel) {
    const Vec scale = Simd::splat(store.scale);
    const Vec mean = Simd::splat(store.mean != nullptr ? store.mean[channel] : 0);
    const Vec std = Simd::splat(store.mean != nullptr ? store.std[channel] : 1);
    for (int64_t i = 0; i < count; ++i) {
      Vec& column = reinterpret_cast<Vec*>(columns)[i * stride];
      column = (Simd::template rounded<T>(column) * scale - mean) / std;
    }
  }

  template <class T>
  static void write(const Real* columns, const Run& run, int rows, const int32_t* places) {
    const int64_t length = run.length, step = run.step, row_stride = run.row_stride;
    const Vec* in = reinterpret_cast<const Vec*>(columns);
    T* target = static_cast<T*>(run.data);
    constexpr int kColumns = Simd::template kStoreColumns<T>;
    if (step == 1 && length >= kColumns && rows == kLanes && places == nullptr) {
      for (int64_t next = 0; next < length; next += kColumns) {
        const int64_t i =
            std::min(next, length - kColumns);  // the last block overlaps the one before
        Simd::store_columns(in + i, target + i, row_stride);
      }
      return;
    }
    T* starts[kLanes];
    for (int row = 0; row < kLanes && row < rows; ++row) {
      starts[row] = target + (places != nullptr ? places[row] - places[0] : row) * row_stride;
    }
    for (int64_t i = 0; i < length; i += kColumns) {
      T block[kLanes][kColumns];
      Simd::store_columns(in + i, block[0], kColumns);
      const int64_t count = std::min<int64_t>(kColumns, length - i);
      if (step == 1 && count == kColumns) {
        for (int row = 0; row < kLanes && row < rows; ++row) {
          std::memcpy(starts[row] + i, block[row], sizeof block[row]);
        }
        continue;
      }
      for (int row = 0; row < kLanes && row < rows; ++row) {
        T* to = starts[row] + i * step;
        for (int k = 0; k < kColumns && k < count; ++k) to[k * step] = block[row][k];
      }
    }
  }
};

}  // namespace tvr::cpu
