#include "cuda/floating/tables.h"

namespace tvr::cuda {

namespace {

void place_steps(int64_t outputs, Steps& steps, Arena& arena) {
  steps.stages = arena.take<char>(steps.stages_in_table(), steps.record_bytes());
  steps.reaches = arena.take<Reach>(outputs);
  if (!steps.scatters) steps.gathers = arena.take<float>((outputs + steps.depth) * steps.depth);
}

int real_size(TableFormat format) {
  return format == TableFormat::kDoubles ? sizeof(double) : sizeof(float);
}

}  // namespace

FloatTask float_task(const Job& job, const Store& store, TableFormat format) {
  FloatTask task{job, {}};
  task.tables.format = format;
  task.tables.top_ups = {top_up_for(job.x, store), top_up_for(job.y, store)};
  return task;
}

VolumeTask volume_task(const Job& job, const Call& call, TableFormat format) {
  const Store& store = call.request.store;
  const Depth depth = call.request.depth.value_or(Depth{});
  VolumeTask task{float_task(job, store, format), depth, nullptr, nullptr,
                  top_up_for(depth.axis, store)};
  task.tables.volume = call.request.depth.has_value();
  return task;
}

void place_tables(FloatTask& task, Arena& arena) {
  Tables& tables = task.tables;
  if (tables.format == TableFormat::kNone) return;
  const Axis &y = task.job.y, &x = task.job.x;
  const int real = real_size(tables.format);
  if (tables.format == TableFormat::kRowsFirst || tables.format == TableFormat::kColumnsFirst) {
    place_steps(y.out_size(), tables.steps, arena);
  } else {
    tables.rows = arena.take<char>(y.out_size(), window_slots(y.taps) * real);
  }
  if (tables.format != TableFormat::kColumnsFirst) {
    tables.columns = arena.take<char>(x.out_size(), window_slots(x.taps) * real);
  }
  if (task.job.is_fixed_point()) tables.bits = arena.take<int32_t>(2);
  if (needs_totals(y)) tables.y_totals = arena.take<double>(y.outputs);
  if (needs_totals(x)) tables.x_totals = arena.take<double>(x.outputs);
}

void place_tables(VolumeTask& task, Arena& arena) {
  place_tables(static_cast<FloatTask&>(task), arena);
  if (!task.tables.volume) return;
  const Axis& z = task.depth.axis;
  task.planes =
      arena.take<char>(z.out_size(), window_slots(z.taps) * real_size(task.tables.format));
  if (needs_totals(z)) task.z_totals = arena.take<double>(z.outputs);
}

}  // namespace tvr::cuda
