// From a band of bytes in shared memory, the stage, to the destination. All forms of the kernel
// call one copy of each way.
#pragma once

#include "cuda/families/banded/piece.cuh"
#include "cuda/families/banded/product.cuh"

namespace tvr::cuda::banded {

// A band of a slice.
struct Staged {
  SharedAddress piece, band, stage;
  int32_t first_entry, channels;  // the former in the lookup
  char* dst;
};

// A row of the strip, in one plane or in all that are interleaved.
template <class Element>
class Run {
 public:
  __device__ __forceinline__ Run(const BandedTask& task, SharedAddress from, int32_t first_entry)
      : from_(from),
        lookup_(shared_lookup<Element>() + first_entry),
        channels_(task.run_channels),
        pitch_(task.lookup_pitch) {}

  __device__ __forceinline__ Element element(uint32_t index) const {
    const uint8_t byte = *shared_pointer<uint8_t>(from_ + index);
    if constexpr (sizeof(Element) == 1) return byte;
    return lookup_[channels_.split(index) * pitch_ + byte];
  }

  // From that element on.
  __device__ __forceinline__ uint4 chunk(uint32_t index) const {
    uint32_t words[kChunk / 4 / sizeof(Element)];
    read_words(from_ + index, 0, words);
    if constexpr (sizeof(Element) == 1) {
      return {words[0], words[1], words[2], words[3]};
    } else {
      Pack<Element, kChunk / sizeof(Element)> elements;
      const int32_t end = channels_.value * pitch_;
      int32_t row = channels_.split(index) * pitch_;
#pragma unroll
      for (uint32_t i = 0; i < kChunk / sizeof(Element); ++i) {
        elements.at[i] = lookup_[row + __byte_perm(words[i / 4], 0, 0x4440 + i % 4)];
        row = row + pitch_ == end ? 0 : row + pitch_;
      }
      return bit_cast<uint4>(elements);
    }
  }

 private:
  const SharedAddress from_;
  const Element* const lookup_;
  const SmallDivisor channels_;
  const int32_t pitch_;
};

// For dense rows, by all warps that lead. Memory is far slower to take parts of its sectors than
// whole ones, so lanes store aligned chunks, and single elements only at a run's ends. Half a warp
// takes a plane's run, or shares an interleaved one with as many others as there are channels.
template <class Element>
__device__ __forceinline__ void drain_runs_of(const Staged& staged) {
  constexpr int kSize = sizeof(Element), kEach = kChunk / kSize, kLanes = kWarp / 2;
  const Piece& piece = *shared_pointer<Piece>(staged.piece);
  const BandEntry& band = *shared_pointer<BandEntry>(staged.band);
  const BandedTask& task = piece.task;
  const int32_t sharers = task.run_channels.value, columns = piece.x.outputs.count;
  const int32_t count = columns * sharers, lane = Lane().thread % kLanes;
  const bool mirrored = task.swaps_pairs();
  char* const dst =
      staged.dst + table_at<int64_t>(task.tables.column_offsets)[mirrored ? columns - 1 : 0];
  const SharedAddress stage =
      staged.stage + (mirrored ? task.strip_columns() * sharers - count : 0);
#pragma unroll 1
  for (int32_t i = Lane().thread / kLanes; i < staged.channels * kBandRows;
       i += 2 * piece.leaders) {
    const int32_t row = i & (kBandRows - 1), plane = sharers > 1 ? 0 : i / kBandRows;
    if (row >= band.rows) continue;
    const Run<Element> run(task, stage + (plane * kBandRows + row) * task.stage_pitch,
                           staged.first_entry + plane * task.lookup_pitch);
    char* const to = dst + plane * task.channel_bytes + band.offsets[row];
    const int32_t head =
        min(static_cast<int32_t>(-reinterpret_cast<uintptr_t>(to) % kChunk / kSize), count);
    const int32_t tail = head + (count - head & -kEach), sharer = i / kBandRows - plane;
#pragma unroll 1
    for (int32_t at = head + (sharer * kLanes + lane) * kEach; at < tail;
         at += sharers * kLanes * kEach) {
      store_global(to + at * kSize, run.chunk(at));
    }
    if (sharer < sharers - 1) continue;
    if (lane < head) store_global(to + lane * kSize, run.element(lane));
    if (tail + lane < count) store_global(to + (tail + lane) * kSize, run.element(tail + lane));
  }
}

inline __device__ __attribute__((noinline)) void drain_runs(Staged staged) {
  const int32_t size = shared_pointer<Piece>(staged.piece)->task.element_bytes;
  if (size == 1) return drain_runs_of<uint8_t>(staged);
  size == 2 ? drain_runs_of<uint16_t>(staged) : drain_runs_of<uint32_t>(staged);
}

// For any strides and lookups. A warp stores its own tile, and each half of it takes a row.
inline __device__ __attribute__((noinline)) void drain_elements(Staged staged) {
  const Piece& piece = *shared_pointer<Piece>(staged.piece);
  const BandEntry& band = *shared_pointer<BandEntry>(staged.band);
  const BandedTask& task = piece.task;
  const Lane lane;
  const Window tile = piece.columns_of(lane.warp);
  const int32_t top = lane.index / kTileColumns, channels = staged.channels;
  const bool interleaved = abs(task.job.dst.c) < abs(task.job.dst.x);
  with_byte_finisher(header().entries, header().dtype, staged.first_entry, [&](auto finish) {
    constexpr int kRows = kBandRows / 2, kSize = sizeof(finish(0));
#pragma unroll 1
    for (int32_t turn = 0; turn < channels; ++turn) {
      const int32_t value = turn * kTileColumns + lane.index % kTileColumns;
      const int32_t column = interleaved ? value / channels : value % kTileColumns;
      const int32_t channel = interleaved ? value % channels : turn;
      if (column >= tile.count) continue;
      const uint8_t* const bytes = shared_pointer<uint8_t>(staged.stage) +
                                   (channel * kBandRows + top) * task.stage_pitch +
                                   lane.warp * kTileColumns + column;
      decltype(finish(0)) elements[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        elements[i] = finish(bytes[2 * i * task.stage_pitch] + channel * task.lookup_pitch);
      }
      char* to = staged.dst + channel * task.channel_bytes +
                 table_at<int64_t>(task.tables.column_offsets)[tile.first + column];
#pragma unroll 1
      for (int32_t k = task.job.repeats; k >= 0; --k, to += task.patches.repeat_stride * kSize) {
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          if (top + 2 * i < band.rows) store_global(to + band.offsets[top + 2 * i], elements[i]);
        }
      }
    }
  });
}

}  // namespace tvr::cuda::banded
