// How the streaming kernels read the source. A warp copies its part of each row's line into a ring
// in shared memory, several rows ahead of use, together with that row's Step.
//
// It copies aligned chunks, which keep their addresses modulo a cache line. If not, the hardware
// splits the copies and fetches most sectors from L2 twice.
#pragma once

#include "cuda/common/launch.cuh"
#include "cuda/floating/finish.cuh"
#include "cuda/floating/line.h"

namespace tvr::cuda {

__device__ __forceinline__ int32_t misalignment(const char* address) {
  return reinterpret_cast<uintptr_t>(address) % kChunk;
}

// How far into a cache line this many chunks reach.
__device__ __forceinline__ uint32_t phase_of(uint32_t chunks) {
  return chunks * kChunk % kCacheLine;
}

// Up to 32 consecutive slices, of which each thread of a warp knows one. All must ask together.
class Slices {
 public:
  // The line starts at `pixel` of slice `first`. Sizes are of an element.
  __device__ __forceinline__ Slices(const StreamTask& task, int32_t first, int32_t pixel,
                                    int src_size, int dst_size) {
    const LineShape& line = task.line;
    const View &src = task.job.src, &dst = task.job.dst;
    uint32_t image = min(first + threadIdx.x % kWarp, line.all_slices - 1u);
    channel_ = first_channel(task, image);
    source_ = static_cast<const char*>(src.data) +
              (image * src.n + channel_ * src.c + pixel * static_cast<int32_t>(src.x)) * src_size;
    const int64_t mine = (image * dst.n + channel_ * dst.c) * dst_size;
    const int64_t firsts = __shfl_sync(~0u, mine, 0);
    first_dst = static_cast<char*>(dst.data) + firsts;
    dst_ = static_cast<int32_t>(mine - firsts);
  }

  // Turns a slice's index into its image's.
  static __device__ __forceinline__ int32_t first_channel(const StreamTask& task, uint32_t& slice) {
    const int32_t lanes = task.line.lanes.value;
    return min(task.line.slices.split(slice) * lanes, task.job.channels - lanes);
  }

  __device__ __forceinline__ const char* source(int i) const {  // in row 0
    return reinterpret_cast<const char*>(__shfl_sync(~0u, reinterpret_cast<uintptr_t>(source_), i));
  }
  __device__ __forceinline__ int32_t lead(int i) const {  // before its first pixel in the line
    return __shfl_sync(~0u, misalignment(source_), i);
  }
  __device__ __forceinline__ int32_t channel(int i) const { return __shfl_sync(~0u, channel_, i); }
  __device__ __forceinline__ int32_t dst(int i) const { return __shfl_sync(~0u, dst_, i); }

  char* first_dst;  // dst() counts bytes from here

 private:
  const char* source_;
  int32_t channel_, dst_;
};

// Copies one chunk of each of a stage's rows up to `last`, but only what lies in [begin, end).
inline __device__ __attribute__((noinline)) void copy_within(SharedAddress first, int32_t pitch,
                                                             const char* chunk, Fetch fetch,
                                                             int32_t last, const char* begin,
                                                             const char* end) {
#pragma unroll
  for (int r = 0; r < kStageRows; ++r) {
    if (fetch.rows[r] > last) continue;
    copy_clipped(first + r * pitch + phase_of(fetch.rows[r]),
                 advanced(chunk, fetch.rows[r], kChunk), begin, end);
  }
}

// One value from shared memory, or a word of them. An unsigned integer's bits are read as a
// subnormal float; see kFirstGain.
template <class T, int kCount = 1>
struct Values {
  uint32_t bits;

  static __device__ __forceinline__ Values read(SharedAddress address) {
    if constexpr (kCount > 1 || sizeof(T) == 4) return {*shared_pointer<uint32_t>(address)};
    using Bits = std::conditional_t<std::is_integral_v<T>, T, uint16_t>;
    return {static_cast<uint32_t>(*shared_pointer<Bits>(address))};
  }

