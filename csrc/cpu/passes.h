// The filter's kernels, written once for all instruction sets. Each set includes this file where
// its compiler target is in force, and supplies a class `Simd` with:
//
//   Real, Vec, kLanes                 a vector of kLanes numbers, with operators and indexing
//   splat(x), multiply_add(a, b, c)
//   load(elements)                    kLanes elements as numbers
//   rounded<T>(v)                     the numbers that storing as T and loading again would give
//   transpose(block)                  kLanes vectors, in place
//   store(block, elements, stride)    kLanes columns, to as many rows
//
// Everything here is a template of Simd, so the linker cannot mix code for different targets.
#pragma once

#include "cpu/kernels.h"

namespace tvr::cpu {

template <class Simd>
class Passes {
  using Real = typename Simd::Real;
  using Vec = typename Simd::Vec;
  static constexpr int kLanes = Simd::kLanes;

 public:
  static Kernels<Real> select(const char* name, const Store& store) {
    Kernels<Real> kernels{name, kLanes, nullptr, horizontal, nullptr, nullptr};
    const auto set_source = [&]<class T>(T) { kernels.vertical = vertical<T>; };
    const auto set_target = [&]<class T>(T) { kernels.write = write<T>; };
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
  static constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

  // Consecutive elements, or those at `offsets`.
  template <class T>
  static Vec load(const T* row, const int64_t* offsets) {
    if (offsets == nullptr) return Simd::load(row);
    T elements[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) elements[lane] = row[offsets[lane]];
    return Simd::load(elements);
  }

  // kVectors * kLanes columns of a band.
  template <int kVectors, class T>
  [[gnu::always_inline]] static void sum_rows(const T* source, int64_t row_stride,
                                              const Taps<Real>& rows, Vec* out,
                                              const int64_t* offsets = nullptr) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const Window window = rows.windows[lane];
      const Real* weights = rows.weights + lane * rows.taps;
      const T* row = source + window.first * row_stride;
      int64_t k = 0;
      do {
        const bool first_block = k == 0;
        // Adding to -0 changes nothing, so a row that is only picked keeps the sign of its zeros.
        Vec sums[kVectors];
        for (Vec& sum : sums) sum = Simd::splat(window.count > 0 ? -0.0 : 0.0);
        for (const int64_t end = least(k + kBlockTaps, window.count); k < end; ++k) {
          const Vec weight = Simd::splat(weights[k]);
          __builtin_prefetch(row + 256 / sizeof(T));
          for (int v = 0; v < kVectors; ++v) {
            sums[v] = Simd::multiply_add(weight, load(row + v * kLanes, offsets), sums[v]);
          }
          row += row_stride;
        }
        if (!first_block) {
          for (int v = 0; v < kVectors; ++v) sums[v] += out[v * kLanes + lane];
        }
        for (int v = 0; v < kVectors; ++v) out[v * kLanes + lane] = sums[v];
      } while (k < window.count);
    }
    for (int v = 0; v < kVectors; ++v) Simd::transpose(out + v * kLanes);
  }

  template <class T>
  static void vertical(const Run& run, int64_t loadable, const Taps<Real>& taps, Real* columns) {
    const auto [data, length, step, row_stride] = run;
    const Taps<Real> rows = taps;
    const T* source = static_cast<const T*>(data);
    Vec* out = reinterpret_cast<Vec*>(columns);
    int64_t i = 0;
    for (; i + 8 * kLanes <= loadable; i += 8 * kLanes) {
      sum_rows<8>(source + i, row_stride, rows, out + i);
    }
    for (; i + 3 * kLanes <= loadable; i += 3 * kLanes) {
      sum_rows<3>(source + i, row_stride, rows, out + i);
    }
    for (; i + kLanes <= loadable; i += kLanes) {
      sum_rows<1>(source + i, row_stride, rows, out + i);
    }
    for (; i < length; i += kLanes) {
      int64_t offsets[kLanes];  // lanes past the end repeat the last element
      for (int lane = 0; lane < kLanes; ++lane) offsets[lane] = least(lane, length - 1 - i) * step;
      sum_rows<1>(source + i * step, row_stride, rows, out + i, offsets);
    }
  }

