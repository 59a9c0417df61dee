// From results in shared memory to the destination, by a whole block.
#pragma once

#include "cuda/families/mma/part.cuh"
#include "cuda/fixed/bytes.cuh"

namespace tvr::cuda {

// Values [x, x + width) of rows [y, y + rows) of one slice.
struct Results {
  SharedAddress memory;
  int32_t y, rows, x, width;
};

// For dense rows. The threads that share one store an aligned chunk each, and the bytes around.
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
    const int32_t head = min(to_chunk, width), body = (width - head) & -kChunk;
    if (const int32_t at = head + mine * kChunk; mine * kChunk < body) {
      if constexpr (kAligned) {
        store_global(to + at, *shared_pointer<uint4>(from + at));
      } else {
        const uint32_t* words = shared_pointer<uint32_t>((from + at) & ~3u);
        const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], head * 8); };
        store_global(to + at, uint4{word(0), word(1), word(2), word(3)});
      }
    }
#pragma unroll 1
    for (int32_t edge = mine; edge < width - body; edge += kThreadsAcross) {
      const int32_t at = edge < head ? edge : edge + body;
      store_global(to + at, *shared_pointer<char>(from + at));
    }
  }
}

// Puts the rows of the lookup that a slice needs, from `channel` on, in shared memory.
__device__ __forceinline__ void copy_lookup(const MmaTask& task, const Store& store,
                                            int32_t channel) {
  visit_bits(store.to, [&]<class Bits>(Bits) {
    const Bits* from =
        static_cast<const Bits*>(store.lookup) + int64_t{channel} * store.lookup_pitch;
    Bits* const to = reinterpret_cast<Bits*>(dynamic_shared() + task.lookup_at);
    for (int32_t i = threadIdx.x; i < task.lookup_entries; i += kMmaThreads)
      to[i] = __ldg(from + i);
  });
}

// For planar patches. Memory is far slower to take parts of its 32-byte sectors than whole ones,
// so a warp's store is one run of it: a few rows of a patch in one channel. A thread takes kRun
// neighbouring pixels.
template <int kRun, class Finish>
__device__ __forceinline__ void drain_planes(SharedAddress memory, const Divisor& lanes,
                                             Results results, Finish finish) {
  using Element = decltype(finish(0, 0));
  constexpr int64_t kSize = sizeof(Element);
  const MmaTask& task = shared_pointer<Block>(memory)->task;
  const Job& job = task.job;
  const uint32_t side = task.patches.side;
  const uint32_t across = side / kRun, down = kWarp / across, thread = threadIdx.x % kWarp;
  if (thread >= across * down) return;
  uint32_t left = results.x;
  lanes.split(left);
  left -= left % side;
  const uint32_t x = left + thread % across * kRun;
  const PatchAxis columns = task.patches.columns(job.dst.x);
  const int32_t first_in_block = left / side % columns.merge;
#pragma unroll 1
  for (int32_t row = threadIdx.x / kWarp * down + thread / across; row < results.rows;
       row += kMmaWarps * down) {
    char* to = shared_pointer<Block>(memory)->part.dst +
               job.place(task.patches, results.y + row, x) * kSize;
    const SharedAddress from = results.memory + row * task.result_row_bytes;
    int32_t in_block = first_in_block;
#pragma unroll 1
    for (int32_t value = x * lanes.value - results.x; value < results.width;
         value += side * lanes.value) {
#pragma unroll 1
      for (int32_t lane = 0; lane < lanes.value; ++lane) {
        Pack<Element, kRun> run;
        bool inside[kRun];
#pragma unroll
        for (int i = 0; i < kRun; ++i) {
          const uint32_t at = value + i * lanes.value + lane;
          inside[i] = at < static_cast<uint32_t>(results.width);
          run.at[i] = finish(*shared_pointer<uint8_t>(from + (inside[i] ? at : 0)), lane);
        }
        char* place = to + lane * job.dst.c * kSize;
#pragma unroll 1
        for (int32_t k = job.repeats; k >= 0; --k, place += task.patches.repeat_stride * kSize) {
          if (inside[0] && inside[kRun - 1]) {
            store_global(place, run);
          } else if (kRun > 1 && (inside[0] || inside[kRun - 1])) {
            store_global(place + (inside[0] ? 0 : kSize), inside[0] ? run.at[0] : run.at[kRun - 1]);
          }
        }
      }
      const bool last = ++in_block == columns.merge;
      to += (last ? columns.block - (columns.merge - 1) * columns.patch : columns.patch) * kSize;
      in_block = last ? 0 : in_block;
    }
  }
}