  __device__ __forceinline__ float operator[](int i) const {
    if constexpr (sizeof(T) == 4 || (kCount == 1 && std::is_unsigned_v<T>)) {
      return bit_cast<float>(bits);
    } else if constexpr (std::is_unsigned_v<T>) {
      return bit_cast<float>(__byte_perm(bits, 0, sizeof(T) == 1 ? 0x4440 + i : 0x4410 + 0x22 * i));
    } else if constexpr (std::is_integral_v<T>) {
      const int32_t value =
          kCount == 1 ? bits
                      : (i == 0 ? static_cast<int16_t>(bits) : static_cast<int32_t>(bits) >> 16);
      return static_cast<float>(static_cast<int32_t>(fresh(value)));  // from 16 bits is 4x slower
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      return bit_cast<float>(i == 0 ? bits << 16 : bits & 0xffff0000);
    } else {
      return widen<float>(T{static_cast<uint16_t>(bits >> 16 * i)});
    }
  }
};

template <int kDepth, class Weight = float>
struct alignas(16) ScatterStep : Step {
  Weight weights[kDepth];
};

// The bytes of a line that a warp reads.
struct Stretch {
  int32_t begin, end;
};

// Each thread copies kSweeps chunks of a row. kUniformRow keeps `row` in a uniform register, which
// pays where many loads are addressed from it.
template <int kStages, int kSweeps, bool kUniformRow = false>
class Ring {
 public:
  // Starts copying for a band. In shared memory a row starts with the chunk that
  // holds stretch.begin.
  __device__ __forceinline__ void open(const StreamTask& task, SharedAddress memory,
                                       const Slices& slices, Stretch stretch, Band band) {
    const LineShape& line = task.line;
    const Steps& steps = task.tables.steps;
    const int lane = threadIdx.x % kWarp, record_bytes = steps.record_bytes();
    first_stage = steps.reaches[band.begin].first_stage;
    const int32_t last_row = steps.reaches[band.end - 1].last_row;
    stage_bytes_ = uniform(steps.stage_bytes);
    pitch_ = uniform(steps.pitch);
    mine_ = fresh(lane * kChunk);

    int64_t lowest = 0, highest = INT32_MAX;
#pragma unroll
    for (int i = 0; i < kSweeps; ++i) {
      uint32_t slice = (stretch.begin & -kChunk) + i * kSweep + mine_;
      const bool wanted = static_cast<int32_t>(slice) < stretch.end + line.shift;
      const int32_t at = line.slice_pitch.split(slice);
      const char* start = slices.source(slice % kWarp);
      uint32_t pixel = at + kChunk - 1 - misalignment(start);
      line.pixel_pitch.split(pixel);
      chunks_[i] =
          advanced(start - misalignment(start) + at, min(pixel, line.pixels - 1u), line.skip);
      last_[i] = wanted ? last_row : -1;
      if (!wanted) continue;
      const int64_t before = static_cast<const char*>(task.job.src.data) - chunks_[i];
      lowest = max(lowest, (before + kChunk - 1) >> 4);
      highest = min(highest, ((line.src_end - chunks_[i]) >> 4) - 1);
    }
    const auto first_chunk = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(chunks_[0]));
    begin =
        uniform(memory + (__shfl_sync(~0u, first_chunk, 0) - memory - record_bytes) % kCacheLine);
    end_ = begin + kStages * stage_bytes_;

    // Listed rows do not always rise, so a stage's first and last bound it only roughly.
    const int64_t margin = steps.listed ? (int64_t{steps.row_bytes} * task.job.y.taps >> 4) + 1 : 0;
    lowest_ =
        warp_max(static_cast<int32_t>(lowest > 0 ? min(lowest + margin, int64_t{INT32_MAX}) : 0));
    highest_ = -warp_max(-static_cast<int32_t>(clamp<int64_t>(highest - margin, -1, INT32_MAX)));

