// The source on its way to the first pass: 32 lines at a time into a stage in shared memory, and
// from there into operands. Column g of the jth of a step's four products is line 4 * g + j, so
// that a thread's results are eight lines in a row.
#pragma once

#include "cuda/families/mma/part.cuh"
#include "cuda/families/mma/product.cuh"

namespace tvr::cuda {

// Copies a chunk, or as much of it as lies in the source.
inline __device__ __attribute__((noinline)) void copy_at_edge(SharedAddress memory,
                                                              SharedAddress to, const char* from) {
  const MmaTask& task = shared_pointer<Block>(memory)->task;
  copy_clipped(to, from, static_cast<const char*>(task.job.src.data), task.src_end);
}

template <bool kVerticalFirst>
class Source {
 public:
  // `part` need not be in `memory` yet.
  __device__ __forceinline__ Source(SharedAddress memory, const Part& part)
      : memory_(memory), task_(shared_pointer<Block>(memory)->task), part_(part) {}

  // For a band that starts at `line`.
  __device__ __forceinline__ uint32_t first_lead(int32_t line) const {
    return reinterpret_cast<uintptr_t>(at(line)) % kKept;
  }

  // The lines at which a step can start and be sure that its chunks lie inside the tensor.
  __device__ __forceinline__ Band safe_lines(int32_t line) const {
    const char* const end = kVerticalFirst
                                ? advanced(part_.src + part_.end_line, part_.length - 1, stride())
                                : advanced(part_.src + part_.length, part_.end_line - 1, stride());
    const int32_t margin = kVerticalFirst || stride() < kChunk ? kChunk : 1;
    return {line + (at(line) - kChunk < task_.job.src.data),
            end + kChunk > task_.src_end ? part_.end_line - margin - kSlab + 1 : INT32_MAX};
  }

  // Starts to copy the 32 lines from `line` on, or as many as the band has.
  __device__ __forceinline__ void fetch(int32_t line, SharedAddress stage) const {
    const int32_t lines = min(part_.end_line - line, kSlab);
    if (lines <= 0) return;
    if (line >= part_.safe.begin && line < part_.safe.end) [[likely]] {
      for_each_chunk<kVerticalFirst ? 4 : 5>(line, lines, stage,
                                             [](SharedAddress to, const char* from, bool wanted) {
                                               copy_async<kVerticalFirst>(to, from, wanted);
                                             });
    } else {
      for_each_chunk<1>(line, lines, stage, [&](SharedAddress to, const char* from, bool wanted) {
        if (wanted) copy_at_edge(memory_, to, from);
      });
    }
  }

  // The first byte of a thread's two words of a slab.
  __device__ __forceinline__ int32_t word_offset(int word) const {
    const int t = threadIdx.x % 4;
    return alignment() == 8 ? 8 * t + 4 * word : 4 * t + 16 * word;
  }

  // Where this thread's part of the jth product starts, for a tile at the start of a stage of rows.
  __device__ __forceinline__ uint32_t product_offset(int j) const {
    const int row = threadIdx.x % kWarp / 4 * 4 + j;
    return place_of(row) + lead(row) + word_offset(0);
  }

  template <int kAlignment>
  static __device__ __forceinline__ OperandB read_row(SharedAddress address, int slab) {
    if constexpr (kAlignment == 8) return shared_pointer<OperandB>(address)[slab * 4];
    const uint32_t* words =
        shared_pointer<uint32_t>(kAlignment == 4 ? address : address & ~3u) + slab * 8;
    if constexpr (kAlignment == 4) return {{words[0], words[4]}};
    return {{__funnelshift_r(words[0], words[1], address * 8),
             __funnelshift_r(words[4], words[5], address * 8)}};
  }

  // Where this thread's words of a slab of columns start: one in each of eight rows, if the slab
  // starts at `row`, which is a multiple of 8.
  __device__ __forceinline__ void find_columns(SharedAddress stage, uint32_t row,
                                               SharedAddress (&words)[8]) const {
    const uint32_t thread = fresh(threadIdx.x);
    row += thread % 4 * 8;
    const SharedAddress first = stage + row / 8 * kEightShortRows + thread % kWarp / 4 * 4;
#pragma unroll
    for (int i = 0; i < 8; ++i) words[i] = first + i * kShortRowBytes + lead(row + i);
  }