  // Taps [begin, end) of each output. Blocks after the first add to what is there.
  template <int kChannels, bool kFirstBlock>
  [[gnu::noinline]] static void sum_pixels(const Vec* in, Order from, Taps<Real> taps,
                                           int64_t begin, int64_t end, int64_t pixels, Vec* out,
                                           Order to) {
    // A picked value keeps the sign of its zero. In a sum that sign must not depend on what the
    // taps of weight zero happen to read.
    const Vec zero = Simd::splat(taps.taps == 1 ? -0.0 : 0.0);
    for (int64_t x = 0; x < pixels; x += kPixelsAtOnce) {
      const Vec* windows[kPixelsAtOnce];
      Vec sums[kPixelsAtOnce][kChannels];
      for (int p = 0; p < kPixelsAtOnce; ++p) {
        windows[p] = in + taps.windows[x + p].first * from.pixel;
        for (Vec& sum : sums[p]) sum = zero;
      }
      int64_t k = begin;
      do {
        for (int p = 0; p < kPixelsAtOnce; ++p) {
          const Vec weight = Simd::splat(taps.weights[(x + p) * taps.taps + k]);
          for (int c = 0; c < kChannels; ++c) {
            const Vec value = windows[p][k * from.pixel + c * from.channel];
            sums[p][c] = Simd::multiply_add(weight, value, sums[p][c]);
          }
        }
      } while (++k < end);
      for (int p = 0; p < kPixelsAtOnce; ++p) {
        for (int c = 0; c < kChannels; ++c) {
          Vec& result = out[(x + p) * to.pixel + c * to.channel];
          result = kFirstBlock ? sums[p][c] : result + sums[p][c];
        }
      }
    }
  }

  template <int kChannels>
  static void sum_blocks(const Vec* in, Order from, const Taps<Real>& taps, int64_t pixels,
                         Vec* out, Order to) {
    for (int64_t k = 0; k < taps.taps; k += kBlockTaps) {
      const auto sum = k == 0 ? sum_pixels<kChannels, true> : sum_pixels<kChannels, false>;
      sum(in, from, taps, k, least(k + kBlockTaps, taps.taps), pixels, out, to);
    }
  }

  static void horizontal(const Real* in, Order from, const Taps<Real>& taps, int64_t pixels,
                         int64_t channels, Real* out, Order to) {
    for (int64_t c = 0; c < channels;) {
      const int64_t left = channels - c, count = left == 4 ? 2 : least(left, 3);
      const auto sum = count == 3 ? sum_blocks<3> : (count == 2 ? sum_blocks<2> : sum_blocks<1>);
      sum(reinterpret_cast<const Vec*>(in) + c * from.channel, from, taps, pixels,
          reinterpret_cast<Vec*>(out) + c * to.channel, to);
      c += count;
    }
  }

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
  static void write(const Real* columns, const Run& run, int rows) {
    const auto [data, length, step, row_stride] = run;
    const Vec* in = reinterpret_cast<const Vec*>(columns);
    T* target = static_cast<T*>(data);
    if (step == 1 && length >= kLanes && rows == kLanes) {
      for (int64_t next = 0; next < length; next += kLanes) {
        const int64_t i = least(next, length - kLanes);  // the last block overlaps the one before
        Simd::store(in + i, target + i, row_stride);
      }
      return;
    }
    for (int64_t i = 0; i < length; i += kLanes) {
      T block[kLanes][kLanes];
      Simd::store(in + i, block[0], kLanes);
      const int64_t count = least(kLanes, length - i);
      for (int row = 0; row < kLanes && row < rows; ++row) {
        T* to = target + row * row_stride + i * step;
        if (step == 1 && count == kLanes) {
          __builtin_memcpy(to, block[row], sizeof block[row]);
        } else {
          for (int k = 0; k < kLanes && k < count; ++k) to[k * step] = block[row][k];
        }
      }
    }
  }
};

}  // namespace tvr::cpu
