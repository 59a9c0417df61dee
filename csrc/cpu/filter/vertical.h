// The vertical pass over elements of type T. passes.h describes Simd.
#pragma once

#include "cpu/filter/kernels.h"

namespace tvr::cpu {

template <class Simd, class T>
class Vertical {
  using Real = typename Simd::Real;
  using Vec = typename Simd::Vec;
  static constexpr int kLanes = Simd::kLanes;

 public:
  static bool run(const Run& source, int64_t loadable, const Taps<Real>& rows, Real* columns) {
    Vec* out = reinterpret_cast<Vec*>(columns);
    const int64_t whole = std::min(source.length, loadable / kChunk * kChunk);
    const auto sum_block = [&](Stretch block, bool adds) {
      for (int lane = 0; lane < kLanes; lane += 2) {
        const Pair pair = pair_at(source, rows, lane, block, adds);
        if (adds && pair.counts[0] + pair.counts[1] == 0) continue;
        if (kMaySkip && rows.skips_zeros) [[unlikely]] {
          sum_pair<true, kMaySkip>(pair, source, 0, whole, out + lane * kWays);
        } else if (whole > 0) {
          sum_pair<true, false>(pair, source, 0, whole, out + lane * kWays);
        }
        if (whole < source.length) {
          sum_pair<false, kMaySkip>(pair, source, whole, source.length, out + lane * kWays);
        }
      }
    };
    if (rows.taps <= kTapsPerSum) {
      sum_block({0, INT32_MAX}, false);
    } else {
      // Every window takes its share of a block of rows while that is in the cache.
      std::fill_n(columns, round_up(source.length, kChunk) * kLanes, 0);
      for (int64_t row = rows.stretch.begin; row < rows.stretch.end; row += kTapsPerSum) {
        sum_block({row, row + kTapsPerSum}, true);
      }
    }
    return rows.top_up != 0 ? turn<true>(out, source.length, rows.top_up)
                            : turn<false>(out, source.length, 0);
  }

  // Where each window is one row or none, the words are transposed before they are taken apart.
  static bool pick(const Run& source, int64_t loadable, const Taps<Real>& rows, Real* columns) {
    Vec* out = reinterpret_cast<Vec*>(columns);
    T* const data = static_cast<T*>(source.data);
    const int64_t whole = std::min(round_up(source.length, kChunk), loadable / kChunk * kChunk);
    const T* picked[kLanes];
    Vec counts{};
    for (int lane = 0; lane < kLanes; ++lane) {
      const Window window = rows.windows[lane];
      picked[lane] = data + (window.count > 0 ? window.first : 0) * source.row_stride;
      counts[lane] = window.count;
    }
    const auto filled = counts > 0;
    Vec all{};
    for (int64_t i = 0, end = std::min(whole, source.length); i < end; i += kWays * kLanes) {
      Vec block[kLanes], turned[kLanes];
      for (const T* row : picked) __builtin_prefetch(row + i + source.ahead);
      if constexpr (kWays > 1 || std::is_same_v<T, Real>) {
        Simd::transpose([&](int lane) { return picked[lane] + i; }, turned);
      } else {
        for (int lane = 0; lane < kLanes; ++lane) block[lane] = load_words(picked[lane] + i);
        Simd::transpose([&](int lane) { return block + lane; }, turned);
      }
      for (int way = 0; way < kWays; ++way) {
        Vec picks[kLanes];
#pragma GCC unroll 16
        for (int k = 0; k < kLanes; ++k) {
          picks[k] = take_apart(filled ? turned[k] : Vec{}, way) * unit(way);
          out[i + k * kWays + way] = picks[k];
        }
        all += witness(picks);
      }
    }
    if (whole >= source.length) return is_finite(all);
    const Run rest{data + whole * source.step, source.length - whole, source.step,
                   source.row_stride};
    return run(rest, 0, rows, columns + whole * kLanes) && is_finite(all);
  }

 private:
  static constexpr int kChunk = kChunkVectors * kLanes;
  static constexpr bool kMaySkip = !std::is_integral_v<T>;

