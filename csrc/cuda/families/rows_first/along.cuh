// The filter along a row, whose weights stay in a thread's registers.
#pragma once

#include "cuda/families/rows_first/strip.cuh"

namespace tvr::cuda::rows_first {

// Adds a term to a sum. If kCareful, it leaves out those of weight zero.
template <class T, class Sums, bool kCareful, class Sum>
__device__ __forceinline__ Sum add_term(Sum weight, Sum value, Sum sum) {
  return !kCareful || takes<T>(weight) ? Sums::add(weight, value, sum) : sum;
}

// Consecutive bytes from anywhere in shared memory, as Values gives them. Reading them as words
// takes a few more instructions, but far fewer loads. It may read the word after their last.
template <int kCount>
class Bytes {
 public:
  __device__ __forceinline__ explicit Bytes(SharedAddress from) {
    const uint32_t* const aligned = shared_pointer<uint32_t>(from & ~3u);
#pragma unroll
    for (int i = 0; 4 * i < kCount; ++i) {
      const uint32_t next = 4 * i + 1 < kCount ? aligned[i + 1] : 0;
      words_[i].bits = word_from(aligned[i], next, from);
    }
  }

  __device__ __forceinline__ float operator[](int i) const {
#ifdef __CUDA_ARCH__
    // As a product, this byte goes to the unit that has less to do.
    if (i % 4 == 1) return bit_cast<float>(__dp4a(words_[i / 4].bits, 0x100u, 0u));
#endif
    return words_[i / 4][i % 4];
  }

 private:
  // The four bytes of `low` and `high` from byte `first` modulo 4 on.
  static __device__ __forceinline__ uint32_t word_from(uint32_t low, uint32_t high,
                                                       uint32_t first) {
#ifdef __CUDA_ARCH__
    asm("prmt.b32.f4e %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(first));
    return low;
#else
    return __funnelshift_r(low, high, first * 8);
#endif
  }

  Values<uint8_t, 4> words_[(kCount + 3) / 4];
};

template <class Columns, class Sums, int kTaps, bool kCareful>
class RowFilter {
 public:
  using T = typename Columns::T;
  using Sum = typename Sums::Sum;
  static constexpr int kColumns = Columns::kColumns, kLanes = Columns::kLanes;
  using Results = Sum[Columns::kValues];

  template <class Strip>
  __device__ __forceinline__ RowFilter(const RowsFirstTask& task, const Strip& strip,
                                       Columns columns, const Sums& arithmetic,
                                       SharedAddress line_at)
      : columns_(columns),
        arithmetic_(arithmetic),
        pixel_pitch_(uniform(task.line.pixel_pitch.value)),
        taps_(Columns::kTriples ? uniform(task.job.x.taps) : kTaps) {
#pragma unroll
    for (int q = 0; q < kColumns; ++q) {
      const Column& column = strip.columns[q];
      const Sum* const weights =
          WindowRecord<Sum>::in(task.tables.columns, taps_, column.x).weights();
#pragma unroll
      for (int k = 0; k < kTaps; ++k) weights_[q][k] = k < taps_ ? __ldg(weights + k) : 0;
      if constexpr (Columns::kTriples) last_weights_[q] = __ldg(weights + taps_ - 1);
      from_[q] = fresh(line_at + column.at);
    }
  }

  // Of the row that lies `row` bytes into the ring.
  __device__ __forceinline__ void operator()(int32_t row, Results& sums) const {
    if constexpr (Columns::kTriples) {
      add_windows(row, sums);
    } else {
      add_taps(row, sums);
    }
#pragma unroll
    for (Sum& sum : sums) sum = arithmetic_.end_along(sum);
  }

 private:
  __device__ __forceinline__ void add(int q, int k, float value, Sum& sum) const {
    sum = add_term<T, Sums, kCareful>(weights_[q][k], bit_cast<Sum>(value),
                                      k == 0 ? arithmetic_.start_along() : sum);
  }

  // With a load for each tap.
  __device__ __forceinline__ void add_taps(int32_t row, Results& sums) const {
#pragma unroll
    for (int k = 0; k < kTaps; ++k) {
      const int32_t tap = fresh(row + k * pixel_pitch_);
#pragma unroll
      for (int q = 0; q < kColumns; ++q) {
        const auto pixel = Values<T, kLanes>::read(from_[q] + tap);
#pragma unroll
        for (int i = 0; i < kLanes; ++i) add(q, k, pixel[i], sums[q * kLanes + i]);
      }
    }
  }

  // A window of triples is one run of bytes. There is code for each even number of taps.
  __device__ __forceinline__ void add_windows(int32_t row, Results& sums) const {
    with_constant<kTaps / 2 + 1, kLeastTriples / 2>(taps_ / 2, [&](auto pairs) TVR_INLINED {
      constexpr int kBytes = 2 * pairs.value * kLanes;
#pragma unroll
      for (int q = 0; q < kColumns; ++q) {
        if (!columns_.is_live(q)) break;
        const Bytes<kBytes> window(from_[q] + row);
#pragma unroll
        for (int at = 0; at < kBytes; ++at)
          add(q, at / kLanes, window[at], sums[q * kLanes + at % kLanes]);
      }
    });
    if (taps_ % 2 == 0) return;
    const int32_t last = row + (taps_ - 1) * kLanes;
#pragma unroll
    for (int v = 0; v < Columns::kValues; ++v) {
      const float value = Values<T>::read(from_[v / kLanes] + last + v % kLanes)[0];
      sums[v] = Sums::add(last_weights_[v / kLanes], value, sums[v]);
    }
  }

  const Columns columns_;
  const Sums& arithmetic_;
  const int32_t pixel_pitch_, taps_;
  Sum weights_[kColumns][kTaps], last_weights_[kColumns];
  SharedAddress from_[kColumns];
};

}  // namespace tvr::cuda::rows_first
