// From a thread's sums for a row of the output to memory.
#pragma once

#include "cuda/families/rows_first/strip.cuh"

namespace tvr::cuda::rows_first {

template <class Columns, class Sums, bool kConverts>
class RowStore {
 public:
  using T = typename Columns::T;
  static constexpr int kLanes = Columns::kLanes, kValues = Columns::kValues;
  using Results = typename Sums::Sum[kValues];

  template <class Strip>
  __device__ __forceinline__ RowStore(const RowsFirstTask& task, const Store& store,
                                      const Strip& strip, Columns columns, const Sums& arithmetic)
      : columns_(columns),
        arithmetic_(arithmetic),
        store_(store),
        size_(kConverts ? element_size(store.to) : sizeof(T)),
        one_(uniform(1)),
        row_bytes_(uniform(static_cast<int32_t>(task.job.dst.y * size_))),
        lane_bytes_(Columns::kTriples ? uniform(static_cast<int32_t>(task.job.dst.c * size_)) : 0),
        pack_bits_(uniform(task.shape.pack_bits)),
        dst_(advanced(strip.dst, strip.columns[0].dst, one_)) {
#pragma unroll
    for (int q = 0; q < Columns::kColumns; ++q)
      to_[q] = fresh(strip.columns[q].dst - strip.columns[0].dst);
#pragma unroll
    for (int i = 0; i < kFinishers; ++i)
      finishers_[i] = {store, Columns::kTriples ? i : strip.columns[i].channel};
  }

  __device__ __forceinline__ void operator()(int32_t y, const Results& sums) const {
    constexpr bool kMayPack = kLanes == 1 && sizeof(T) < 4 && kValues % 2 == 0;
    char* const row = advanced(dst_, y, row_bytes_);
    if constexpr (kConverts) {
      store_.lookup != nullptr ? look_up(row, sums) : normalise(row, sums);
    } else if constexpr (kLanes > 1 && !Columns::kTriples) {
      in_packs<kLanes>(row, sums);
    } else if (kMayPack && sizeof(T) == 1 && kValues % 4 == 0 && pack_bits_ == 2) {
      in_packs<4>(row, sums);
    } else if (kMayPack && pack_bits_ != 0) {
      in_packs<2>(row, sums);
    } else {
      one_by_one(row, [&](int v) { return arithmetic_.finish(sums[v]); });
    }
  }

 private:
  static constexpr int kFinishers = Columns::kTriples ? kLanes : Columns::kColumns;

  __device__ __forceinline__ char* address(char* row, int q) const {
    return q == 0 ? row : advanced(row, to_[q], one_);
  }

  template <int kPack>
  __device__ __forceinline__ void in_packs(char* row, const Results& sums) const {
    if constexpr (kPack * sizeof(T) <= 4 && kValues % kPack == 0) {
#pragma unroll
      for (int v = 0; v < kValues; v += kPack)
        store_global(address(row, v / kLanes), arithmetic_.template pack<kPack>(sums + v));
    }
  }

  template <class ElementOf>
  __device__ __forceinline__ void one_by_one(char* row, ElementOf element_of) const {
#pragma unroll
    for (int v = 0; v < kValues; ++v) {
      if (!columns_.is_live(v / kLanes)) break;
      char* const pixel = address(row, v / kLanes);
      store_global(v % kLanes == 0 ? pixel : advanced(pixel, v % kLanes, lane_bytes_),
                   element_of(v));
    }
  }

  // In these two, what all dtypes have in common comes first, which keeps the kernel's loop short.

  __device__ __forceinline__ void look_up(char* row, const Results& sums) const {
    const char* entries[kValues];
#pragma unroll
    for (int v = 0; v < kValues; ++v)
      entries[v] = finishers_[v % kFinishers].entry(store_, size_, sums[v]);
    visit_bits(store_.to, [&]<class Bits>(Bits) {
      Bits elements[kValues];
#pragma unroll
      for (int v = 0; v < kValues; ++v) elements[v] = load_global<Bits>(entries[v]);
      one_by_one(row, [&](int v) { return elements[v]; });
    });
  }

  __device__ __forceinline__ void normalise(char* row, const Results& sums) const {
    float values[kValues];
#pragma unroll
    for (int v = 0; v < kValues; ++v)
      values[v] = finishers_[v % kFinishers].normalised(arithmetic_.end_down(sums[v]));
    with_float_type(store_.to, [&]<class Out>(Out) {
      one_by_one(row, [&](int v) { return narrow<Out>(values[v]); });
    });
  }

  const Columns columns_;
  const Sums& arithmetic_;
  const Store& store_;
  const int32_t size_;  // of an element
  const int32_t one_;   // a product is one instruction, where a 64-bit sum is two
  const int32_t row_bytes_, lane_bytes_, pack_bits_;
  char* const dst_;
  int32_t to_[Columns::kColumns];
  Finisher<T, kConverts> finishers_[kFinishers];
};

}  // namespace tvr::cuda::rows_first
