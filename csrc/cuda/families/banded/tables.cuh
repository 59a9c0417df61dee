// How the filtering warps write a piece's Tables. Nothing else runs on the multiprocessor
// meanwhile, so the usual filters are worked out four taps at a time, without a branch.
#pragma once

#include "cuda/families/banded/horizontal.cuh"
#include "cuda/families/banded/vertical.cuh"
#include "cuda/fixed/weights.cuh"

namespace tvr::cuda::banded {

// A Team whose threads each work out kAtOnce neighbouring terms at a time, and pass the sum on.
template <int kAtOnce>
struct UnrolledTeam {
  Team team;

  template <class Term>
  __device__ __forceinline__ double sum(int32_t begin, int32_t end, Term term) const {
    if (kAtOnce == 1) return team.sum(begin, end, term);
    double total = 0;
    TVR_ROLLED
    for (int32_t left = end - begin - team.rank() * kAtOnce; __any_sync(~0u, left > 0);
         left -= team.size() * kAtOnce) {
      double terms[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const double each = term(end - max(left - i, 1));
        terms[i] = i < left ? each : 0;
      }
      TVR_ROLLED
      for (int rank = 0; rank < team.size(); ++rank) {
        for (const double each : terms) total += each;
        total = __shfl_sync(~0u, total, rank, team.size());
      }
    }
    return total;
  }
};

// Stands in for a Team whose sum has been worked out.
class KnownTotal {
 public:
  __device__ __forceinline__ explicit KnownTotal(double total)
      : total_(total), inverse_(1 / total) {}

  template <class Term>
  __device__ __forceinline__ double sum(int32_t, int32_t, Term) const {
    return total_;
  }

  // A product and two fused corrections round as a division does (Markstein).
  __device__ __forceinline__ double divide(double weight) const {
    const double guess = unfused_product(weight, inverse_);
    return fma(fma(-guess, total_, weight), inverse_, guess);
  }

 private:
  const double total_, inverse_;
};

class TableWriter {
 public:
  __device__ __forceinline__ TableWriter(Piece& piece, int32_t warps)
      : piece_(piece), task_(piece.task), warps_(warps) {}

  __device__ __forceinline__ void write() const {
    sync_warps(warps_);  // all have left the piece before
    clear_bands();
    for_each(piece_.x.surveyed, piece_.y.surveyed, piece_.survey_shifts,
             [&](auto... arguments) TVR_INLINED { survey(arguments...); });
    sync_warps(warps_);
    for_each(piece_.x.outputs, piece_.y.outputs, piece_.weights_shifts,
             [&](auto... arguments) TVR_INLINED { write_weights(arguments...); });
    sync_warps(warps_);
  }

 private:
  // One output, for a team of threads. A warp keeps to one axis, and repeats its last as not
  // `real`.
  struct Turn {
    bool is_x, real;
    int32_t output;
    Team team;
  };

  // Calls f(axis, turn, at_once) for each output of both ranges.
  template <class F>
  __device__ __forceinline__ void for_each(Window x, Window y, TeamShifts shifts, F f) const {
    const int32_t x_turns = turns_for(x, shifts.x), all = x_turns + turns_for(y, shifts.y);
    TVR_ROLLED
    for (int32_t number = uniform(Lane().warp); number < all; number += warps_) {
      const bool is_x = number < x_turns;
      const Window range = is_x ? x : y;
      const int shift = uniform(is_x ? shifts.x : shifts.y);
      const int32_t i = ((is_x ? number : number - x_turns) * kWarp + Lane().index) >> shift;
      const Turn turn{is_x, i < range.count, range.first + min(i, range.count - 1), Team(shift)};
      const Axis axis = plain(is_x ? task_.job.x : task_.job.y);
      const bool known = if_known_filter(axis, [&](const Axis& constants) TVR_INLINED {
        f(constants, turn, std::integral_constant<int, 4>{});
      });
      if (!known) f(axis, turn, std::integral_constant<int, 1>{});
    }
  }

  __device__ __forceinline__ OutputEntry& entry_of(bool is_x, uint32_t index) const {
    return table_at<OutputEntry>(
        task_.tables.outputs)[is_x ? index : piece_.x.outputs.count + index];
  }