    // The stages before the first say what to fetch, as they would have if they had been taken.
    const char* earlier = advanced(steps.stages, first_stage + 1, record_bytes);
    record_ = earlier + (kStages - 1) * record_bytes + mine_;
    Fetch first[kStages - 1];
#pragma unroll
    for (int i = 0; i < kStages - 1; ++i)
      first[i] = *reinterpret_cast<const Fetch*>(earlier + i * record_bytes);
    const Step before = *reinterpret_cast<const Step*>(earlier + (kStages - 1) * record_bytes -
                                                       step_bytes(steps.scatters, steps.depth));
    done = before.done;
    row = uniform(before.next_row);
    stage_ = uniform(begin + first_stage % kStages * stage_bytes_);
#pragma unroll 1
    for (int i = 0; i < kStages - 1; ++i) {
      fetch(task, record_bytes, first[0]);
#pragma unroll
      for (int k = 0; k < kStages - 2; ++k) first[k] = first[k + 1];
      stage_ = after(stage_);
    }
    step_ = steps_end_ = 0;
  }

  // Takes the next step, whose row is at `row` and is ready once this returns. Then call leave().
  template <class Record>
  __device__ __forceinline__ Record enter(const StreamTask& task) {
    constexpr int kRecordBytes = sizeof(Fetch) + kStageRows * sizeof(Record);
    if (step_ == steps_end_) {
      wait_for_copies<kStages - 2>();
      __syncwarp();
      const SharedAddress next = after(stage_);
      fetch(task, kRecordBytes, *shared_pointer<Fetch>(next));
      stage_ = next;
      step_ = next + sizeof(Fetch);
      steps_end_ = next + kRecordBytes;
    }
    const Record record = *shared_pointer<Record>(step_);
    step_ += sizeof(Record);
    return record;
  }

  __device__ __forceinline__ void leave(const Step& taken) {
    done = taken.done;
    row = kUniformRow ? uniform(taken.next_row) : taken.next_row;
  }

  SharedAddress begin;  // of the ring
  int32_t done;         // outputs that the steps so far have completed
  int32_t row;          // from the start of the ring
  int32_t first_stage;

 private:
  __device__ __forceinline__ SharedAddress after(SharedAddress stage) const {
    stage += stage_bytes_;
    return stage == end_ ? begin : stage;
  }

  // Fills `stage_`.
  __device__ __forceinline__ void fetch(const StreamTask& task, int record_bytes, Fetch what) {
    const SharedAddress to = stage_ + mine_;
    if (what.rows[0] < lowest_ || what.rows[kStageRows - 1] > highest_) [[unlikely]] {
#pragma unroll
      for (int i = 0; i < kSweeps; ++i) {
        copy_within(to + record_bytes + i * kSweep, pitch_, chunks_[i], what, last_[i],
                    static_cast<const char*>(task.job.src.data), task.line.src_end);
      }
#pragma unroll
      for (int32_t& offset : what.rows) offset = INT32_MAX;
    }
    copy_async<true>(to, record_, mine_ < static_cast<uint32_t>(record_bytes));
    record_ += record_bytes;
#pragma unroll
    for (int r = 0; r < kStageRows; ++r) {
      const SharedAddress row = to + r * pitch_ + phase_of(what.rows[r]);
#pragma unroll
      for (int i = 0; i < kSweeps; ++i) {
        copy_async(row + record_bytes + i * kSweep, advanced(chunks_[i], what.rows[r], kChunk),
                   what.rows[r] <= last_[i]);
      }
    }
    commit_copies();
  }

  const char* chunks_[kSweeps];  // this thread's, in row 0
  int32_t last_[kSweeps];        // the last row in which each is wanted
  const char* record_;           // this thread's part of the next record to fetch
  int32_t lowest_, highest_;     // between these rows, no chunk leaves the tensor
  uint32_t mine_, pitch_, stage_bytes_;
  SharedAddress end_, stage_, step_, steps_end_;
};

// Drops the first kBy rows of a vertical filter's state, and clears as many at its end.
template <int kBy, class Sum, int kRows, int kColumns>
__device__ __forceinline__ void shift_up(Sum (&state)[kRows][kColumns]) {
#pragma unroll
  for (int d = 0; d < kRows; ++d) {
#pragma unroll
    for (int q = 0; q < kColumns; ++q) state[d][q] = d + kBy < kRows ? state[d + kBy][q] : 0;
  }
}

}  // namespace tvr::cuda
