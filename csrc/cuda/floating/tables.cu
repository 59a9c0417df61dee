// The kernels that write the floating weight tables.
#include <algorithm>
#include <span>

#include "core/probe.h"
#include "cuda/floating/line.h"
#include "cuda/floating/tables.cuh"

namespace tvr::cuda {
namespace {

// In the kernels below, blockIdx.x is the task, blockIdx.z the part of its tables, and blocks that
// differ only in blockIdx.y share the work.
__device__ __forceinline__ Crew crew_of_task() {
  return {blockIdx.y * kThreads + threadIdx.x, gridDim.y * kThreads};
}

// A task's axes are numbered from the innermost.
TVR_HD uint32_t axis_count(const FloatTask& task) { return 2 + task.tables.volume; }

struct AxisTables {
  const Axis& axis;
  double* totals;
  char* windows;
  float top_up;
};

TVR_HD AxisTables tables_of(const Task& any, uint32_t axis) {
  const auto& task = any.as<VolumeTask>();  // as far as its axes go
  const Tables& tables = task.tables;
  if (axis == 0) return {task.job.x, tables.x_totals, tables.columns, tables.top_ups.x};
  if (axis == 1) return {task.job.y, tables.y_totals, tables.rows, tables.top_ups.y};
  return {task.depth.axis, task.z_totals, task.planes, task.z_top_up};
}

template <class Tasks>
__global__ void __launch_bounds__(kThreads) totals_kernel(const __grid_constant__ Tasks tasks) {
  const Task& task = tasks.at(blockIdx.x);
  if (blockIdx.z >= axis_count(task.as<FloatTask>())) return;
  const auto [axis, totals, windows, top_up] = tables_of(task, blockIdx.z);
  if (totals == nullptr) return;
  constexpr int kTeam = 8;
  const Crew crew = crew_of_task();
  for (int64_t i = crew.index; i < round_up(int64_t{axis.outputs} * kTeam, kWarp);
       i += crew.count) {
    const auto output = static_cast<int32_t>(clamp<int64_t>(i / kTeam, 0, axis.outputs - 1));
    const double total = shared_total<double>(axis, output, i % kTeam, kTeam);
    if (i % kTeam == 0) totals[output] = total;
  }
}

enum Part { kColumns, kRowWeights, kProgress, kRows, kSlots, kParts, kPartsWithoutCells = kSlots };

// as_known(axis) is a copy, of which the compiler knows more.
template <class AsKnown>
__device__ __forceinline__ void write_part(const Task& any, uint32_t part, Crew crew,
                                           AsKnown as_known) {
  const auto& task = any.as<StreamTask>();  // as far as its format says
  const Tables& tables = task.tables;
  const bool has_cells = tables.format == TableFormat::kColumnsFirst;
  const bool streams = has_cells || tables.format == TableFormat::kRowsFirst,
             down = part != kColumns;
  const float gain = !tables.gains ? 1 : (down == has_cells ? kFirstGain : kSecondGain);
  if (part == kSlots) {
    if (has_cells) write_slots(task.cells, crew);
  } else if (down && streams) {
    const Axis y = as_known(task.job.y);
    const Steps steps = tables.steps;
    if (part == kRowWeights)
      write_step_weights({y, steps}, Floating<float>{tables.y_totals, gain, tables.top_ups.y},
                         crew);
    if (part == kProgress) write_progress({y, steps}, crew);
    if (part == kRows) write_rows({y, steps}, crew);
  } else if (has_cells) {
    write_cells(as_known(task.job.x), {tables.x_totals, gain, tables.top_ups.x},
                CellTables(task.cells), task.line.left, crew);
  } else if (tables.format != TableFormat::kNone && part < axis_count(task)) {
    const auto [given, totals, table, top_up] = tables_of(any, part);
    const Axis axis = as_known(given);
    if (tables.format == TableFormat::kDoubles) {
      write_windows(axis, Floating<double>{totals, gain, 0}, table, 0, axis.out_size(), crew);
    } else {
      write_windows(axis, Floating<float>{totals, gain, top_up}, table, 0, axis.out_size(), crew);
    }
  }
}

// A kernel that runs once takes as long as fetching its code does. So the usual filters have their
// own, of a fraction of the size.
inline constexpr int kAnyFilter = -1;

template <class Tasks, Known kKnown, int kFilter = kAnyFilter, bool kAntialias = false>
__global__ void __launch_bounds__(kThreads, kKnown == Known::kNothing ? 1 : 4)
    tables_kernel(const __grid_constant__ Tasks tasks, int most_team_bits) {
  const Task& task = tasks.at(blockIdx.x);
  const auto as_known = [](const Axis& given) {
    Axis axis = known<kKnown>(given);
    if constexpr (kFilter != kAnyFilter) {
      axis.interpolation = kFilter;
      axis.antialias = kAntialias;
      axis.closed = false;
    }
    return axis;
  };
  if constexpr (std::is_same_v<Tasks, OneTask>) {
    write_part(task, blockIdx.z, crew_of_task(), as_known);
  } else {
    TVR_ROLLED
    for (uint32_t part = blockIdx.z; part < kParts; part += gridDim.z) {
      const Crew crew = crew_of_task();
      write_part(task, part, {fresh(crew.index), fresh(crew.count), most_team_bits}, as_known);
    }
  }
}

// The rows_first kernel's, for fixed-point jobs.
template <class Tasks>
__global__ void __launch_bounds__(kThreads, 2)
    fixed_tables_kernel(const __grid_constant__ Tasks tasks) {
  const auto& task = tasks.at(blockIdx.x).template as<FloatTask>();
  const Tables& tables = task.tables;
  const Crew crew = crew_of_task();
  const bool down = blockIdx.z != kColumns;
  with_known_filter(down ? task.job.y : task.job.x, [&](const Axis& axis) TVR_INLINED {
    const Steps steps = tables.steps;
    if (blockIdx.z == kProgress) return write_progress({axis, steps}, crew);
    if (blockIdx.z == kRows) return write_rows({axis, steps}, crew);
    const FixedPoint kind{shared_fraction_bits(axis)};
    if (crew.index == 0) tables.bits[down] = kind.bits;
    if (down) return write_step_weights({axis, steps}, kind, crew);
    write_windows(axis, kind, tables.columns, 0, axis.outputs, crew);
  });
}

// For tasks whose axes are all forward filters like `axis`.
template <class Tasks>
auto kernel_for_filter(const Axis& axis) {
  constexpr Known kKnown = Known::kForwardFilter;
  const auto of = [&]<tvr_interpolation kInterpolation>() {
    return axis.antialias ? tables_kernel<Tasks, kKnown, kInterpolation, true>
                          : tables_kernel<Tasks, kKnown, kInterpolation, false>;
  };
  if (axis.interpolation == TVR_LINEAR) return of.template operator()<TVR_LINEAR>();
  if (axis.interpolation == TVR_CUBIC) return of.template operator()<TVR_CUBIC>();
  return tables_kernel<Tasks, kKnown>;
}

}  // namespace

void write_float_tables(const Work& work) {
  constexpr double kNarrowSupport = 32;
  int64_t threads = 0, outputs = 0;
  bool totals = false, filters = true, gradients = true, any_team = true;
  for (const Task& any : std::span(work.host, work.count)) {
    const auto& task = any.as<FloatTask>();
    if (task.tables.format == TableFormat::kNone) continue;
    for (uint32_t i = 0; i < axis_count(task); ++i) {
      const Axis& axis = tables_of(any, i).axis;
      threads = std::max(threads, (int64_t{axis.out_size()} + kMaxDepth) << cell_team_bits(axis));
      outputs = std::max<int64_t>(outputs, axis.out_size());
      any_team &= task.tables.format != TableFormat::kDoubles && axis.support <= kNarrowSupport;
      totals |= needs_totals(axis);
      filters &= is_forward_filter(axis);
      gradients &= is_usual_gradient(axis);
    }
  }
  if (threads == 0) return;
  probe::note("cuda.tables");
  // Every part of every task gets as many blocks as the largest needs, within reason.
  const int64_t most = clamp(512 / work.count, 1, 128);
  const auto each = static_cast<unsigned>(std::min(ceil_div(threads, kThreads), most));
  // In a large batch the work counts, and not how long it waits. Smaller teams repeat less of it,
  // and so does a block that writes all parts.
  int bits = kMostTeamBits;
  while (any_team && bits > 1 && each * kThreads >> bits < outputs) --bits;
  const unsigned parts = work.count * int64_t{each} >= 256 ? 1 : kParts;
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto geometry = [&](unsigned depth) {
      return Geometry{dim3(work.count, each, depth), kThreads, 0, work.stream};
    };
    if (work.host->as<FloatTask>().job.is_fixed_point()) {  // then all are
      return start("tables", fixed_tables_kernel<Tasks>, geometry(kPartsWithoutCells), tasks);
    }
    if (totals) start("totals", totals_kernel<Tasks>, geometry(3), tasks);
    auto kernel = filters ? kernel_for_filter<Tasks>(work.host->as<Job>().x)
                          : tables_kernel<Tasks, Known::kNothing>;
    if constexpr (std::is_same_v<Tasks, OneTask>) {
      if (gradients) kernel = tables_kernel<Tasks, Known::kUsualGradient>;
    }
    start("tables", kernel, geometry(parts), tasks, bits);
  });
}

}  // namespace tvr::cuda
