#include "cuda/floating/plan.h"

#include <algorithm>
#include <cmath>

#include "cuda/floating/line.h"

namespace tvr::cuda {

bool allows_float32(const Request& request) {
  const Store& store = request.store;
  // Finisher's short way of dividing needs the reciprocal and the quotient to be ordinary floats.
  for (int32_t c = 0; store.mean != nullptr && c < request.jobs[0].channels; ++c) {
    const double deviation = std::abs(store.std[c]);
    if (!(deviation < 1e30 && 1 + std::abs(store.mean[c]) < 1e30 * deviation)) return false;
  }
  return is_tuned(store.from) && (!store.converts() || store.lookup != nullptr ||
                                  (is_floating(store.to) && is_tuned(store.to)));
}

bool sums_in_float32(const Job& job, const Call& call) {
  constexpr int32_t kMostTaps = 2048;  // beyond this, even sums in blocks are too long
  const tvr_dtype dtype = call.request.store.from;
  return call.float32 && sums_in_floating_point(job, call) &&
         std::max(job.y.taps, job.x.taps) <= kMostTaps && stays_flat_in_float32(job.y, dtype) &&
         stays_flat_in_float32(job.x, dtype);
}

void start_task(FloatTask& task, const Job& job, const Request& request, TableFormat format) {
  task.job = job;
  task.tables.format = format;
  task.tables.top_ups = {top_up_for(job.x, request.store), top_up_for(job.y, request.store)};
}

void start_task(VolumeTask& task, const Job& job, const Request& request, TableFormat format) {
  start_task(static_cast<FloatTask&>(task), job, request, format);
  task.tables.volume = request.depth.has_value();
  if (request.depth) task.depth = *request.depth;
  task.z_top_up = top_up_for(task.depth.axis, request.store);
}

void place_float_tables(Task& any, const Store& store, Arena& arena) {
  using enum TableFormat;
  const Job& job = any.as<Job>();
  Tables& tables = any.as<FloatTask>().tables;
  if (tables.format == kNone) return;
  const auto windows = [&](const Axis& axis) {
    const int real = tables.format == kDoubles ? sizeof(double) : sizeof(float);
    return arena.take<char>(axis.out_size(), window_slots(axis.taps) * real);
  };
  const auto totals = [&](const Axis& axis) {
    return needs_totals(axis) ? arena.take<double>(axis.outputs) : nullptr;
  };
  const int64_t height = job.y.out_size(), width = job.x.out_size();
  if (tables.format == kRowsFirst || tables.format == kColumnsFirst) {
    Steps& steps = tables.steps;
    steps.stages = arena.take<char>(steps.stages_in_table(), steps.record_bytes());
    steps.reaches = arena.take<Reach>(height);
    if (!steps.scatters) steps.gathers = arena.take<float>((height + steps.depth) * steps.depth);
    // A constant source has only now got its address.
    any.as<StreamTask>().line.src_end = source_end(job, store);
  } else {
    tables.rows = windows(job.y);
  }
  if (tables.format != kColumnsFirst) tables.columns = windows(job.x);
  if (job.is_fixed_point()) tables.bits = arena.take<int32_t>(2);
  tables.y_totals = totals(job.y);
  tables.x_totals = totals(job.x);
  if (tables.format == kColumnsFirst) {
    CellTables& cells = any.as<StreamTask>().cells;
    cells.slots = arena.take<int32_t>(cells.pixels);
    cells.firsts = arena.take<int32_t>(width);
    cells.windows = arena.take<CellWindow>(width);
    cells.weights = arena.take<Quad>(width * cells.quads);
  } else if (tables.volume) {
    VolumeTask& task = any.as<VolumeTask>();
    task.planes = windows(task.depth.axis);
    task.z_totals = totals(task.depth.axis);
  }
}

}  // namespace tvr::cuda
