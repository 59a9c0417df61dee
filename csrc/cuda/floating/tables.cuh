// Writes the weight tables that tables.h describes.
#pragma once

#include "cuda/common/instructions.cuh"
#include "cuda/common/launch.cuh"
#include "cuda/fixed/weights.cuh"
#include "cuda/floating/tables.h"

namespace tvr::cuda {

template <class Real>
struct WindowRecord {
  Real* slots;

  static __device__ WindowRecord in(char* table, int32_t taps, int64_t output) {
    return {reinterpret_cast<Real*>(table) + output * window_slots(taps)};
  }
  __device__ int32_t& first() const { return *reinterpret_cast<int32_t*>(slots); }
  __device__ Real* weights() const { return slots + 1; }
};

inline constexpr int kMostTeamBits = 5;  // a warp

// The caller is thread `index` of `count`, a whole number of warps, that write a table together.
// Writing one takes as long as its longest chain of instructions, so a thread does as little as can
// be: usually one weight.
struct Crew {
  uint32_t index, count;
  int most_team_bits = kMostTeamBits;
};

// The threads that share one output, as a power of two. A total is the same with more; and for
// float32 with fewer too, unless its window is thousands wide.
TVR_HD int team_bits(const Axis& axis) {
  const double width = axis.transposed ? axis.taps : 2 * axis.support;
  return 1 + (width > 2) + (width > 4) + (width > 8) + (width > 16);
}

enum class Known { kNothing, kForwardFilter, kUsualGradient };

// A copy of `axis`, of which the compiler knows that much. It leaves a fraction of the code.
template <Known kKnown>
__device__ __forceinline__ Axis known(const Axis& axis) {
  Axis copy = axis;
  if (kKnown == Known::kForwardFilter) {
    copy.transposed = false;
    if (copy.sampler != Sampler::kFilter) __builtin_unreachable();
  } else if (kKnown == Known::kUsualGradient) {
    copy.transposed = true;
    copy.arithmetic = Arithmetic::kFloat;
    copy.rounding = TVR_FLOOR;
    copy.offset = copy.box_start = 0;  // no gradient has a crop or a flip
    copy.flip = false;
    if (copy.sampler == Sampler::kCopy) __builtin_unreachable();
  }
  return copy;
}

template <class Real>
__device__ __forceinline__ double shared_total(const Axis& axis, int32_t output, int part,
                                               int parts) {
  double total = axis.total<std::is_same_v<Real, float>>(output, part, parts);
  TVR_ROLLED
  for (int hop = 1; hop < parts; hop *= 2) total += __shfl_xor_sync(~0u, total, hop);
  return total;
}

// The two kinds of weight. Teams call of() together, and get a function of an input in the window.
template <class Real>
struct Floating {
  using Weight = Real;
  const double* totals;
  float gain, top_up;

  __device__ __forceinline__ auto of(const Axis& axis, int32_t output, Team team) const {
    double reciprocal = 1;
    if (axis.antialias && !axis.transposed) {
      const double total = shared_total<Real>(axis, output, team.rank(), team.size());
      reciprocal = reciprocal_of<Real>(axis, total, top_up);
    }
    return [=, *this, &axis](int32_t j) {
      const double raw = axis.raw_weight(output, j);
      const double weight = needs_totals(axis) ? raw / totals[j] : unfused_product(raw, reciprocal);
      return WeightRounder<Real>(axis)(weight) * gain;
    };
  }
};

struct FixedPoint {
  using Weight = int32_t;
  int bits;

  __device__ __forceinline__ auto of(const Axis& axis, int32_t output, Team team) const {
    return [weights = FixedWeights(axis, output, bits, team)](int32_t j) { return weights.at(j); };
  }
};

// One thread's share of an output. Outputs past the axis's end have empty windows.
template <class Weights>
struct Share {
  int parts, part;
  uint32_t output;
  bool wanted;  // if not, the thread is only there for its warp's shuffles
  Window window;
  Weights in_window;