  __device__ __forceinline__ void clear_bands() const {
    const int32_t bands = piece_.bands(), chunks = bands * task_.band_bytes / kChunk;
    int4* const weights = table_at<int4>(task_.tables.vertical_weights);
    const int32_t thread = Lane().thread;
    TVR_ROLLED
    for (int32_t i = thread; i < chunks; i += warps_ * kWarp) weights[i] = {};
    if (thread >= 2) return;
    BandEntry& beyond = table_at<BandEntry>(task_.tables.bands)[bands + thread];
    beyond.first_group = beyond.last_group = INT32_MAX;
  }

  // Writes all but the weights, and lowers the fraction bits to what this output allows.
  template <class AtOnce>
  __device__ __forceinline__ void survey(const Axis& axis, Turn turn, AtOnce) const {
    Extent& extent = turn.is_x ? piece_.x : piece_.y;
    const LibraryWeights weights(axis, axis.closest_resized(axis.resized_index(turn.output)),
                                 UnrolledTeam<AtOnce::value>{turn.team});
    if (task_.fraction_bits[!turn.is_x] == 0) {
      const int bits = -warp_max(-fraction_bits_for(weights.largest()));
      if (Lane().index == 0) atomicMin(&extent.bits, bits);
    }
    const uint32_t index = turn.output - extent.outputs.first, count = extent.outputs.count;
    if (!turn.real || turn.team.rank() > 0 || index >= count) return;

    const Window window = axis.window(turn.output);
    const int32_t end = end_of_inputs(axis, turn.output, window);
    entry_of(turn.is_x, index) = {window, weights.total()};
    const int64_t offset = task_.offset_of(turn.is_x, turn.output);
    if (turn.is_x) {
      table_at<int64_t>(task_.tables.column_offsets)[index] = offset;
      return;
    }
    const uint32_t row = index % kBandRows, top = extent.inputs.first;
    BandEntry& band = table_at<BandEntry>(task_.tables.bands)[index / kBandRows];
    band.offsets[row] = offset;
    if (row == 0) band.first_group = (window.first - top) / kGroupRows;
    if (row < kBandRows - 1 && index < count - 1) return;
    band.last_group = (end - 1 - top) / kGroupRows;
    band.rows = row + 1;
    band.weights = address_at(task_.tables.vertical_weights) + index / kBandRows * task_.band_bytes;
  }

  // A word is four inputs, counted from the first of the tile or of the piece's rows.
  template <class AtOnce>
  __device__ __forceinline__ void write_weights(const Axis& axis, Turn turn, AtOnce) const {
    if (!turn.real) return;
    const Extent& extent = turn.is_x ? piece_.x : piece_.y;
    const uint32_t index = turn.output - extent.outputs.first;
    const OutputEntry entry = entry_of(turn.is_x, index);
    uint32_t tile = index;
    const uint32_t in_tile = task_.tile_columns.split(tile);
    const int32_t origin =
        turn.is_x ? entry_of(true, index - in_tile).window.first : extent.inputs.first;
    const Window words = words_of(entry.window, origin);
    const HorizontalWeights horizontal(task_, index, words);
    const VerticalWeights vertical(task_, turn.is_x ? 0 : index);
    if (turn.is_x && turn.team.rank() == 0) horizontal.put(words.end(), {});

    const KnownTotal total(entry.total);
    const LibraryWeights weights(axis, axis.closest_resized(axis.resized_index(turn.output)),
                                 total);
    const int bits = extent.bits;
    TVR_ROLLED
    for (int32_t word = words.first + turn.team.rank(); word < words.end();
         word += turn.team.size()) {
      Limbs limbs{};
#pragma unroll AtOnce::value
      for (int i = 0; i < 4; ++i) {
        const int32_t input = origin + 4 * word + i;
        const int32_t weight =
            to_fixed_point(total.divide(weights.undivided(input - axis.box_start)), bits);
        const bool inside = input >= entry.window.first && input < entry.window.end();
        limbs.push(inside ? weight << (kMostFractionBits - bits) : 0);
      }
      turn.is_x ? horizontal.put(word, limbs) : vertical.put(word, limbs);
    }
  }

  Piece& piece_;
  const BandedTask& task_;
  const int32_t warps_;
};

}  // namespace tvr::cuda::banded
