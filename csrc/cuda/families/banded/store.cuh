// From the sums of a tile's band towards the destination, by the warp that leads the tile.
//
// Where a tile's rows are whole sectors of planes or lie in patches, each lane looks up and stores
// its own pairs. Interleaved bytes are runs long enough for the warp to store its tile. All else
// goes to a stage for drain.cuh, and two of those take turns, so that one barrier does for each
// band.
#pragma once

#include "cuda/families/banded/drain.cuh"

namespace tvr::cuda::banded {

template <int kPlanes>
class Destination {
 public:
  __device__ __forceinline__ explicit Destination(const Piece& piece)
      : piece_(piece),
        storing_(static_cast<Storing>(uniform(static_cast<int32_t>(piece.task.storing)))) {}

  // Before the first band of each slice.
  __device__ __forceinline__ void open(const Slice& slice) {
    const BandedTask& task = piece_.task;
    to_ = slice.dst;
    lookup_ = slice.channel * task.lookup_pitch;
    channels_ = slice.channels;
    if (storing_ >= Storing::kRuns) return;
    const bool pairs = task.stores_pairs();
    if (pairs)
      lookup_ = uniform(address_at(kLookupAt) + (kLookupMargin + lookup_) * task.element_bytes);
    const Window tile = piece_.columns_of(Lane().warp);
    if (const int32_t column = pairs ? 2 * Lane().g + task.swaps_pairs() : 0; column < tile.count) {
      to_ += table_at<int64_t>(task.tables.column_offsets)[tile.first + column];
    } else {
      channels_ = 0;
    }
  }

  __device__ __forceinline__ void store(const BandEntry& band, const Sums<kPlanes>& sums) {
    if (storing_ == Storing::kPairsOf2) return store_pairs<uint16_t>(band, sums);
    // Without fresh(), the tests would become a jump through a table, which takes longer.
    const auto storing = static_cast<Storing>(fresh(static_cast<uint32_t>(storing_)));
    if (storing == Storing::kPairsOf4) return store_pairs<uint32_t>(band, sums);
    if (kPlanes > 1 && storing_ == Storing::kPixels) return store_pixels(band, sums);
    const Staged staged{shared_address(&piece_),
                        shared_address(&band),
                        address_at(piece_.task.tables.stages[turn_]),
                        static_cast<int32_t>(lookup_),
                        channels_,
                        to_};
    turn_ ^= 1;
    write_stage(staged.stage, sums);
    if (storing_ == Storing::kRuns) {
      sync_warps<2>(piece_.leaders);
      drain_runs(staged);
    } else {
      __syncwarp();
      drain_elements(staged);
    }
  }

 private:
  template <class Element>
  __device__ __forceinline__ void store_pairs(const BandEntry& band,
                                              const Sums<kPlanes>& sums) const {
    const BandedTask& task = piece_.task;
    std::conditional_t<sizeof(Element) == 2, uint32_t, uint2> pairs[2][kPlanes];
#pragma unroll
    for (int i = 0; i < 2 * kPlanes; ++i) {
      const Element* const lookup = shared_pointer<Element>(lookup_) + i / 2 * kLookupPitch;
      const Element left = lookup[rounding().unclamped(sums.of[i / 2][i % 2])];
      const Element right = lookup[rounding().unclamped(sums.of[i / 2][2 + i % 2])];
      if constexpr (sizeof(Element) == 2) {
        pairs[i % 2][i / 2] = __byte_perm(left, right, 0x5410);
      } else {
        pairs[i % 2][i / 2] = {left, right};
      }
    }
    const int32_t row = Lane().t, rows = band.rows;
    const int64_t channel_bytes = task.channel_bytes;
    const int64_t offsets[2] = {band.offsets[row], band.offsets[row + 4]};
    const auto store_at = [&](char* first) TVR_INLINED {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int32_t channels = row + 4 * i < rows ? channels_ : 0;
        char* to = first + offsets[i];
#pragma unroll
        for (int plane = 0; plane < kPlanes; ++plane, to += channel_bytes) {
          if (plane < channels) store_global(to, pairs[i][plane]);
        }
      }
    };
    const int32_t repeats = task.job.repeats;
    store_at(to_);
#pragma unroll 1
    for (int32_t k = 1; k <= repeats; ++k) {
      store_at(to_ + k * task.patches.repeat_stride * int64_t{sizeof(Element)});
    }
  }