  __device__ __forceinline__ auto weight(int32_t j) const {
    const bool inside =
        static_cast<uint32_t>(j) - window.first < static_cast<uint32_t>(window.count);
    return inside ? in_window(j) : 0;
  }
};

// Calls body(share) for `count` outputs from `first` on, with up to 2^bits threads to each.
template <class Kind, class Body>
__device__ __forceinline__ void for_each_share(const Axis& axis, Kind kind, uint32_t first,
                                               uint32_t count, int bits, Crew crew, Body body) {
  bits = min(bits, crew.most_team_bits);
  const Team team(bits);
  const uint32_t in_warp = crew.index % kWarp >> bits, last = axis.out_size() - 1;
  TVR_ROLLED
  for (uint32_t i = crew.index >> bits; i - in_warp < count; i += crew.count >> bits) {
    const uint32_t output = first + i;
    Window window = axis.window(min(output, last));
    if (output > last) window.count = 0;
    const auto weights = kind.of(axis, min(output, last), team);
    body(Share<decltype(weights)>{team.size(), team.rank(), output, i < count, window, weights});
  }
}

// Writes the records of `count` outputs from `first` on, at the start of `table`.
template <class Kind>
__device__ __forceinline__ void write_windows(const Axis& axis, Kind kind, char* table,
                                              int32_t first, int32_t count, Crew crew) {
  using Record = WindowRecord<typename Kind::Weight>;
  for_each_share(axis, kind, first, count, team_bits(axis), crew, [&](const auto& share) {
    if (!share.wanted) return;
    const auto record = Record::in(table, axis.taps, share.output - first);
    const int32_t start = axis.padded_first(share.window);
    if (share.part == 0) record.first() = start;
    TVR_ROLLED
    for (uint32_t k = share.part; k < static_cast<uint32_t>(axis.taps); k += share.parts) {
      record.weights()[k] = share.weight(start + k);
    }
  });
}

// A table of steps as its writers see it. Step numbers run from -spare() to end().
struct StepTable {
  const Axis& axis;
  const Steps& steps;

  __device__ int32_t spare() const { return steps.ring_stages.value * kStageRows; }
  __device__ int32_t end() const {
    return ((steps.count + kStageRows - 1) & -kStageRows) + spare();
  }

  __device__ char* stage_of(int32_t step) const {
    const uint32_t index = step + spare();
    return steps.stages + int64_t{index / kStageRows} * steps.record_bytes();
  }
  __device__ Step& at(int32_t step) const {
    const int bytes = step_bytes(steps.scatters, steps.depth);
    return *reinterpret_cast<Step*>(stage_of(step) + sizeof(Fetch) +
                                    (step & (kStageRows - 1)) * bytes);
  }
  __device__ float* weights(int32_t step) const { return reinterpret_cast<float*>(&at(step) + 1); }

  // The steps after which `output` is complete.
  __device__ int32_t end_of(int32_t output) const {
    if (output < 0 || output >= axis.out_size()) return output < 0 ? -spare() : end();
    return steps.listed ? (output + 1) * axis.taps : max(axis.reached(output) - steps.top, 0);
  }

  // Of the step's row in the source, in bytes.
  __device__ int64_t offset_of(int32_t step) const {
    step = clamp(step, 0, steps.count - 1);
    const int32_t row = steps.listed
                            ? axis.padded_first(axis.window(step / axis.taps)) + step % axis.taps
                            : steps.top + step;
    return int64_t{row} * steps.row_bytes;
  }
  __device__ int32_t chunk_of(int32_t step) const {
    return static_cast<int32_t>(offset_of(step) >> 4);
  }