// A thread takes a column, and goes down it a patch at a time.
__device__ __forceinline__ void drain_patches(SharedAddress memory, const char* lookup,
                                              tvr_dtype dtype, const Divisor& lanes,
                                              Results results) {
  const MmaTask& task = shared_pointer<Block>(memory)->task;
  const Job& job = task.job;
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < static_cast<uint32_t>(results.width); i += kMmaThreads) {
    uint32_t x = results.x + i;
    const int32_t lane = lanes.split(x), side = task.patches.side;
    with_byte_finisher(lookup, dtype, task.lookup_entries > 256 ? lane * 256 : 0, [&](auto finish) {
      using Element = decltype(finish(0));
#pragma unroll 1
      for (int32_t row = 0; row < results.rows;) {
        Element* to = reinterpret_cast<Element*>(shared_pointer<Block>(memory)->part.dst) +
                      lane * job.dst.c + job.place(task.patches, results.y + row, x);
        const int32_t end = min(results.rows, row + side - (results.y + row) % side);
#pragma unroll 1
        for (; row < end; ++row, to += job.dst.y) {
          const Element element =
              finish(*shared_pointer<uint8_t>(results.memory + row * task.result_row_bytes + i));
#pragma unroll 1
          for (int32_t k = job.repeats; k >= 0; --k) {
            store_global(reinterpret_cast<char*>(to + k * task.patches.repeat_stride), element);
          }
        }
      }
    });
  }
}

// For any strides, and lookups. A thread takes a column. All variants of the kernel call one copy
// of this, which must do with the few registers that they leave.
inline __device__ __attribute__((noinline)) void drain_elements(SharedAddress memory,
                                                                tvr_dtype dtype, Results results) {
  const MmaTask& task = shared_pointer<Block>(memory)->task;
  const char* lookup =
      task.lookup_entries > 0 ? shared_pointer<char>(memory + task.lookup_at) : nullptr;
  const View& dst = task.job.dst;
  const Divisor& lanes = (task.vertical_first() ? task.second : task.first).lanes;
  if (task.drain == Drain::kPlanes || task.drain == Drain::kPairs) {
    const int32_t pitch = task.lookup_entries > 256 ? 256 : 0;
    return with_byte_finisher(lookup, dtype, 0, [&](auto finish) {
      const auto in_lane = [&](uint8_t byte, int32_t lane) { return finish(byte + lane * pitch); };
      task.drain == Drain::kPairs ? drain_planes<2>(memory, lanes, results, in_lane)
                                  : drain_planes<1>(memory, lanes, results, in_lane);
    });
  }
  if (task.drain == Drain::kPatches) return drain_patches(memory, lookup, dtype, lanes, results);
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < static_cast<uint32_t>(results.width); i += kMmaThreads) {
    uint32_t x = results.x + i;
    const int32_t lane = lanes.split(x), pitch = task.result_row_bytes;
    const int64_t first = results.y * dst.y + x * dst.x + lane * dst.c;
    with_byte_finisher(lookup, dtype, task.lookup_entries > 256 ? lane * 256 : 0, [&](auto finish) {
      constexpr int32_t kSize = sizeof(finish(0)), kRows = 4;
      const int32_t stride = static_cast<int32_t>(dst.y) * kSize;
      char* to = shared_pointer<Block>(memory)->part.dst + first * kSize;
      SharedAddress from = results.memory + i;
#pragma unroll 1
      for (int32_t rows = results.rows; rows > 0; rows -= kRows, to = advanced(to, kRows, stride)) {
        decltype(finish(0)) elements[kRows];  // all loads come before the first store
#pragma unroll
        for (int k = 0; k < kRows; ++k, from += pitch) {
          elements[k] = finish(*shared_pointer<uint8_t>(from));
        }
#pragma unroll
        for (int k = 0; k < kRows; ++k) {
          if (k < rows) store_global(advanced(to, k, stride), elements[k]);
        }
      }
    });
  }
}

template <bool kVerticalFirst>
__device__ __forceinline__ void drain(SharedAddress memory, tvr_dtype dtype, Results results) {
  const MmaTask& task = shared_pointer<Block>(memory)->task;
  const Part& part = shared_pointer<Block>(memory)->part;
  constexpr int kThreadsAcross = kVerticalFirst ? 4 : 16;  // as many as the widest row has chunks
  if (task.drain == Drain::kChunks) {
    drain_chunks<true, kThreadsAcross>(task, part.dst, results);
  } else if (task.drain == Drain::kUnalignedChunks) {
    drain_chunks<false, kThreadsAcross>(task, part.dst, results);
  } else {
    drain_elements(memory, dtype, results);
  }
}

}  // namespace tvr::cuda
