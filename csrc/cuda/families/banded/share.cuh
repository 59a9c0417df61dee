// A block's share of a launch, and how one warp cuts it into pieces.
//
// The launch's work lies along a line of ticks: task after task, section after section, strip after
// strip, and within such a panel slice after slice. A band belongs to the block in whose part of
// that line its middle is. A later band that ends in the same group may be stored by two blocks,
// which give it the same bytes.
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

  // Moves on to the end of the panel at `tick_`, or of the share. False if that passes no band.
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
    const int32_t section_rows = task.section_bands * kBandRows;
    const int32_t top = (in_last ? task.sections - 1 : panel) * section_rows;
    const int32_t rows = min(section_rows, job.y.outputs - top), bands = ceil_div(rows, kBandRows);
    const double bands_each = 1.0 * task.slices * bands / (panel_ticks.value - task.tables_ticks);
    const auto bands_before = [&](int32_t tick) {
      return rounded_product(max(tick - task.tables_ticks, 0), bands_each);
    };
    const int32_t first = bands_before(from), last = bands_before(from + ticks) - 1;
    if (last < first) return false;

    const Window slices{first / bands, last / bands - first / bands + 1};
    const int32_t begin = top + first % bands * kBandRows;
    const int32_t end = top + min((last % bands + 1) * kBandRows, rows);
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

  static __device__ __forceinline__ Extent extent_of(const Axis& axis, Window outputs) {
    const int32_t first = axis.window(outputs.first).first, last = outputs.end() - 1;
    const Window inputs{first, end_of_inputs(axis, last, axis.window(last)) - first};
    Window surveyed = outputs;
    if (has_own_fraction_bits(axis)) {
      surveyed.first = min(outputs.first, -axis.offset);
      surveyed.count = max(outputs.end(), axis.resized - axis.offset) - surveyed.first;
    }
    return {outputs, inputs, surveyed, most_fraction_bits(axis)};
  }

  // Teams are as large as there are threads for, while each has a few words of weights.
  static __device__ __forceinline__ int team_shift(const BandedTask& task, Window x, Window y) {
    const int32_t taps = max(task.job.x.taps, task.job.y.taps);
    const auto fits = [&](int shift) {
      return 1 << shift <= kWarp && 8 << shift <= taps &&
             turns_for(x, shift) + turns_for(y, shift) <= task.block.filters;
    };
    int shift = 0;
    TVR_ROLLED
    while (fits(shift + 1)) ++shift;
    return shift;
  }

  // The first slice starts at the first row of `ends`, and the last ends where that does.
  static __device__ __forceinline__ void describe(Piece& piece, Window slices, Window columns,
                                                  Window rows, Window ends) {
    const BandedTask& task = piece.task;
    const uint32_t lane = threadIdx.x % kWarp;
    const Extent extent = extent_of(plain(lane == 0 ? task.job.x : task.job.y),
                                    lane == 0 ? columns : (lane == 1 ? rows : ends));
    if (lane < 2) (lane == 0 ? piece.x : piece.y) = extent;
    __syncwarp();
    if (lane != 2) return;
    piece.slices = slices;
    piece.first_band = (ends.first - rows.first) / kBandRows;
    piece.first_group = (extent.inputs.first - piece.y.inputs.first) / kGroupRows;
    piece.end_group = ceil_div(extent.inputs.end() - piece.y.inputs.first, kGroupRows);
    uint32_t tiles = columns.count + task.tile_columns.value - 1;
    task.tile_columns.split(tiles);
    piece.leaders = tiles;
    piece.survey_shift = team_shift(task, piece.x.surveyed, piece.y.surveyed);
    piece.weights_shift = team_shift(task, columns, rows);
  }

  const AnyTasks& tasks_;
  uint32_t task_, tick_;  // the latter counts from the task's start
  int32_t ticks_left_;
};

}  // namespace tvr::cuda::banded