  __device__ int32_t place_in_ring(int32_t step) const {
    const uint32_t index = step + spare();
    uint32_t stage = index / kStageRows;
    return steps.ring_stages.split(stage) * steps.stage_bytes + steps.record_bytes() +
           index % kStageRows * steps.pitch +
           static_cast<int32_t>(offset_of(step) & (kCacheLine - 1));
  }
};

// What does not depend on the weights, with a thread for each step.
__device__ __forceinline__ void write_rows(const StepTable& table, Crew crew) {
  TVR_ROLLED
  for (int32_t step = crew.index - table.spare(); step < table.end(); step += crew.count) {
    reinterpret_cast<Fetch*>(table.stage_of(step))->rows[step & (kStageRows - 1)] =
        table.chunk_of(step + table.spare() - kStageRows);
    table.at(step).next_row = table.place_in_ring(step + 1);
    if (table.steps.scatters && table.steps.depth == 4) {  // padding, but it is copied
      table.weights(step)[4] = table.weights(step)[5] = 0;
    }
  }
}

// For each output, where its band would start or end, and the steps that lead up to it. One more
// output takes those that are left.
__device__ __forceinline__ void write_progress(const StepTable& table, Crew crew) {
  const Axis& axis = table.axis;
  const Steps& steps = table.steps;
  int bits = team_bits(axis);  // but in a batch, threads have better things to do than share
  while (bits > 0 && crew.count >> bits < static_cast<uint32_t>(axis.out_size())) --bits;
  TVR_ROLLED
  for (int32_t output = crew.index >> bits; output <= axis.out_size();
       output += crew.count >> bits) {
    const int32_t part = crew.index & ((1 << bits) - 1), end = table.end_of(output);
    const bool real = output < axis.out_size();
    if (real && part == 0) {
      const int32_t first =
          steps.listed ? output * axis.taps : axis.window(output).first - steps.top;
      steps.reaches[output] = {first / kStageRows, table.chunk_of(end - 1)};
    }
    TVR_ROLLED
    for (int32_t step = max(table.end_of(output - 1) - 1, -table.spare()) + part; step < end - real;
         step += 1 << bits) {
      table.at(step).done = real ? output : INT32_MAX;
    }
  }
}

TVR_HD int step_team_bits(const Axis& axis, const Steps& steps) {
  const int for_depth = !steps.scatters ? 0 : (steps.depth == 2 ? 2 : 3);
  return team_bits(axis) > for_depth ? team_bits(axis) : for_depth;
}

// The weights, by output. If scattering, an output is the sum in place d in the steps that lead up
// to the dth output before it, and a few outputs past the end fill the places that are left.
template <class Kind>
__device__ __forceinline__ void write_step_weights(const StepTable& table, Kind kind, Crew crew) {
  const Axis& axis = table.axis;
  const Steps& steps = table.steps;
  const int32_t depth = steps.depth, bits = step_team_bits(axis, steps);
  for_each_share(axis, kind, 0, axis.out_size() + depth, bits, crew, [&](const auto& share) {
    const int32_t output = share.output;
    int32_t ends[kMaxDepth + 1] = {};  // of this output, and of up to `depth` before it
    TVR_ROLLED
    for (int32_t first = 0; first <= (steps.scatters ? depth : 0); first += share.parts) {
      const int32_t mine = table.end_of(output - min(first + share.part, depth));
#pragma unroll
      for (int d = 0; d <= kMaxDepth; ++d) {
        const int32_t end = __shfl_sync(~0u, mine, min(d, depth) & (share.parts - 1), share.parts);
        if (d >= first) ends[d] = end;
      }
    }
    const int32_t begin = steps.scatters ? ends[kMaxDepth] : ends[0] - depth;
    const int32_t row_of_step_0 =
        steps.listed ? axis.padded_first(share.window) - output * axis.taps : steps.top;
    TVR_ROLLED
    for (int32_t step = begin + share.part; share.wanted && step < ends[0]; step += share.parts) {
      int place = 0;
#pragma unroll
      for (int d = 1; d < kMaxDepth; ++d) place += step < ends[d];
      float* to = steps.scatters ? table.weights(step) + place
                                 : steps.gathers + (output * depth + step - begin);
      *to = bit_cast<float>(share.weight(row_of_step_0 + step));
    }
  });
}

// The slot of each pixel that is read.
__device__ __forceinline__ void write_slots(const CellTables& tables, Crew crew) {
  TVR_ROLLED
  for (int32_t i = crew.index; i < tables.pixels; i += crew.count) {
    tables.slots[i] = tables.cells.slot_of(i);
  }
}

TVR_HD int cell_team_bits(const Axis& axis) { return clamp(team_bits(axis) + 1, 2, kMostTeamBits); }

// `left` is the first pixel that is read.
__device__ __forceinline__ void write_cells(const Axis& axis, Floating<float> kind,
                                            const CellTables& tables, int32_t left, Crew crew) {
  const int32_t outputs = axis.out_size();
  for_each_share(axis, kind, 0, outputs, cell_team_bits(axis), crew, [&](const auto& share) {
    if (!share.wanted) return;
    const int32_t first = share.window.first - left;
    const int32_t first_slot = tables.cells.slot_of(first);
    const int32_t last_slot = tables.cells.slot_of(first + max(share.window.count - 1, 0));
    if (share.part == 0) {
      tables.windows[share.output] = {first_slot, (last_slot - first_slot) / 4 + 1};
      tables.firsts[share.output] = first;
    }
    TVR_ROLLED
    for (uint32_t k = share.part; k < 4u * tables.quads; k += share.parts) {
      const int32_t pixel = tables.cells.pixel_in(first_slot + k);
      tables.weights[int64_t{k / 4} * outputs + share.output].at[k % 4] =
          pixel < 0 ? 0 : share.weight(left + pixel);
    }
  });
}

}  // namespace tvr::cuda
