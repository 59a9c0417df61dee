// The source on its way to the first pass: 32 lines at a time into a stage in shared memory, and
// from there into operands. Column g of the jth of a step's four products is line 4 * g + j, so
// that a thread's results are eight lines in a row.
#pragma once

#include "cuda/families/mma/product.cuh"
#include "cuda/families/mma/task.h"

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

// Four threads share a row. If lines are rows, each thread copies every fourth chunk of one; if
// they are columns, one chunk of every 32nd row.
template <bool kVerticalFirst>
class Source {
 public:
  // `lines` lines from `corner` on, and `length` inputs of each.
  __device__ __forceinline__ Source(const MmaTask& task, const char* corner, int32_t length,
                                    int32_t lines)
      : stride_(uniform(static_cast<int32_t>(task.job.src.y))),
        row_bytes_(uniform(task.row_bytes)),
        alignment_(uniform(task.alignment)),
        low_bits_(uniform(static_cast<uint32_t>(reinterpret_cast<uintptr_t>(corner)))) {
    const int32_t row = threadIdx.x / 4, mine = threadIdx.x % 4 * kChunk, byte = mine - lead(row);
    from_ = advanced(corner + byte, row, stride_);
    to_ = fresh(place_of(row) + mine);
    count_ = fresh(kVerticalFirst ? (byte < kSlab ? (length - row + kSlab - 1) >> 5 : 0)
                                  : (length - byte + 4 * kChunk - 1) >> 6);
    lines_ = lines > 0 ? lines - (kVerticalFirst ? byte : row) : 0;
    const char* const last = advanced(corner, (kVerticalFirst ? length : lines) - 1, stride_);
    near_an_end_ = uniform(int{corner - kKept < task.job.src.data ||
                               last + (kVerticalFirst ? lines : length) + kChunk > task.src_end});
  }

  // Starts to copy the next step's lines, if there are any.
  __device__ __forceinline__ void fetch(const MmaTask& task, SharedAddress stage) {
    constexpr int32_t kToStep = kVerticalFirst ? 4 * kEightShortRows : 4 * kChunk;
    const int32_t from_step = kVerticalFirst ? kSlab * stride_ : 4 * kChunk;
    const char *from = from_, *begin = static_cast<const char*>(task.job.src.data);
    SharedAddress to = stage + to_;
    int32_t count = lines_ > 0 ? count_ : 0;
    if (near_an_end_ && (from < begin || advanced(from, count - 1, from_step) + kChunk >
                                             task.src_end)) [[unlikely]] {
      copy_clipped(to, kToStep, from, from_step, count, begin, task.src_end);
      count = 0;
    }
#pragma unroll 1
    for (; count > 0; count -= 4, to += 4 * kToStep, from = advanced(from, 4, from_step)) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        copy_async<kVerticalFirst>(to + i * kToStep, from + int64_t{i} * from_step, i < count);
      }
    }
    commit_copies();
    from_ = advanced(from_, kSlab, kVerticalFirst ? 1 : stride_);
    lines_ -= kSlab;
  }

  // The first byte of a thread's two words of a slab.
  __device__ __forceinline__ int32_t word_offset(int word) const {
    const int t = threadIdx.x % 4;
    return alignment_ == 8 ? 8 * t + 4 * word : 4 * t + 16 * word;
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

  // All four products' operands for the 32 rows from `row` on, which is a multiple of 8. A thread
  // reads a word from each of eight rows, and transposes them in fours.
  __device__ __forceinline__ void read_columns(SharedAddress stage, int32_t row,
                                               OperandB (&products)[4]) const {
    row += threadIdx.x % 4 * 8;
    const SharedAddress first = stage + row / 8 * kEightShortRows + threadIdx.x % kWarp / 4 * 4;
#pragma unroll
    for (int word = 0; word < 2; ++word) {
      uint32_t in[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        in[i] = unaligned_word(first + (4 * word + i) * kShortRowBytes + lead(row + 4 * word + i));
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const uint32_t pairs = half == 0 ? 0x5140 : 0x7362;
        const uint32_t low = __byte_perm(in[0], in[1], pairs),
                       high = __byte_perm(in[2], in[3], pairs);
        products[2 * half].words[word] = __byte_perm(low, high, 0x5410);
        products[2 * half + 1].words[word] = __byte_perm(low, high, 0x7632);
      }
    }
  }

  __device__ __forceinline__ int32_t alignment() const { return alignment_; }

 private:
  static constexpr int kKept = kept_alignment(kVerticalFirst);

  // The bytes before a row's first in its stage. They are the same at every step.
  __device__ __forceinline__ uint32_t lead(uint32_t row) const {
    return (low_bits_ + row * stride_) % kKept;
  }

  // The rows of one product lie together. Where a thread loads single words, odd ones come after
  // even ones: their leads differ by 16 if at all, and the eight then meet in no bank.
  __device__ __forceinline__ uint32_t place_of(uint32_t row) const {
    if constexpr (kVerticalFirst) return row / 8 * kEightShortRows + row % 8 * kShortRowBytes;
    const uint32_t g = row / 4;
    return (row % 4 * 8 + (alignment_ == 8 ? g : g / 2 + g % 2 * 4)) * row_bytes_;
  }

  const int32_t stride_, row_bytes_, alignment_;
  const uint32_t low_bits_;
  // This thread's first chunk of the next step, how many it copies, and for how many more lines.
  const char* from_;
  uint32_t to_;
  int32_t count_, lines_;
  bool near_an_end_;  // of the tensor
};

}  // namespace tvr::cuda