  // All four products' operands, from those words of a later slab.
  static __device__ __forceinline__ void read_columns(const SharedAddress (&words)[8], int slab,
                                                      OperandB (&products)[4]) {
#pragma unroll
    for (int word = 0; word < 2; ++word) {
      uint32_t in[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        in[i] = unaligned_word(words[4 * word + i], slab * kSlab / 8 * kEightShortRows);
      }
      transpose_bytes(in);
#pragma unroll
      for (int j = 0; j < 4; ++j) products[j].words[word] = in[j];
    }
  }

  __device__ __forceinline__ int32_t alignment() const {
    return kVerticalFirst ? 8 : task_.alignment;
  }

  // Calls f with that as a std::integral_constant.
  template <class F>
  __device__ __forceinline__ void with_alignment(F f) const {
    if (alignment() == 8) {
      f(std::integral_constant<int, 8>{});
    } else if (alignment() == 4) {
      f(std::integral_constant<int, 4>{});
    } else {
      f(std::integral_constant<int, 1>{});
    }
  }

 private:
  static constexpr int kKept = kept_alignment(kVerticalFirst);

  // Calls copy(to, from, wanted) for this thread's chunks, kAtOnce at a time. Of columns, four
  // threads share a row. Of rows, eight share a cache line, which makes one request of their
  // copies.
  template <int kAtOnce, class Copy>
  __device__ __forceinline__ void for_each_chunk(int32_t line, int32_t lines, SharedAddress stage,
                                                 Copy copy) const {
    constexpr int kAcross = kVerticalFirst ? 4 : kCacheLine / kChunk, kDown = kMmaThreads / kAcross;
    const uint32_t thread = fresh(threadIdx.x);
    const int32_t mine = thread % kAcross * kChunk, first_row = thread / kAcross;
    if constexpr (kVerticalFirst) {
      const int32_t byte = mine - lead(first_row);
      const char* from = advanced(at(line) + byte, first_row, stride());
      SharedAddress to = stage + place_of(first_row) + mine;
#pragma unroll 1
      for (int32_t left = byte < lines ? part_.length - first_row : 0; left > 0;
           left -= kAtOnce * kDown) {
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) {
          copy(to + i * kDown / 8 * kEightShortRows, advanced(from, i * kDown, stride()),
               i * kDown < left);
        }
        from = advanced(from, kAtOnce * kDown, stride());
        to += kAtOnce * kDown / 8 * kEightShortRows;
      }
    } else {
      constexpr int kRows = 2;
      static_assert(kRows * kDown == kSlab);
      const char* from[kRows];
      SharedAddress to[kRows];
      int32_t left[kRows];
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const int32_t row = first_row + r * kDown;
        const uint32_t place = place_of(first_row) + r * place_of(kDown);
        const char* const start = at(line + row);
        const auto low = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(start));
        int32_t byte = mine - low % kCacheLine;
        from[r] = start + byte;
        to[r] = stage + place + low % kKept + byte;
        left[r] = row < lines ? part_.length - byte : 0;
        copy(to[r], from[r], byte > -kChunk && left[r] > 0);
      }
#pragma unroll 1
      while (max(left[0], left[1]) > kCacheLine) {
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
#pragma unroll
          for (int i = 1; i <= kAtOnce; ++i) {
            copy(to[r] + i * kCacheLine, from[r] + i * kCacheLine, i * kCacheLine < left[r]);
          }
          to[r] += kAtOnce * kCacheLine;
          from[r] += kAtOnce * kCacheLine;
          left[r] -= kAtOnce * kCacheLine;
        }
      }
    }
  }

  __device__ __forceinline__ int32_t stride() const {
    return static_cast<int32_t>(task_.job.src.y);
  }
  __device__ __forceinline__ const char* at(int32_t line) const {
    return kVerticalFirst ? part_.src + line : advanced(part_.src, line, stride());
  }

  // The bytes before a row's first in its stage. They are the same at every step.
  __device__ __forceinline__ uint32_t lead(uint32_t row) const {
    return (part_.first_lead + row * stride()) % kKept;
  }

  // The rows of one product lie together. Where a thread loads single words, odd ones come after
  // even ones: their leads differ by 16 if at all, and the eight then meet in no bank.
  __device__ __forceinline__ uint32_t place_of(uint32_t row) const {
    if constexpr (kVerticalFirst) return row / 8 * kEightShortRows + row % 8 * kShortRowBytes;
    const uint32_t g = row / 4;
    return (row % 4 * 8 + (alignment() == 8 ? g : g / 2 + g % 2 * 4)) * task_.row_bytes;
  }

  const SharedAddress memory_;
  const MmaTask& task_;
  const Part& part_;
};

}  // namespace tvr::cuda
