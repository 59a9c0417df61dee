// From results in shared memory to the destination, by a whole block.
#pragma once

#include "cuda/families/mma/product.cuh"
#include "cuda/families/mma/task.h"
#include "cuda/fixed/store.cuh"

namespace tvr::cuda {

// Values [x, x + width) of rows [y, y + rows) of one slice.
struct Results {
  SharedAddress memory;
  int32_t y, rows, x, width;
};

// For dense rows. A few threads share each: they store its aligned chunks, and the bytes around
// them.
template <bool kAligned, int kThreadsAcross>
__device__ __forceinline__ void drain_chunks(const MmaTask& task, char* slice, Results results) {
  const uint32_t thread = fresh(threadIdx.x);
  const int32_t mine = thread % kThreadsAcross, width = results.width;
#pragma unroll 1
  for (int32_t row = thread / kThreadsAcross; row < results.rows;
       row += kMmaThreads / kThreadsAcross) {
    char* const to =
        advanced(slice + results.x, results.y + row, static_cast<int32_t>(task.job.dst.y));
    const SharedAddress from = results.memory + row * task.result_row_bytes;
    const int32_t to_chunk =
        kAligned ? 0 : -static_cast<int32_t>(reinterpret_cast<uintptr_t>(to)) & (kChunk - 1);
    const int32_t head = min(to_chunk, width), tail = head + ((width - head) & -kChunk);
#pragma unroll 1
    for (int32_t at = head + mine * kChunk; at < tail; at += kThreadsAcross * kChunk) {
      if constexpr (kAligned) {
        store_global(to + at, *shared_pointer<uint4>(from + at));
      } else {
        const uint32_t* words = shared_pointer<uint32_t>((from + at) & ~3u);
        const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], head * 8); };
        store_global(to + at, uint4{word(0), word(1), word(2), word(3)});
      }
    }
    if (kAligned && tail == width) continue;
#pragma unroll
    for (int32_t i = 0; i < kChunk; i += kThreadsAcross) {
      const int32_t before = mine + i, after = tail + mine + i;
      if (before < head) store_global(to + before, *shared_pointer<char>(from + before));
      if (after < width) store_global(to + after, *shared_pointer<char>(from + after));
    }
  }
}

// For any strides, and lookups. A thread takes a column. Inlined, its set-up would be moved out of
// the kernel's loop and into registers that the weights need.
template <bool kMayConvert>
__device__ __attribute__((noinline)) void drain_elements(const MmaTask& task, const Store& store,
                                                         char* slice, int32_t channel,
                                                         Results results) {
  const View& dst = task.job.dst;
  const Divisor& lanes = (task.vertical_first() ? task.second : task.first).lanes;
  uint32_t pixels = results.width;
  lanes.split(pixels);
  // Where the channels part ways, neighbouring threads take neighbouring pixels of one.
  const uint32_t regrouped = abs(dst.x) < dst.c ? pixels * lanes.value : 0;
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < static_cast<uint32_t>(results.width); i += kMmaThreads) {
    const uint32_t column = i < regrouped ? i % pixels * lanes.value + i / pixels : i;
    uint32_t x = results.x + column;
    const int32_t lane = lanes.split(x);
    with_byte_finisher<kMayConvert>(store, channel + lane, [&](auto finish) {
      constexpr int32_t kSize = sizeof(finish(0));
      char* to = slice + (results.y * dst.y + x * dst.x + lane * dst.c) * kSize;
      const int32_t stride = static_cast<int32_t>(dst.y) * kSize, pitch = task.result_row_bytes;
      SharedAddress from = results.memory + column;
      const auto move = [&]<int kRows>(std::integral_constant<int, kRows>) {
        decltype(finish(0)) elements[kRows];  // all loads come before the first store
#pragma unroll
        for (int i = 0; i < kRows; ++i, from += pitch)
          elements[i] = finish(*shared_pointer<uint8_t>(from));
#pragma unroll
        for (int i = 0; i < kRows; ++i) store_global(advanced(to, i, stride), elements[i]);
        to = advanced(to, kRows, stride);
      };
      int32_t rows = results.rows;
#pragma unroll 1
      for (; rows >= 8; rows -= 8) move(std::integral_constant<int, 8>{});
#pragma unroll 1
      for (; rows > 0; --rows) move(std::integral_constant<int, 1>{});
    });
  }
}

template <bool kMayConvert, bool kVerticalFirst>
__device__ __forceinline__ void drain(const MmaTask& task, const Store& store, char* slice,
                                      int32_t channel, Results results) {
  constexpr int kThreadsAcross = kVerticalFirst ? 4 : 8;
  if (task.drain == Drain::kChunks) {
    drain_chunks<true, kThreadsAcross>(task, slice, results);
  } else if (task.drain == Drain::kUnalignedChunks) {
    drain_chunks<false, kThreadsAcross>(task, slice, results);
  } else {
    drain_elements<kMayConvert>(task, store, slice, channel, results);
  }
}

}  // namespace tvr::cuda
