// The source on its way to the first pass: 32 lines at a time into a stage in shared memory, and
// from there into operands. Column g of the jth of a step's four products is line 4 * g + j, so
// that a thread's results are eight lines in a row.
#pragma once

#include "cuda/families/mma/part.cuh"
#include "cuda/families/mma/product.cuh"

namespace tvr::cuda {

// Copies `count` chunks, which may reach outside [begin, end).
inline __device__ __attribute__((noinline)) void copy_clipped(SharedAddress to, int32_t to_step,
                                                              const char* from, int32_t from_step,
                                                              int32_t count, const char* begin,
                                                              const char* end) {
#pragma unroll 1
  for (; count > 0; --count, to += to_step, from += from_step) {
    const bool whole = from >= begin && from + kChunk <= end;
    copy_async(to, from, whole);
#pragma unroll 1
    for (int i = 0; i < kChunk && !whole; ++i) {
      if (from + i >= begin && from + i < end) *shared_pointer<char>(to + i) = __ldg(from + i);
    }
  }
}

// A few threads share a row. If lines are rows, they take turns at the chunks of one; if they are
// columns, each copies one chunk of every few rows.
template <bool kVerticalFirst>
class Source {
 public:
  __device__ __forceinline__ Source(const MmaTask& task, const Part& part) : task_(task), part_(part) {}

  // For a band that starts at `line`.
  __device__ __forceinline__ uint32_t first_lead(int32_t line) const {
    return reinterpret_cast<uintptr_t>(at(line)) % kKept;
  }

  // Whether a copy of the lines from `line` on may reach outside the tensor.
  __device__ __forceinline__ bool near_an_end(int32_t line) const {
    const char* const end = kVerticalFirst
                                ? advanced(part_.src + part_.end_line, part_.length - 1, stride())
                                : advanced(part_.src + part_.length, part_.end_line - 1, stride());
    return at(line) - kKept < task_.job.src.data || end + kChunk > task_.src_end;
  }

  // Starts to copy the 32 lines from `line` on, or as many as the band has.
  __device__ __forceinline__ void fetch(int32_t line, SharedAddress stage) const {
    constexpr int32_t kToStep = kVerticalFirst ? kDown / 8 * kEightShortRows : kAcross * kChunk;
    constexpr uint32_t kInputStep = kVerticalFirst ? kDown : kAcross * kChunk;
    const int32_t from_step = kVerticalFirst ? kDown * stride() : kAcross * kChunk;
    const uint32_t thread = fresh(threadIdx.x), row = thread / kAcross;
    const int32_t mine = thread % kAcross * kChunk, byte = mine - lead(row);
    const int32_t lines = min(part_.end_line - line, kSlab);
    const bool wanted = lines > (kVerticalFirst ? max(byte, 0) : static_cast<int32_t>(row));
    int32_t left = wanted ? part_.length - (kVerticalFirst ? static_cast<int32_t>(row) : byte) : 0;
    const char* from = advanced(at(line) + byte, row, stride());
    SharedAddress to = stage + place_of(row) + mine;
    if (part_.near_an_end && left > 0) [[unlikely]] {
      const char* const begin = static_cast<const char*>(task_.job.src.data);
      const int32_t last = (left - 1) / kInputStep;
      if (from < begin || advanced(from, last, from_step) + kChunk > task_.src_end) {
        return copy_clipped(to, kToStep, from, from_step, last + 1, begin, task_.src_end);
      }
    }
#pragma unroll 1
    for (; left > 0; left -= kAtOnce * kInputStep, to += kAtOnce * kToStep) {
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        copy_async<kVerticalFirst>(to + i * kToStep, from + int64_t{i} * from_step,
                                   i * static_cast<int32_t>(kInputStep) < left);
      }
      from = advanced(from, kAtOnce, from_step);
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

  __device__ __forceinline__ int32_t alignment() const { return kVerticalFirst ? 8 : task_.alignment; }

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
  static constexpr int kAcross = kVerticalFirst ? 4 : kMmaThreads / kSlab, kDown = kMmaThreads / kAcross;
  static constexpr int kAtOnce = kVerticalFirst ? 4 : 8;

  __device__ __forceinline__ int32_t stride() const { return static_cast<int32_t>(task_.job.src.y); }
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

  const MmaTask& task_;
  const Part& part_;
};

}  // namespace tvr::cuda