  // Narrow elements are cut out of 32-bit words with masks, which is faster than shuffling them
  // apart. That deals them out to kWays vectors in turn:
  //
  //   bytes    0 1 2 3 4 5 6 7 ...      vector 0: 0 4 8 ...     vector 1: 1 5 9 ...     and so on
  //
  // A transpose over every kWays-th vector of the buffer leaves the columns in order again.
  static constexpr int kWays =
      std::is_same_v<Real, float> && !std::is_same_v<T, Half> ? 4 / sizeof(T) : 1;

  // Where vector v of a chunk goes for the band's first row. The other rows follow kWays apart.
  static constexpr int place(int v) { return v / kWays * kWays * kLanes + v % kWays; }

  // What one is worth in vector v: the middle bytes of a word are not shifted down. A power of two
  // changes no rounding.
  static constexpr Real unit(int v) { return kWays == 4 && v < 3 ? Real{1} / (1 << 8 * v) : 1; }

  // kLanes words of kWays elements. If that is one, the words are already numbers.
  [[gnu::always_inline]] static Vec load_words(const T* elements) {
    if constexpr (kWays == 1) {
      return Simd::load(elements);
    } else {
      Vec words;
      std::memcpy(&words, elements, sizeof words);
      return words;
    }
  }

  [[gnu::always_inline]] static Vec take_apart(Vec loaded, int way) {
    if constexpr (kWays == 1) {
      return loaded;
    } else {
      static_assert(std::endian::native == std::endian::little);
      using Words [[gnu::vector_size(sizeof(Vec))]] = uint32_t;
      using Ints [[gnu::vector_size(sizeof(Vec))]] = int32_t;
      const Words words = Words(loaded);
      if constexpr (std::is_same_v<T, BFloat16>) {
        return Vec(way == 0 ? words << 16 : words & 0xffff0000);
      } else if constexpr (std::is_same_v<T, int16_t>) {
        return __builtin_convertvector(Ints(way == 0 ? words << 16 : words) >> 16, Vec);
      } else {
        const int shift = way * 8 * sizeof(T);
        const uint32_t mask = uint32_t{std::numeric_limits<T>::max()} << shift;
        return __builtin_convertvector(Ints(way == kWays - 1 ? words >> shift : words & mask), Vec);
      }
    }
  }

  [[gnu::always_inline]] static Vec load(const T* chunk, int v) {
    return take_apart(load_words(chunk + v / kWays * kWays * kLanes), v % kWays);
  }

  // The passes add up products of all that they write, since a finite total has only finite terms.
  // It starts from 1 to stay clear of subnormals, which some processors are slow at.
  template <size_t kCount>
  [[gnu::always_inline]] static Vec witness(const Vec (&sums)[kCount]) {
    Vec total = Simd::splat(1);
    for (size_t i = 0; i < kCount; i += 2) total = Simd::multiply_add(sums[i], sums[i + 1], total);
    return total;
  }

  [[gnu::always_inline]] static bool is_finite(Vec all) {
    if constexpr (std::is_integral_v<T>) return true;
    const Vec zeros = all - all;
    uint64_t words[sizeof(Vec) / sizeof(uint64_t)], bits = 0;
    std::memcpy(words, &zeros, sizeof words);
    for (const uint64_t word : words) bits |= word;
    return bits == 0;
  }

  // Transposes the sums of `length` elements, and says whether they are finite.
  template <bool kTopsUp>
  [[gnu::always_inline]] static bool turn(Vec* out, int64_t length, Real top_up) {
    Vec all{};
    for (Vec *chunk = out, *end = out + length; chunk < end; chunk += kChunk) {
#pragma GCC unroll 4
      for (int v = 0; v < kChunkVectors; ++v) {
        Vec turned[kLanes];
        Simd::transpose([=](int i) { return chunk + place(v) + i * kWays; }, turned);
        for (int i = 0; i < kLanes; ++i) {
          Vec sum = turned[i] * unit(v);
          if (kTopsUp) sum = Simd::multiply_add(Simd::splat(top_up), sum, sum);
          chunk[place(v) + i * kWays] = sum;
        }
        all += witness(turned);
      }
    }
    return is_finite(all);
  }

  // One block of taps for each of two output rows. The last `shared` source rows of the first are
  // the first of the second, and are loaded and converted once for both.
  struct Pair {
    const T* rows[2];
    const Real* weights[2];
    int64_t counts[2], shared;
    Real zeros[2];
    bool adds;  // to the sums of earlier blocks
  };

