// A block's share of a launch, and how one warp cuts it into pieces.
//
// The launch's work lies along a line of ticks: task after task, section after section, strip after
// strip, and within such a panel slice after slice. A band belongs to the block in whose part of
// that line its middle is; or in a task of one slice, each row does. A later band that ends in the
// same group may be stored by two blocks, which give it the same bytes.
#pragma once

#include "cuda/families/banded/piece.cuh"
#include "cuda/fixed/weights.cuh"

namespace tvr::cuda::banded {

class Share {
 public:
  __device__ __forceinline__ Share(const AnyTasks& tasks, double ticks_each)
      : tasks_(tasks), tick_(rounded_product(blockIdx.x, ticks_each)) {
    ticks_left_ = rounded_product(blockIdx.x + 1, ticks_each) - tick_;
    task_ = tasks.search(tick_);
  }

  // Writes the next piece.
  __device__ __forceinline__ void next(Piece& piece) {
    bool found = false;
    while (!found && ticks_left_ > 0) {
      copy_task(piece.task);
      found = take_from_panel(piece);
    }
    if (!found && threadIdx.x % kWarp == 0) piece.slices = {};
  }

 private:
  // Neighbours must agree on their border, so the compiler has no choice in how to round.
  static __device__ __forceinline__ int32_t rounded_product(double a, double b) {
    return static_cast<int32_t>(fma(a, b, 0.5));
  }

  __device__ __forceinline__ void copy_task(BandedTask& to) const {
    const auto* const from = reinterpret_cast<const int4*>(&tasks_.at(task_));
    __syncwarp();
#pragma unroll
    for (uint32_t first = 0; first < sizeof to / kChunk; first += kWarp) {
      const uint32_t i = first + threadIdx.x % kWarp;
      if (i < sizeof to / kChunk) reinterpret_cast<int4*>(&to)[i] = from[i];
    }
    __syncwarp();
  }

  // Moves on to the end of the panel at `tick_`, or of the share. False if that passes no row.
  __device__ __forceinline__ bool take_from_panel(Piece& piece) {
    const BandedTask& task = piece.task;
    const Job& job = task.job;
    const bool in_last = tick_ >= static_cast<uint32_t>(task.last_section_tick);
    const Divisor& panel_ticks = task.panel_ticks[in_last];
    uint32_t panel = tick_ - (in_last ? task.last_section_tick : 0);
    const int32_t from = panel_ticks.split(panel);
    const int32_t ticks = min(ticks_left_, panel_ticks.value - from);
    advance(task, ticks);

    const int32_t column = task.strips.split(panel) * task.strip_columns();
    const int32_t top = (in_last ? task.sections - 1 : panel) * task.section_rows;
    const int32_t rows = min(task.section_rows, job.y.outputs - top);
    const int32_t unit = task.slices > 1 ? kBandRows : 1;
    const uint32_t units = task.slices > 1 ? ceil_div(rows, kBandRows) : rows;
    const double units_each = 1.0 * task.slices * units / (panel_ticks.value - task.tables_ticks);
    const auto units_before = [&](int32_t tick) {
      return rounded_product(max(tick - task.tables_ticks, 0), units_each);
    };
    const int32_t first = units_before(from), last = units_before(from + ticks) - 1;
    if (last < first) return false;

    const int32_t first_slice = first / units, last_slice = last / units;
    const Window slices{first_slice, last_slice - first_slice + 1};
    const int32_t begin = top + first % units * unit;
    const int32_t end = top + min(static_cast<int32_t>(last % units + 1) * unit, rows);
    describe(piece, slices, {column, min(task.strip_columns(), job.x.outputs - column)},
             slices.count > 1 ? Window{top, rows} : Window{begin, end - begin},
             {begin, end - begin});
    return true;
  }

  __device__ __forceinline__ void advance(const BandedTask& task, int32_t ticks) {
    ticks_left_ -= ticks;
    tick_ += ticks;
    if (tick_ < static_cast<uint32_t>(task.ticks)) return;
    tick_ = 0;
    ++task_;
  }

  static __device__ __forceinline__ Extent extent_of(const Axis& axis, Window outputs, int bits) {
    const int32_t first = axis.window(outputs.first).first, last = outputs.end() - 1;
    const Window inputs{first, end_of_inputs(axis, last, axis.window(last)) - first};
    Window surveyed = outputs;
    if (bits == 0) {
      surveyed.first = min(outputs.first, -axis.offset);
      surveyed.count = max(outputs.end(), axis.resized - axis.offset) - surveyed.first;
    }
    return {outputs, inputs, surveyed, bits == 0 ? kMostFractionBits : bits};
  }

  // Doubles the teams whose threads have the most taps, while there are warps for that and each
  // thread keeps a few words of weights.
  static __device__ __forceinline__ TeamShifts team_shifts(const BandedTask& task, Window x,
                                                           Window y) {
    constexpr int32_t kLeastTaps = 8;
    TeamShifts shifts{};
    TVR_ROLLED
    for (;;) {
      const int32_t across = task.job.x.taps >> shifts.x, down = task.job.y.taps >> shifts.y;
      const TeamShifts next{shifts.x + (across >= down), shifts.y + (across <= down)};
      if (max(across, down) < 2 * kLeastTaps || 1 << max(next.x, next.y) > kWarp ||
          turns_for(x, next.x) + turns_for(y, next.y) > task.block.filters) {
        return shifts;
      }
      shifts = next;
    }
  }

  // The first slice starts at the first row of `ends`, and the last ends where that does.
  static __device__ __forceinline__ void describe(Piece& piece, Window slices, Window columns,
                                                  Window rows, Window ends) {
    const BandedTask& task = piece.task;
    const uint32_t lane = threadIdx.x % kWarp;
    Extent extent;
    with_known_filter(lane == 0 ? task.job.x : task.job.y, [&](const Axis& axis) TVR_INLINED {
      extent = extent_of(axis, lane == 0 ? columns : (lane == 1 ? rows : ends),
                         task.fraction_bits[lane > 0]);
    });
    if (lane < 2) (lane == 0 ? piece.x : piece.y) = extent;
    __syncwarp();
    const TeamShifts shifts = team_shifts(task, lane == 0 ? piece.x.surveyed : columns,
                                          lane == 0 ? piece.y.surveyed : rows);
    if (lane < 2) (lane == 0 ? piece.survey_shifts : piece.weights_shifts) = shifts;
    if (lane != 2) return;
    piece.slices = slices;
    piece.first_band = (ends.first - rows.first) / kBandRows;
    piece.first_group = (extent.inputs.first - piece.y.inputs.first) / kGroupRows;
    piece.end_group = ceil_div(extent.inputs.end() - piece.y.inputs.first, kGroupRows);
    uint32_t tiles = columns.count + task.tile_columns.value - 1;
    task.tile_columns.split(tiles);
    piece.leaders = tiles;
  }

  const AnyTasks& tasks_;
  uint32_t task_, tick_;  // the latter counts from the task's start
  int32_t ticks_left_;
};

}  // namespace tvr::cuda::banded