  // Puts the lane's two pixels of rows t and t + 4 at `to`: side by side, or in planes of 8 rows.
  template <bool kInterleaved>
  static __device__ __forceinline__ void put(SharedAddress to, int32_t pitch,
                                             const Sums<kPlanes>& sums) {
#pragma unroll
    for (int i = 0; i < 2 * kPlanes; ++i) {
      const int pair = i / 2, row = i % 2;
      const auto value = [&](int at) {
        return kInterleaved ? sums.of[at % kPlanes][at / kPlanes * 2 + row]
                            : sums.of[at / 2][at % 2 * 2 + row];
      };
      *shared_pointer<uint16_t>(to + 4 * row * pitch +
                                pair * (kInterleaved ? 2 : kBandRows * pitch)) =
          rounding().pack(0, value(2 * pair + 1), value(2 * pair));
    }
  }

  // Through a stage of the warp's own. Four lanes store a row's aligned words, and the bytes
  // around.
  __device__ __forceinline__ void store_pixels(const BandEntry& band,
                                               const Sums<kPlanes>& sums) const {
    constexpr int32_t kPitch = kTileColumns * kPlanes;
    constexpr int32_t kStageBytes = kBandRows * kPitch + 4;  // with a word for read_words()
    const Lane lane;
    const SharedAddress stage = address_at(piece_.task.tables.stages[0]) + lane.warp * kStageBytes;
    __syncwarp();  // the band before has left
    put<true>(stage + lane.t * kPitch + 2 * lane.g * kPlanes, kPitch, sums);
    char* const to = to_ + band.offsets[lane.g];
    const SharedAddress from = stage + lane.g * kPitch;
    const uint32_t bytes =
        static_cast<int32_t>(lane.g) < band.rows ? piece_.columns_of(lane.warp).count * kPlanes : 0;
    const uint32_t head = min(static_cast<uint32_t>(-reinterpret_cast<uintptr_t>(to) % 4), bytes);
    const uint32_t body = (bytes - head) / 4 * 4;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kPlanes; ++i) {
      uint32_t word[1];
      read_words(from + head + 4 * lane.t, i, word);
      const uint32_t at = i * kChunk + 4 * lane.t;
      if (at < body) store_global(to + head + at, word[0]);
    }
#pragma unroll 1
    for (uint32_t edge = lane.t; edge < bytes - body; edge += 4) {
      const uint32_t at = edge < head ? edge : edge + body;
      store_global(to + at, *shared_pointer<uint8_t>(from + at));
    }
  }

  // Runs lie there as in the destination. Otherwise it has planes, in which tiles are 16 wide.
  __device__ __forceinline__ void write_stage(SharedAddress stage,
                                              const Sums<kPlanes>& sums) const {
    const BandedTask& task = piece_.task;
    const Lane lane;
    const uint32_t width = storing_ == Storing::kRuns ? task.tile_columns.value : kTileColumns;
    if (2 * lane.g >= width) return;
    uint32_t column = lane.warp * width + 2 * lane.g;
    if (task.swaps_pairs()) column = task.strip_columns() - 2 - column;
    const int32_t pitch = task.stage_pitch;
    if (kPlanes > 1 && task.run_channels.value > 1) {
      put<true>(stage + lane.t * pitch + column * kPlanes, pitch, sums);
    } else {
      put<false>(stage + lane.t * pitch + column, pitch, sums);
    }
  }

  const Piece& piece_;
  const Storing storing_;
  char* to_ = nullptr;
  uint32_t lookup_ = 0;   // the slice's first entry: its address for pairs, and else its index
  int32_t channels_ = 0;  // none for a lane whose pair lies beyond the tile
  uint32_t turn_ = 0;
};

}  // namespace tvr::cuda::banded