  [[gnu::always_inline]] static Pair pair_at(const Run& source, const Taps<Real>& rows, int lane,
                                             Stretch block, bool adds) {
    const Window* windows = rows.windows + lane;
    Pair pair;
    int64_t firsts[2];
    for (int r = 0; r < 2; ++r) {
      const int64_t first = std::max<int64_t>(windows[r].first, block.begin);
      pair.counts[r] = std::max(std::min<int64_t>(windows[r].end(), block.end) - first, int64_t{0});
      firsts[r] = pair.counts[r] > 0 ? first : windows[r].first;
      pair.rows[r] = static_cast<T*>(source.data) + firsts[r] * source.row_stride;
      pair.weights[r] = rows.weights + (lane + r) * rows.taps + (firsts[r] - windows[r].first);
      // Adding to -0 changes nothing, so a row that is only picked keeps the sign of its zeros.
      pair.zeros[r] = windows[r].count > 0 ? -0.0 : 0.0;
    }
    const int64_t shared = firsts[0] + pair.counts[0] - firsts[1];
    pair.shared = shared > 0 && shared <= std::min(pair.counts[0], pair.counts[1]) ? shared : 0;
    pair.adds = adds;
    return pair;
  }

  struct Sum {
    const Real* weights;
    Vec* vectors;
  };

  // Adds a chunk of `count` rows to each sum. Unless it is whole, it has `length` elements at most.
  template <bool kWhole, bool kSkips, class... Sums>
  [[gnu::always_inline]] static void add_rows(const T* row, const Run& source, int64_t length,
                                              int64_t count, Sums... sums) {
    for (int64_t k = 0; k < count; ++k, row += source.row_stride) {
      T copy[kChunk];
      if constexpr (kWhole) {
        for (int i = 0; i < kChunk; i += kCacheLine / sizeof(T)) {
          __builtin_prefetch(row + i + source.ahead);
        }
      } else {
        std::memset(copy, 0, sizeof copy);
        for (int i = 0; i < kChunk && i < length; ++i) copy[i] = row[i * source.step];
      }
      for (int v = 0; v < kChunkVectors; ++v) {
        const Vec values = load(kWhole ? row : copy, v);
        const auto add = [&](Sum sum) {
          if (kSkips && sum.weights[k] == 0) return;
          sum.vectors[v] = Simd::multiply_add(Simd::splat(sum.weights[k]), values, sum.vectors[v]);
        };
        (add(sums), ...);
      }
    }
  }

  // Elements [begin, end) of the two rows.
  template <bool kWhole, bool kSkips>
  [[gnu::noinline]] static void sum_pair(const Pair& pair, const Run source, int64_t begin,
                                         int64_t end, Vec* out) {
    const int64_t shared = pair.shared, before = pair.counts[0] - shared;
    const int64_t after = pair.counts[1] - shared;
    for (int64_t i = begin; i < end; i += kChunk) {
      const int64_t at = kWhole ? i : i * source.step;
      Vec a[kChunkVectors], b[kChunkVectors];
      for (Vec& sum : a) sum = Simd::splat(pair.zeros[0]);
      add_rows<kWhole, kSkips>(pair.rows[0] + at, source, end - i, before, Sum{pair.weights[0], a});
      for (Vec& sum : b) sum = Simd::splat(pair.zeros[1]);
      add_rows<kWhole, kSkips>(pair.rows[1] + at, source, end - i, shared,
                               Sum{pair.weights[0] + before, a}, Sum{pair.weights[1], b});
      add_rows<kWhole, kSkips>(pair.rows[1] + at + shared * source.row_stride, source, end - i,
                               after, Sum{pair.weights[1] + shared, b});
      if (pair.adds) [[unlikely]] {
        for (int v = 0; v < kChunkVectors; ++v) {
          a[v] += out[i + place(v)];
          b[v] += out[i + place(v) + kWays];
        }
      }
      for (int v = 0; v < kChunkVectors; ++v) {
        out[i + place(v)] = a[v];
        out[i + place(v) + kWays] = b[v];
      }
    }
  }
};

}  // namespace tvr::cpu
